"""The summary of the leases role."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._quantities import format_duration
from .._base.tables import some_of, table
from .._model.outcome import APPLY_THE_PLAN, ClusterRun, Outcome, Result
from .steps import why_left_alone
from .timings import FIELDS

TUNING = "tuning"
_HOW_TO_APPLY = "To tune what this role can, add -e remedy_leases_apply=true. With --check, that shows the plan."
_MOST_ROWS = 100
_VERDICTS = {True: "AT RISK", None: "unknown", False: "safe"}
_SEEN = {"lease": "tuned, and seen in the lease", "process": "tuned, and healthy", None: "tuned"}


def outcome(run: ClusterRun) -> Outcome:
    work = run.of_coordinator(TUNING)
    if not work:
        return Outcome()
    audit, steps, applying = work["audit"], work["steps"], run.variables["leases_apply"]
    verdict, *rows = _audit_lines(audit)
    tuned = sum(result["changed"] for result in work["results"])
    failure, next_steps = "", []
    if not applying:
        next_steps = [_HOW_TO_APPLY] if steps and audit["at_risk"] else []
    elif unseen := [host for host, look in run.looks.items() if "error" in look]:
        failure = f"Nothing was tuned, since {', '.join(unseen)} cannot be looked at. Mend that, or use --limit."
    elif audit["at_risk"] and not steps:
        failure = "None of the leases at risk can be tuned from here."
    elif tuned and run.check_mode:
        verdict, next_steps = f"Planned: tune {tuned} of {len(steps)} components. {verdict}", [APPLY_THE_PLAN]
    elif tuned:
        # After a failure the leases were not audited again.
        verdict = f"Tuned {tuned} of {len(steps)} components. {'Before that: ' * run.failed}{verdict}"
    return Outcome(
        verdict=verdict,
        table=rows,
        done=[*(tuning_lines(work, run.check_mode) if applying and not failure else []), *_left_alone(audit, steps)],
        next_steps=next_steps,
        needs_attention=bool(audit["at_risk"]),
        failure=failure,
    )


def _audit_lines(audit: Result) -> list[str]:
    active = [lease for lease in audit["leases"] if lease["active"]]
    active.sort(key=lambda lease: (list(_VERDICTS).index(lease["at_risk"]), lease["tolerated_outage"] or 0))
    rows = [
        [
            f"{lease['namespace']}/{lease['name']}",
            _VERDICTS[lease["at_risk"]],
            f"{_triple(lease)} ({lease['source']})",
            _seconds(lease["tolerated_outage"]),
            _seconds(lease["worst_failover"]),
            lease["workload"] and f"{lease['workload']['kind']} {lease['workload']['name']}",
            lease["managed_by"],
        ]
        for lease in active[:_MOST_ROWS]
    ]
    idle, unknown = len(audit["leases"]) - len(active), sum(lease["at_risk"] is None for lease in active)
    verdict = f"An API stall of {format_duration(audit['stall'])} puts {len(audit['at_risk'])} of {len(active)} leases"
    return [
        f"{verdict} at risk." + (f" For {unknown} it cannot be told." if unknown else ""),
        *table(["LEASE", "VERDICT", "TIMINGS", "TOLERATES", "FAILOVER", "WORKLOAD", "MANAGER"], rows),
        *(
            [f"And {len(active) - _MOST_ROWS} more. The lease_info module returns all."]
            if len(active) > _MOST_ROWS
            else []
        ),
        *([f"Not shown: {idle} that nobody holds."] if idle else []),
    ]


def tuning_lines(work: Result, planned: bool) -> list[str]:
    """There are fewer results than steps if one failed."""
    steps, results, rows = work["steps"], work["results"], []
    for index, step in enumerate(steps):
        result = results[index] if index < len(results) else {}
        if not result:
            action = "FAILED" if index == len(results) else "not reached"
        else:
            action = "unchanged" if not result["changed"] else "would tune" if planned else _SEEN[result["verified"]]
        figures = [_seconds(result.get(key)) for key in ("tolerated_outage", "worst_failover")]
        rows.append([step["label"], action, _triple(result.get("before")), _triple(result.get("after")), *figures])
    if not rows:
        return ["There is nothing that can be tuned from here."]
    lines = table(["COMPONENT", "ACTION", "BEFORE", "AFTER", "TOLERATES", "FAILOVER"], rows)
    slower = [one for one in results if one["after"]["lease_duration"] > (one["before"]["lease_duration"] or 0)]
    if slower:
        longest = max(one["worst_failover"] for one in slower)
        lines.append(
            f"The price is slower failover: after a holder crashes, about {format_duration(longest)} can pass "
            "before another takes over."
        )
    return lines


def _left_alone(audit: Result, steps: Sequence[Result]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for lease in audit["leases"]:
        if lease["active"] and lease["at_risk"] and (reason := why_left_alone(lease, steps)):
            by_reason.setdefault(reason, []).append(f"{lease['namespace']}/{lease['name']}")
    shown = list(by_reason.items())[:_MOST_ROWS]
    return [f"Not tuned by this role: {some_of(names)}. {reason}" for reason, names in shown]


def _triple(seconds: Result | None) -> str | None:
    if seconds is None:
        return None
    return "/".join("?" if seconds[name] is None else f"{seconds[name]:g}" for name in FIELDS) + " s"


def _seconds(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:g} s"
