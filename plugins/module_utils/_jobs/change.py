"""What is done to a member while it is stopped."""

from __future__ import annotations

import abc
from collections.abc import Callable
from typing import Any

from .._host.services import HostMember


class Change(abc.ABC):
    """`options` and `notes` are JSON and live in the journal. Save a note before the act that it lets you undo."""

    # A member that comes back as a learner answers status but serves no reads.
    serves_reads_afterwards = True

    def __init__(
        self, member: HostMember, options: dict[str, Any], notes: dict[str, Any], save_notes: Callable[[], None]
    ) -> None:
        self.member = member
        self.options = options
        self.notes = notes
        self.save_notes = save_notes

    @property
    def watch_seconds(self) -> float | None:
        """For how long the member must stay up, taking writes, before the change is kept. None asks for no proof."""
        return None

    @property
    def runs_after_undo(self) -> bool:
        """False keeps the member stopped, where what it was put back to is not safe to start."""
        return True

    def is_undone(self) -> bool:
        """Whether nothing of a change that asks for proof is in place, so that a running member does not have it."""
        return False

    @abc.abstractmethod
    def check(self) -> None:
        """Refuse what cannot work, without writing anything. Check mode ends here."""

    @abc.abstractmethod
    def prepare(self) -> None:
        """Do all that can be done while the member still runs."""

    @abc.abstractmethod
    def apply(self) -> None:
        """The member is stopped."""

    @abc.abstractmethod
    def verify(self, pid: int) -> None:
        """Raise unless the running member has the change."""

    @abc.abstractmethod
    def undo(self) -> None:
        """The member is stopped, and may have run since `apply`. Works from any point of it, and twice."""

    @abc.abstractmethod
    def clean_up(self, applied: bool) -> None:
        """The member runs, with the change or without. Works from any point, and twice."""
