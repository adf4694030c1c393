"""The raft entries of a log: which are current, which are writes, and what identifies them. Pure."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from .._copies.copy import Log, Position
from .._protobuf import fields

_NORMAL = 0
# Fields of etcd's InternalRaftRequest: put, delete, transaction and lease revocation; and its header.
_WRITES, _HEADER = {4, 5, 6, 9}, 100
_FIRST_SAMPLED, _SAMPLED_PER_STEP = 16, 4


class _Entry(NamedTuple):
    position: Position
    # Empty for a change of members, and for a new leader's first entry.
    request: bytes


class Entries:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []

    @property
    def first(self) -> int:
        return self._entries[0].position.entry if self._entries else 0

    def prepend(self, records: list[bytes]) -> None:
        """Those of an older file. An entry replaces all earlier ones from its index on. Raises ValueError."""
        kept: list[_Entry] = []
        limit = self.first
        for record in reversed(records):
            numbers, strings = fields(record)
            if not limit or numbers.get(3, 0) < limit:
                limit = numbers.get(3, 0)
                request = strings.get(4, b"") if numbers.get(1, _NORMAL) == _NORMAL else b""
                kept.append(_Entry(Position(numbers.get(2, 0), limit), request))
        self._entries[:0] = reversed(kept)

    def newest_write(self, after: int) -> Position | None:
        for position, request in reversed(self._entries):
            if position.entry <= after:
                break
            with contextlib.suppress(ValueError):
                if _WRITES & fields(request)[1].keys():
                    return position
        return None

    def as_log(self, commit: int) -> Log:
        end = self._entries[-1].position if self._entries else Position()
        terms = {entry.position.term: entry.position for entry in reversed(self._entries)}
        # Ever sparser towards the past, at indexes that any log of this history samples too.
        steps = [2**power for power in range(end.entry.bit_length())]
        wanted = {(end.entry // step - back) * step for step in steps for back in range(_SAMPLED_PER_STEP)}
        wanted.update(range(_FIRST_SAMPLED))
        sampled = ((*one.position, _request_id(one.request)) for one in self._entries if one.position.entry in wanted)
        return Log(end, commit, tuple(sorted(terms.values())), tuple(one for one in sampled if one[2]))


def _request_id(request: bytes) -> int:
    with contextlib.suppress(ValueError):
        numbers, strings = fields(request)
        return numbers.get(1) or fields(strings.get(_HEADER, b""))[0].get(1, 0)
    return 0
