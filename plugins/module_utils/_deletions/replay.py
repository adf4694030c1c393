"""The deletions in a member's log, each with the last versions that the log has of its object."""

from __future__ import annotations

import bisect
import functools
from array import array
from collections.abc import Iterator
from typing import NamedTuple

from .deletion import EXACT, LOG, NO_COPY, OLDER, UNPROVEN, Deletion, Version
from .keys import CONTAINERS, Keys
from .log import BadLogError, Log
from .outcomes import NOWHERE, Outcomes, Verdict
from .requests import parse
from .values import is_terminating, renewed_at

# A Lease that has no holder has no time, so a few are tried.
_LEASES_TRIED = 5


class Moment(NamedTuple):
    """A database's last entry, and its revision."""

    entry: int
    revision: int


class Replayed(NamedTuple):
    deletions: list[Deletion]
    # The earliest moment that is known in the log's last unbroken stretch.
    since: int
    routine: int


def replay(log: Log, keys: Keys, until: Moment, is_own: bool, applied: int) -> Replayed:
    """`is_own`: `until` is from this member's database. `applied`: an entry that it had applied some time before."""
    stretches = []
    outcomes, last, is_whole = None, 0, False
    for entry in log.entries(until.entry if is_own else applied):
        if entry.number > until.entry:
            break
        if entry.number != last + 1 or not last:
            # A member that fell behind got a snapshot, in place of the entries between.
            outcomes, is_whole = None, entry.number == 1
        last = entry.number
        if request := parse(entry.request):
            if outcomes is None:
                # A restore's log begins at 1 too, and has a snapshot before its first request.
                outcomes = Outcomes(keys, until.revision, from_empty=is_whole and not log.snapshot)
                stretches.append(outcomes)
            outcomes.take(request, entry.place, entry.size)
    if max(last, log.snapshot) < applied:
        raise BadLogError(f"The log is damaged: it ends at entry {last}, and the member has applied {applied}.")
    if outcomes and last == until.entry:
        outcomes.revisions.learn_now(until.revision)
    read = [_Stretch(log, keys, one) for one in stretches]
    deletions = [deletion for stretch in read for deletion in stretch.deletions()]
    return Replayed(deletions, read[-1].since() if outcomes else 0, sum(one.routine for one in stretches))


class _Stretch:
    def __init__(self, log: Log, keys: Keys, outcomes: Outcomes) -> None:
        self._log, self._keys, self._outcomes, self._writes = log, keys, outcomes, outcomes.writes
        self._time_of = functools.cache(self._read_time)
        self._revisions = self._lowest_revisions()

    def since(self) -> int:
        return next(filter(None, map(self._time_of, self._outcomes.leases[:_LEASES_TRIED])), 0)

    def deletions(self) -> Iterator[Deletion]:
        writes = self._writes
        for key, write, named in self._outcomes.removals.values():
            last = writes.previous[write]
            yield self._deletion(key, write, named or (writes.named[last] if last != NOWHERE else 0), last)
        for key, state in self._outcomes.states.items():
            is_container = state.is_present and self._keys.resource_of(key) in CONTAINERS
            if is_container and is_terminating(self._value(key, state.write)):
                pending = self._deletion(key, state.write, self._revisions[state.write], state.write)
                pending.is_pending = True
                yield pending

    def _deletion(self, key: bytes, write: int, last_revision: int, last: int) -> Deletion:
        leases = self._outcomes.leases
        end = bisect.bisect(leases, write)
        at = max(map(self._time_of, leases[max(0, end - _LEASES_TRIED) : end]), default=0)
        revision = max(self._revisions[write], last_revision + 1)
        deletion = Deletion(key.decode(errors="replace"), self._keys.name_of(key), revision, last_revision, at, LOG)
        deletion.known_since = self.since()
        has_passed_over = False
        while last != NOWHERE:
            fidelity = self._fidelity(last)
            if fidelity != NO_COPY:
                deletion.fidelity = deletion.fidelity or (OLDER if has_passed_over else fidelity)
                if not deletion.add(Version(self._revisions[last], functools.partial(self._value, key, last))):
                    break
            has_passed_over, last = has_passed_over or fidelity == NO_COPY, self._writes.previous[last]
        return deletion

    def _fidelity(self, write: int) -> str:
        """Whether this put's value is what its key held when the next write came."""
        writes, bounds = self._writes, self._outcomes.revisions
        verdict, named = writes.verdicts[write], writes.named[write]
        if verdict == Verdict.SUCCEEDED or (verdict == Verdict.OPEN and named > bounds.start_high):
            return EXACT
        is_too_old = verdict == Verdict.OPEN and 0 < named <= bounds.start_low + writes.sure[write]
        return NO_COPY if verdict == Verdict.FAILED or is_too_old else UNPROVEN

    def _lowest_revisions(self) -> array[int]:
        """For each write. They never fall, and are exact where a later request has named them."""
        writes, revisions, reached = self._writes, array("q"), self._outcomes.revisions.start_low
        for write, (named, lowest) in enumerate(zip(writes.named, writes.lowest)):
            if named and self._fidelity(write) == EXACT:
                reached = named
                revisions.append(named)
            else:
                revisions.append(max(reached + 1, lowest))
        return revisions

    def _value(self, key: bytes | None, write: int) -> bytes:
        request = parse(self._log.request_at(self._writes.places[write], self._writes.sizes[write]))
        changes = request.changes if request else []
        return next((one.value for one in changes if one.value and key in (None, one.key)), b"")

    def _read_time(self, lease: int) -> int:
        return renewed_at(self._value(None, lease))
