"""What a role did on one cluster, and what it tells the user about that."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._base.commands import Commands

Result = Mapping[str, Any]

APPLY_THE_PLAN = "Run the same command without --check."


@dataclass(frozen=True)
class Outcome:
    """One cluster's part of the summary, in the order in which it is printed."""

    # One line, true also after a failure and in check mode. Empty if there is nothing to say but the failure.
    verdict: str = ""
    table: Sequence[str] = ()
    done: Sequence[str] = ()
    next_steps: Sequence[str] = ()
    needs_attention: bool = False
    # Fails the run although no task failed: what was asked for was not done.
    failure: str = ""
    # Hosts whose error at the first look no longer holds, and so is not printed.
    mended_hosts: Sequence[str] = ()
    # For the metrics: the severity of each finding, if there was a diagnosis.
    severities: Sequence[str] | None = None
    # And the days left of each certificate, if the work looked at them later than the first look did.
    certificate_days: Sequence[float] = ()


@dataclass(frozen=True)
class ClusterRun:
    """What a role's `outcome` function is given."""

    name: str
    check_mode: bool
    # The role's variables on the coordinator, validated, and without `remedy_`.
    variables: Mapping[str, Any]
    # Each host's first look, in the order of their turns.
    looks: Mapping[str, Result]
    coordinator: str
    # Whether a task failed or refused, or a host dropped out. The renderer prints the reason.
    failed: bool
    # What each host registered under this name, where the task ran. A failed or refused one has `failed`.
    by_host: Callable[[str], Mapping[str, Result]]
    # The play's hosts that have no etcd and that no cluster lists.
    hosts_without_etcd: Sequence[str] = ()
    commands: Commands = Commands()  # noqa: RUF009

    @property
    def status(self) -> Result:
        """The coordinator's first look: the result of `member_info`, or `error`."""
        return self.looks[self.coordinator]

    @property
    def plans(self) -> list[Result]:
        return self.registered("_remedy_plan")

    @property
    def results(self) -> list[Result]:
        return self.registered("_remedy_done")

    def registered(self, name: str) -> list[Result]:
        return list(self.by_host(name).values())
