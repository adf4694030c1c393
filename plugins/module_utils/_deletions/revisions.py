"""Bounds on etcd's revision at each point of a log, which does not record it. Pure.

A write that succeeds takes the next revision, and Kubernetes' next write to that key names it. So counting the writes
that surely succeeded, and those that may have, keeps the bounds close from one such naming to the next.
"""

from __future__ import annotations

from typing import NamedTuple


class Mark(NamedTuple):
    """The moment just after a write, if that succeeded."""

    low: int
    high: int
    sure: int
    possible: int
    # Bounds from before a reset say nothing.
    resets: int


class Revisions:
    def __init__(self, newest: int, from_empty: bool) -> None:
        """`newest` is the cluster's revision now. `from_empty`: the log goes back to an empty database."""
        self.newest = newest
        # Bounds on the revision before the first entry.
        self.start_low, self.start_high = 1, 1 if from_empty else newest
        self._low, self._high = self.start_low, self.start_high
        self._sure = self._possible = self._resets = 0

    @property
    def low(self) -> int:
        return self._low

    def count(self, is_sure: bool) -> Mark:
        low = self._low + 1
        self._low, self._sure = self._low + is_sure, self._sure + is_sure
        self._high, self._possible = self._high + 1, self._possible + 1
        return Mark(low, self._high, self._sure, self._possible, self._resets)

    def allows(self, mark: Mark, revision: int) -> bool:
        return mark.low <= revision <= mark.high or mark.resets != self._resets

    def learn(self, mark: Mark, revision: int) -> None:
        """The revision of a write that surely succeeded."""
        low, high = revision + self._sure - mark.sure, revision + self._possible - mark.possible
        if max(low, self._low) <= min(high, self._high):
            self._low, self._high = max(low, self._low), min(high, self._high)
        self.start_low = min(self.start_high, max(self.start_low, revision - mark.possible))
        self.start_high = max(self.start_low, min(self.start_high, revision - mark.sure))

    def learn_now(self, revision: int) -> None:
        self.learn(Mark(0, 0, self._sure, self._possible, self._resets), revision)

    def reset(self) -> None:
        """The count has proved wrong, as after a write that etcd refused for a reason that the log does not show."""
        self._low, self._high, self._resets = 1, self.newest, self._resets + 1
