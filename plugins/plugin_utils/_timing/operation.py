"""The timing role."""

from __future__ import annotations

from collections.abc import Sequence

from .._fleet import turns
from .._fleet.coverage import with_coverage
from .._fleet.places import member_id
from .._fleet.work import Operation, Round, Step, Work, module
from .._model.outcome import ClusterRun
from .outcome import outcome

_TITLES = ("Read the timing, and plan the change", "Set the timing")


def work(run: ClusterRun) -> Work:
    def step(host: str, _later: Sequence[str] = ()) -> Step:
        given = run.variables_of(host)
        timing = {name: given.get(name) for name in ("heartbeat_interval", "election_timeout")}
        change = module("timing", profile=given.get("timing_profile"), **timing, **turns.pace(given))
        return turns.with_proof(run, host, change)

    yield from turns.plan_and_apply(run, _TITLES, step)
    if not (run.results or run.check_mode or any(map(member_id, run.looks.values()))):
        # Through an operator, to wait for a rollout that an earlier run began.
        yield Round(_TITLES[1], {run.coordinator: step(run.coordinator)})


OPERATION = Operation(
    "timing", work, lambda run: with_coverage(run, outcome(run)), modules=("timing", "snapshot"), changes_members=True
)
