"""The summary of the storage role."""

from __future__ import annotations

from ...module_utils._quantities import format_size
from .._base.tables import duration_cell, table
from .._fleet.places import member_id
from .._fleet.silence import step_for_silent_members
from .._model.outcome import APPLY_THE_PLAN, ClusterRun, Outcome, Result

_VERDICTS = {True: "suitable", False: "TOO SLOW", None: "too few samples"}
_HOW_TO_MOVE = "Move the data with -e remedy_backing=volume -e remedy_device=/dev/... -e remedy_format=true"


def outcome(run: ClusterRun) -> Outcome:
    if not any(map(member_id, run.looks.values())):
        return Outcome(
            failure="Storage is on the members' hosts, and this play has none of them. Use an inventory, with become."
        )
    if "backing" not in run.variables:
        return _measured(run)
    if silent := [host for host, look in run.looks.items() if "error" in look]:
        return Outcome(
            failure=f"No data was moved, since no member answers on {', '.join(silent)}.",
            next_steps=[step_for_silent_members(run)],
        )
    return _moved(run)


def _measured(run: ClusterRun) -> Outcome:
    results = [result for result in run.results if "samples" in result]
    rows = [
        [
            result["member"],
            result["path"],
            result["filesystem"],
            *(_milliseconds(result[key]) for key in ("fsync_p50_ms", "fsync_p99_ms", "limit_ms")),
            result["samples"],
            _VERDICTS[result["suitable"]] if result["samples"] else "not measured",
        ]
        for result in results
    ]
    slow, unknown, fast = (
        ", ".join(result["member"] for result in results if result["suitable"] is value)
        for value in (False, None, True)
    )
    sentences = {f"The disk is too slow on {slow}.": slow, f"The disk's speed is unknown on {unknown}.": unknown}
    sentences[f"The disk is fast enough on {fast}."] = fast
    return Outcome(
        verdict=" ".join(sentence for sentence, members in sentences.items() if members),
        table=table(["MEMBER", "PATH", "FILESYSTEM", "FDATASYNC P50", "P99", "LIMIT", "SAMPLES", "VERDICT"], rows),
        next_steps=[_HOW_TO_MOVE] if slow else [APPLY_THE_PLAN] if run.check_mode else [],
        needs_attention=bool(slow or unknown),
    )


def _moved(run: ClusterRun) -> Outcome:
    planned = run.check_mode and not run.failed
    done = {result["member"]: result for result in run.results if "before" in result}
    latest = {plan["member"]: plan for plan in run.plans if "before" in plan} | done
    actions = {name: _action(result, name in done, planned) for name, result in latest.items()}
    rows = [
        [
            name,
            actions[name],
            _place(result["before"]),
            None if actions[name] in ("failed", "not started") else _place(result["after"]),
            _milliseconds((result.get("benchmark") or {}).get("fsync_p99_ms")),
            duration_cell(result["downtime_seconds"]),
        ]
        for name, result in latest.items()
    ]
    moved = ", ".join(name for name, action in actions.items() if action in ("moved", "would move"))
    verdict = f"Planned: move the data of {moved}." if planned else f"Moved the data of {moved}."
    notes = []
    for name, result in latest.items():
        if result.get("formatted") and (planned or name in done):
            verb = "Formatted" if "old_data" in result else "The move would format"
            notes.append(f"{verb} the blank {result['after']['device']} of {name} as {result['formatted']}.")
        if result.get("old_data"):
            notes.append(f"The old data of {name} is kept until you remove it: {result['old_data']}")
    return Outcome(
        verdict=verdict if moved else "" if run.failed else "The data is already where it should be.",
        table=table(["MEMBER", "ACTION", "BEFORE", "AFTER", "FDATASYNC P99", "DOWNTIME"], rows),
        done=notes,
        next_steps=[APPLY_THE_PLAN] if planned and any(plan["changed"] for plan in run.plans) else [],
    )


def _action(result: Result, ran: bool, planned: bool) -> str:
    if result.get("failed"):
        return "failed"
    if not result["changed"]:
        return "none"
    if not ran and not planned:
        return "not started"
    if result["before"] == result["after"]:
        return "units mended" if ran else "would mend units"
    return "moved" if ran else "would move"


def _place(place: Result | None) -> str | None:
    if not place:
        return None
    return f"{place['backing']} ({format_size(place['size']) if place['size'] else place['device'] or 'disk'})"


def _milliseconds(value: float | None) -> str | None:
    return None if value is None else f"{value:.3g} ms" if value < 100 else f"{value:.0f} ms"
