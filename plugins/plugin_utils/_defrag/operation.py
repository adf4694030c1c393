"""The defrag role. Under `auto`, each host's plan names the strategy for its own member."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._fleet import turns
from .._fleet.places import member_id
from .._fleet.work import Operation, Step, Work, module
from .._model.outcome import PLAN, ClusterRun
from .outcome import outcome


def work(run: ClusterRun, **criteria: Any) -> Work:
    """`criteria` replace the variables that say which members are due."""
    strategy = run.variables["defrag_strategy"]
    hosts = [run.coordinator] if strategy == "online" else turns.member_hosts(run)

    def step(host: str, later: Sequence[str]) -> Step:
        given = run.variables_of(host)
        options = {
            "min_unused_percent": given["min_unused_percent"],
            "min_db_size": given["min_db_size"],
            "rule": given.get("rule") or None,
            **criteria,
        }
        return module(
            "defrag",
            **options,
            strategy=given["defrag_strategy"],
            members=share_of(run, host, hosts, later) if strategy == "auto" else [],
            # Once is enough, and each compaction makes the watchers that are behind list again.
            compact=given["compact"] and not run.results,
            defrag_timeout=given.get("defrag_timeout") or None,
            move_leader=given["move_leader"],
            disarm=given["disarm"],
            on_lease_risk=given["on_lease_risk"],
            hosts=[look["discovery"] for look in run.looks.values() if member_id(look)],
            **(turns.pace(given) | {"settle": given.get("settle")}),
        )

    plans = yield turns.plan("Plan the defrag", hosts, step, PLAN)
    if not any(plan["changed"] for plan in plans.values()):
        return
    yield from turns.take_snapshot(run)
    if strategy == "auto" and all(plan["strategy"] == "online" for plan in plans.values()):
        hosts = [run.coordinator]
    if not run.check_mode:
        yield from turns.in_turn(run, "Defragment", hosts, step)


def share_of(run: ClusterRun, host: str, hosts: Sequence[str], later: Sequence[str]) -> list[str]:
    """The ids of the members that a host works on. Those without a turn of their own fall to the last."""
    if later:
        return [member for member in [member_id(run.looks[host])] if member]
    taken = {member_id(run.looks[other]) for other in hosts if other != host}
    return [member["id"] for member in run.status.get("members", []) if member["id"] not in taken]


OPERATION = Operation("defrag", work, outcome, modules=("defrag", "snapshot"), changes_members=True)
