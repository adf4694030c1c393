"""What an operation is: a runbook that yields rounds of steps for a cluster's hosts, and is sent their results."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Concatenate

from .._base.agent import P
from .._model.outcome import DONE, ClusterRun, Outcome, Result, Variables


@dataclass(frozen=True)
class Step:
    """What one host does in a round. Plain data, since it runs in another process."""

    # A public module, or the dotted name of a function that is given the task first.
    name: str
    arguments: Mapping[str, Any]
    # Runs in check mode, also in a real run.
    only_plans: bool = False
    # Runs the module once with each of these as further options. A failure ends that, unless it goes on.
    each: Sequence[Mapping[str, Any]] | None = None
    goes_on: bool = False
    # What the operation knows and a user of the module cannot.
    hints: Mapping[str, Any] = field(default_factory=dict)


def module(name: str, /, **options: Any) -> Step:
    return Step(name, {key: value for key, value in options.items() if value is not None})


def call(function: Callable[Concatenate[Any, P], None], /, *args: P.args, **kwargs: P.kwargs) -> Step:
    """Its arguments travel as JSON."""
    return Step(f"{function.__module__}.{function.__name__}", {"args": args, "kwargs": kwargs})


@dataclass(frozen=True)
class Round:
    """It ends on all its hosts before the next begins."""

    title: str
    steps: Mapping[str, Step]
    # The name under which the run keeps the results.
    record: str = DONE
    # Otherwise a failed step raises StoppedError in the runbook.
    may_fail: bool = False
    # The hosts are in the inventory and not in the play. All have the same step.
    is_outside: bool = False


class StoppedError(Exception):
    """A step has failed, and the run's `failures` say why."""


Work = Generator[Round, Mapping[str, Result], None]


def _never(_variables: Variables) -> bool:
    return False


@dataclass(frozen=True)
class Operation:
    role: str
    # It is run again from its start for every round, so it may depend only on the run and on what it is sent.
    work: Callable[[ClusterRun], Work]
    outcome: Callable[[ClusterRun], Outcome]
    # Other roles whose variables it takes too.
    uses: Sequence[str] = ()
    # The modules that its steps name. They are compiled once, and not by each of Ansible's workers.
    modules: Sequence[str] = ()
    # In place of the usual first look at etcd. It is given the task and the variables.
    look: Callable[[Any, Variables], None] | None = None
    # Its variables that name backups, beside those that always do.
    take_buckets: Sequence[str] = ()
    # No host is looked at, and all form one group.
    reads_files: Callable[[Variables], bool] = _never
    # The first look finishes or undoes a killed job.
    changes_members: bool = False
    # There is work also where no member answers.
    expects_outage: bool = False
    # The first look reads each host's data also where the cluster seems whole.
    reads_copies: bool = False
    # The first look is all that is shown, so it adds certificates and backups, and leaves out what only work needs.
    only_looks: bool = False
    tolerates_unreachable: Callable[[Variables], bool] = _never
