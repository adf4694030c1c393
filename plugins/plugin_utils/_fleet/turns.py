"""The rounds that the operations share: a plan, a snapshot, and one host after the other. Pure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from .._model.outcome import DONE, PLAN, SNAPSHOT, ClusterRun, Variables
from .places import member_id, member_name
from .work import Round, Step, Work, module

_PAUSE = "30s"
# Is given a host, and the hosts whose turn comes after.
StepOf = Callable[[str, Sequence[str]], Step]


def member_hosts(run: ClusterRun) -> list[str]:
    """With no member's host in the play, the coordinator works alone, through an operator, or is told why it cannot."""
    return [host for host, look in run.looks.items() if member_id(look)] or [run.coordinator]


def pace(variables: Variables) -> dict[str, Any]:
    """The options of every module that restarts a member."""
    return {
        "settle": variables.get("settle", _PAUSE),
        "wait_timeout": variables["wait_timeout"],
        "allow_downtime": variables["allow_downtime"],
    }


def plan(title: str, hosts: Sequence[str], step_of: StepOf, record: str = PLAN) -> Round:
    """All hosts are checked before the first is changed."""
    steps = {host: replace(step_of(host, hosts[number + 1 :]), only_plans=True) for number, host in enumerate(hosts)}
    return Round(title, steps, record)


def take_snapshot(run: ClusterRun) -> Work:
    given = run.variables
    if given["snapshot"] and not run.by_host(SNAPSHOT):
        dest = given.get("snapshot_dest", f"~/etcd-snapshots/{run.coordinator}/")
        keep = None if dest.endswith(".db") else given["snapshot_keep"]
        step = module("snapshot", dest=dest, keep=keep, purpose="safety", allow_on_node=True)
        yield Round("Take a snapshot first", {run.coordinator: step}, SNAPSHOT)


def in_turn(run: ClusterRun, title: str, hosts: Sequence[str], step_of: StepOf, record: str = DONE) -> Work:
    """The leader's host comes last, whichever that is by then."""
    waiting = list(hosts)
    while waiting:
        host, *waiting = sorted(waiting, key=lambda one: member_name(run.looks[one]) == run.leader)
        yield Round(title, {host: step_of(host, waiting)}, record)


def plan_and_apply(run: ClusterRun, titles: tuple[str, str], step_of: StepOf) -> Work:
    hosts = member_hosts(run)
    plans = yield plan(titles[0], hosts, step_of)
    if any(one["changed"] for one in plans.values()):
        yield from take_snapshot(run)
        if not run.check_mode:
            yield from in_turn(run, titles[1], hosts, step_of)


def with_proof(run: ClusterRun, host: str, step: Step, record: str = DONE) -> Step:
    """Tells a change of settings whether a member of the same version has already stayed up with it."""
    versions = {member["name"]: member["version"] for member in run.status.get("members", [])}
    restarted = {versions.get(one["member"]) for one in run.by_host(record).values() if "downtime_seconds" in one}
    return replace(step, hints={"is_proven": versions.get(member_name(run.looks[host])) in restarted - {None, ""}})
