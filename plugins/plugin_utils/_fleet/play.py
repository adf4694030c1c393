"""From what a play's hosts have reported so far to the next round of each of its clusters. Pure."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._errors import RemedyError
from .._base.commands import Commands
from .._model.outcome import ClusterRun, Result
from .places import places
from .refusals import refusals_to_start
from .work import Operation, Round, StoppedError, Work

Results = Mapping[str, Result]


class Play:
    """`history` has each host's first look, and then the results of each round."""

    def __init__(
        self, operation: Operation, history: Sequence[Results], check_mode: bool, inventory: Mapping[str, Any]
    ) -> None:
        self.operation, self.looks = operation, history[0]
        self.runs: list[ClusterRun] = []
        # The next round of each cluster that has one.
        self.rounds: list[Round] = []
        found = places(self.looks, {host: look["variables"].get("cluster", "") for host, look in self.looks.items()})
        self.strays = [host for host in self.looks if host not in found]
        self.without_etcd = [host for host in self.strays if not self.looks[host].get("etcd_found", True)]
        for host, place in found.items():
            if place["coordinates"]:
                commands = Commands(**self.looks[host].get("commands", {})).for_hosts(place["hosts"], len(self.looks))
                run = ClusterRun(
                    name=place["cluster"],
                    check_mode=check_mode,
                    looks={one: self.looks[one] for one in [*place["order"], *place["hosts"]]},
                    coordinator=host,
                    commands=commands,
                    hosts_without_etcd=self.without_etcd,
                    play_looks=self.looks,
                    places=found,
                    inventory=inventory,
                )
                self.runs.append(run)
                run.failures = refusals_to_start(run, operation)
                run.has_begun = not run.failures
                if run.has_begun and (upcoming := replay(operation.work(run), run, iter(history[1:]))):
                    self.rounds.append(upcoming)


def dropped_out(host: str) -> Result:
    reason = f"The host {host} dropped out of the play, so the work stopped. Run this again once it is back."
    return {"changed": False, "failed": True, "msg": reason}


def replay(work: Work, run: ClusterRun, history: Iterator[Results]) -> Round | None:
    """Runs the runbook over the results that are known, and returns the first round that has none."""
    with contextlib.suppress(StopIteration, StoppedError):
        try:
            current = next(work)
            while (known := next(history, None) if current.steps else {}) is not None:
                results = {host: known.get(host) or dropped_out(host) for host in current.steps}
                run.note(current.record, results)
                if current.steps:
                    run.announcements.clear()
                failures = {host: one["msg"] for host, one in results.items() if one.get("failed")}
                if failures and not current.may_fail:
                    run.failures = failures | run.failures
                    current = work.throw(StoppedError())
                else:
                    current = work.send(results)
        except RemedyError as refusal:
            run.failures[run.coordinator] = str(refusal)
            return None
        return current
    return None
