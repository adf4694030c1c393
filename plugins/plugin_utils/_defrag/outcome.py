"""The summary of the defrag role."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._quantities import format_size
from .._base.tables import duration_cell, size_cell, table
from .._fleet.coverage import with_coverage
from .._fleet.places import member_id
from .._model.outcome import APPLY_THE_PLAN, ClusterRun, Outcome, Result

_PLANNED_BESIDES = {"compacted": "History would be discarded first.", "disarmed": "NOSPACE would be disarmed."}
_DONE_BESIDES = {"compacted": "History was discarded.", "disarmed": "NOSPACE is disarmed, and writes work again."}


def outcome(run: ClusterRun) -> Outcome:
    planned = run.check_mode and not run.failed
    results = run.plans if planned else run.results
    done = _by_member(results)
    # A member that the run did not reach keeps the entry of its plan.
    waiting = {key: one for key, one in _by_member(run.plans).items() if _is_idle(done.get(key))}
    entries = [(one, False) for one in done.values() if not _is_idle(one)]
    for key, one in (done | waiting).items():
        if _is_idle(done.get(key)):
            unreached = run.failed and not _is_idle(one)
            entries.append((one if unreached else done.get(key, one), unreached))

    count = sum(one["action"] == "defragmented" for one in done.values())
    members = f"{count} of {len(entries)} members" if count < len(entries) or count > 1 else "the one member"
    freed = [one["size_before"] - one["size_after"] for one in done.values() if one["action"] == "defragmented"]
    reclaimed = format_size(sum(max(0, size) for size in freed))
    asked_for = run.variables["defrag_strategy"]
    online = any(one.get("strategy") == "online" for one in done.values())
    notes = _PLANNED_BESIDES if planned else _DONE_BESIDES
    besides = [text for key, text in notes.items() if any(result.get(key) for result in results)]
    if not count:
        verdict = "No member would be defragmented." if planned else "No member was defragmented."
    elif planned:
        verdict = f"Planned: defragment {members}. Would reclaim about {reclaimed}."
        verdict += " Online, a member stalls for its forecast." if online else ""
    else:
        verdict = f"Defragmented {members}. Reclaimed {reclaimed}."
    header = ["MEMBER", "ACTION", "BEFORE", "AFTER", "FORECAST" if planned else "TIME", "REASON"]
    summary = Outcome(
        verdict=" ".join([verdict, *besides]),
        table=[
            *table(header, [_row(one, planned, unreached) for one, unreached in entries]),
            *(_strategy_lines(run, results) if asked_for == "auto" else []),
        ],
        next_steps=[APPLY_THE_PLAN] if planned and (count or besides) else [],
    )
    # Under auto, a member whose host is not in the play is defragmented online.
    return summary if asked_for in ("auto", "online") else with_coverage(run, summary)


def _strategy_lines(run: ClusterRun, results: Sequence[Result]) -> list[str]:
    """What `auto` chose and why, with the members' names where it was not the same for all."""
    hosted = {member_id(look) for look in run.looks.values()}
    choices: dict[str, tuple[str, list[str]]] = {}
    for result in results:
        names = {entry["name"] for entry in result.get("members", [])}
        for entry in result.get("members", []):
            if entry["action"] == "defragmented":
                reason = result["strategy_reason"]
                if entry["strategy"] != result["strategy"]:
                    is_hosted = entry["id"] in hosted
                    reason = "its detour was given up" if is_hosted else "a gentler one needs its host in the play"
                choice = f"{entry['strategy']}: {reason}."
                # The same obstacle on each host is told once.
                unnamed = " ".join(word for word in choice.split() if word not in names)
                choices.setdefault(unnamed, (choice, []))[1].append(entry["name"])
    if len(choices) == 1:
        return [f"The strategy is {choice}" for choice, _members in choices.values()]
    return [f"For {', '.join(members)}, the strategy is {choice}" for choice, members in choices.values()]


def _is_idle(entry: Result | None) -> bool:
    return entry is None or entry["action"] == "skipped"


def _by_member(results: Sequence[Result]) -> dict[str, Result]:
    """A drain or a detour has a result for each host, in which the other hosts' members are skipped."""
    entries: dict[str, Result] = {}
    for entry in (entry for result in results for entry in result.get("members", [])):
        if _is_idle(entries.get(entry["id"])):
            entries.pop(entry["id"], None)
            entries[entry["id"]] = entry
    return entries


def _row(entry: Result, planned: bool, unreached: bool) -> list[object]:
    if unreached:
        return [entry["name"], "not started", size_cell(entry["size_before"]), None, None, None]
    return [
        entry["name"],
        "would defragment" if planned and entry["action"] == "defragmented" else entry["action"],
        size_cell(entry["size_before"]),
        size_cell(entry["size_after"]),
        duration_cell(entry["forecast_seconds" if planned else "seconds"]),
        "see above" if entry["action"] == "failed" else entry["reason"],
    ]
