"""The settings role, and remediate's raise of the quota."""

from __future__ import annotations

from collections.abc import Sequence

from .._fleet import turns
from .._fleet.coverage import with_coverage
from .._fleet.places import member_id
from .._fleet.work import Operation, Round, Step, Work, module
from .._model.outcome import ClusterRun
from .outcome import QUOTA_PLAN, QUOTA_RAISED, outcome
from .raising import plan_raise
from .values import QUOTA


def work(run: ClusterRun) -> Work:
    def step(host: str, _later: Sequence[str]) -> Step:
        given = run.variables_of(host)
        return turns.with_proof(run, host, module("settings", settings=given.get("settings", {}), **turns.pace(given)))

    yield from turns.plan_and_apply(run, ("Read the settings, and plan the change", "Change the settings"), step)


def raise_quota(run: ClusterRun, limit: int, pressure_percent: float, defrag_to_come: bool) -> Work:
    seen = yield Round("See how full the database is now", {run.coordinator: module("member_info")}, "fullness")
    own = {host: member for host in turns.member_hosts(run) if (member := member_id(run.looks[host]))}
    sizes = "db_size_in_use" if defrag_to_come else "db_size"
    wanted = plan_raise(seen[run.coordinator], limit, pressure_percent, sizes, own.values())
    if not wanted["members"]:
        return

    def step(host: str, later: Sequence[str]) -> Step:
        given = run.variables_of(host)
        pace = turns.pace(given) | ({} if later else {"settle": "0"})
        change = module("settings", settings={QUOTA: wanted["quota"]}, disarm=given["disarm"], **pace)
        return turns.with_proof(run, host, change, QUOTA_RAISED)

    hosts = [host for host in turns.member_hosts(run) if not own or own[host] in wanted["members"]]
    yield turns.plan("Plan the new quota", hosts, step, QUOTA_PLAN)
    yield from turns.take_snapshot(run)
    if not run.check_mode:
        yield from turns.in_turn(run, "Raise this member's quota", hosts, step, QUOTA_RAISED)


OPERATION = Operation(
    "settings",
    work,
    lambda run: with_coverage(run, outcome(run)),
    modules=("settings", "snapshot"),
    changes_members=True,
)
