"""Work out which of a log's requests took effect, without the database that they were applied to. Pure.

Kubernetes writes a key only if that still has the revision which it read. So of the requests that name one revision the
first succeeds and the others fail, and a request that names a newer revision shows which write got it.
"""

from __future__ import annotations

import enum
from array import array
from typing import NamedTuple

from .keys import FLEETING, Keys
from .requests import Alarm, Change, Request
from .revisions import Mark, Revisions

NOWHERE = -1
_NOSPACE = 1


class Verdict(enum.IntEnum):
    SUCCEEDED = 0
    # The first request for its key in the log. It failed if the key had changed just before the log began.
    OPEN = 1
    FAILED = 2
    # Another request may have got the revision that was named for it.
    CONTESTED = 3


class Removal(NamedTuple):
    key: bytes
    write: int
    # The revision that the request named. 0 if it named none.
    named: int


class Writes:
    """The puts and deletions that may have taken effect, numbered in order. Arrays, since there can be a million."""

    def __init__(self) -> None:
        # Where the request is. NOWHERE for a deletion, and for a version that the log does not have.
        self.places, self.sizes = array("q"), array("I")
        # The write before it to the same object.
        self.previous = array("i")
        # The revision that a later request has named for it, or 0; and the lowest that it can have.
        self.named, self.lowest = array("q"), array("q")
        # How many writes had surely succeeded by then.
        self.sure = array("I")
        self.verdicts = bytearray()

    def add(self, place: int, size: int, previous: int, mark: Mark, verdict: Verdict) -> int:
        self.places.append(place)
        self.sizes.append(size)
        self.previous.append(previous)
        self.named.append(0)
        self.lowest.append(mark.low)
        self.sure.append(mark.sure)
        self.verdicts.append(verdict)
        return len(self.verdicts) - 1


class Rival(NamedTuple):
    """A later request that is thought to have failed."""

    # The lowest revision that it could have got, and the one that it named, or 0.
    low: int
    named: int
    # It had a condition that cannot be judged, and may as well have removed the key.
    is_unclear: bool = False


class Key(NamedTuple):
    """The state of one."""

    write: int
    mark: Mark
    is_present: bool
    # Requests that name this revision or an older one fail.
    spent: int
    # An earlier request that is thought to have failed could have got a revision up to this.
    contested_to: int
    rival: Rival | None = None


class Outcomes:
    def __init__(self, keys: Keys, newest: int, from_empty: bool) -> None:
        self.writes, self.revisions = Writes(), Revisions(newest, from_empty)
        self.states: dict[bytes, Key] = {}
        self.removals: dict[int, Removal] = {}
        # The writes of Leases, which tell the time.
        self.leases = array("I")
        self.routine = 0
        self._keys, self._from_empty = keys, from_empty
        self._alarms: set[tuple[int, int]] = set()

    def take(self, request: Request, place: int, size: int) -> None:
        if request.alarm:
            self._take_alarm(request.alarm)
        elif self._alarms and self._is_refused(request):
            return
        elif request.is_unclear or any(change.may_fail for change in request.changes):
            self._take_unclear(request)
        elif request.if_revision is None:
            self._take_plain(request.changes, place, size)
        elif self._is_followed(request.changes[0]):
            self._take_swap(request.changes[0], request.if_revision, place, size)
        else:
            self.revisions.count(is_sure=False)

    def _take_alarm(self, alarm: Alarm) -> None:
        (self._alarms.add if alarm.is_raised else self._alarms.discard)((alarm.member, alarm.kind))

    def _is_refused(self, request: Request) -> bool:
        only_deletes = all(change.value is None for change in request.changes)
        return not only_deletes or any(kind != _NOSPACE for _member, kind in self._alarms)

    def _is_followed(self, change: Change) -> bool:
        """Leases are, because they keep the count of revisions close. Events expire, which no request shows."""
        resource = self._keys.resource_of(change.key)
        self.routine += resource in FLEETING and change.value is None
        return resource == "leases" or bool(resource and resource not in FLEETING)

    def _take_unclear(self, request: Request) -> None:
        low = self.revisions.count(is_sure=False).low
        for change in request.changes:
            if state := self.states.get(change.key):
                self.states[change.key] = state._replace(rival=state.rival or Rival(low, 0, is_unclear=True))
            elif change.value is not None and self._is_followed(change):
                self._from_empty = False

    def _take_plain(self, changes: list[Change], place: int, size: int) -> None:
        """As etcdctl sends them."""
        puts = [change for change in changes if change.value is not None]
        deleted = [key for change in changes if change.value is None for key in self._present(change)]
        mark = self.revisions.count(is_sure=bool(puts) or any(map(self._is_surely_present, deleted)))
        for key in deleted:
            if (state := self.states.get(key)) and state.rival:
                self.writes.verdicts[state.write] = Verdict.CONTESTED
            elif state and state.mark.low == state.mark.high and self._is_surely_present(key):
                self.writes.named[state.write] = state.mark.low
            self._write(Change(key, None), None, mark, Verdict.SUCCEEDED, place, size)
        for change in filter(self._is_followed, puts):
            self._write(change, None, mark, Verdict.SUCCEEDED, place, size)

    def _present(self, deletion: Change) -> list[bytes]:
        """A key that the log has not seen is left out: a deletion by hand may name any."""
        keys = filter(deletion.covers, self.states) if deletion.range_end else [deletion.key]
        return [key for key in keys if key in self.states and self.states[key].is_present]

    def _is_surely_present(self, key: bytes) -> bool:
        return not self.states[key].rival and self.writes.verdicts[self.states[key].write] == Verdict.SUCCEEDED

    def _take_swap(self, change: Change, named: int, place: int, size: int) -> None:
        state = self.states.get(change.key)
        if named > self.revisions.newest or (not named and change.value is None):
            return
        if state is None:
            verdict = Verdict.OPEN if not self._from_empty else Verdict.FAILED if named else Verdict.SUCCEEDED
        else:
            verdict = self._judge(change.key, state, named) if named else self._judge_create(change.key, state)
        if verdict != Verdict.FAILED:
            self._write(change, named, self.revisions.count(verdict == Verdict.SUCCEEDED), verdict, place, size)

    def _judge_create(self, key: bytes, state: Key) -> Verdict:
        last = Verdict(self.writes.verdicts[state.write])
        if not state.is_present:
            return Verdict.OPEN if state.rival else last
        if state.rival and state.rival.is_unclear:
            return Verdict.OPEN
        if last == Verdict.OPEN and state.spent:
            # That update failed if the key was gone.
            self.states[key] = state._replace(rival=state.rival or Rival(self.revisions.count(False).low, 0))
        return Verdict.FAILED

    def _judge(self, key: bytes, state: Key, named: int) -> Verdict:
        """A request that names a revision of a key that the log has seen."""
        writes, was_open = self.writes, self.writes.verdicts[state.write] == Verdict.OPEN
        if named <= state.spent:
            return Verdict.FAILED
        rival_fits = state.rival is not None and named >= state.rival.low and named > state.rival.named
        if state.is_present and self.revisions.allows(state.mark, named):
            writes.named[state.write] = named
            if rival_fits or named <= state.contested_to:
                writes.verdicts[state.write] = Verdict.CONTESTED
            elif not was_open:
                self.revisions.learn(state.mark, named)
            # A create learns no revision, so the request after it may still name a stale one.
            may_be_stale = was_open and not state.spent and named <= self.revisions.start_high
            return Verdict.OPEN if may_be_stale else Verdict.SUCCEEDED
        if was_open and (named < state.mark.low or rival_fits or not state.is_present):
            # The key has a revision that the first request cannot have given it.
            writes.verdicts[state.write] = Verdict.FAILED
            self.removals.pop(state.write, None)
            self.states[key] = state._replace(is_present=True)
            return Verdict.OPEN
        if state.rival and rival_fits:
            # The rival succeeded after all, and its value was not kept.
            if state.rival.named:
                self.revisions.reset()
            unknown = writes.add(NOWHERE, 0, state.write if state.is_present else NOWHERE, state.mark, Verdict.FAILED)
            self.states[key] = state._replace(write=unknown, is_present=True)
            return Verdict.SUCCEEDED
        if state.is_present:
            self.states[key] = state._replace(rival=state.rival or Rival(self.revisions.low + 1, named))
        return Verdict.FAILED

    def _write(self, change: Change, named: int | None, mark: Mark, verdict: Verdict, place: int, size: int) -> None:
        state, is_put = self.states.get(change.key), change.value is not None
        previous = state.write if state and state.is_present else NOWHERE
        write = self.writes.add(place if is_put else NOWHERE, size, previous, mark, verdict)
        contested_to = 0
        if state and verdict == Verdict.OPEN:
            contested_to = state.mark.high if state.is_present else state.contested_to
        spent = max(mark.low - 1 if named is None else named, state.spent if state else 0)
        self.states[change.key] = Key(write, mark, is_put, spent, contested_to)
        if self._keys.resource_of(change.key) != "leases":
            if not is_put:
                self.removals[write] = Removal(change.key, write, named or 0)
        elif is_put:
            self.leases.append(write)
