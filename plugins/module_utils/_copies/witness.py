"""A sample of a copy's writes, and what two samples say about each other. Pure.

Within one history a revision names one write. So two copies that hold different writes at one revision are different
histories, whatever their ids say.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

UNKNOWN_PLACE = -1
# Hex digits of a value's digest. So few that a guess cannot be confirmed: one wrong guess in 16 matches too.
STORED_DIGITS = 1
_DIGITS = 4


class Write(NamedTuple):
    revision: int
    # Its place among the writes of that revision.
    place: int
    # Digests, like `value`.
    key: str
    # The revision that created the key, and its writes since. Both are 0 for a deletion.
    created: int
    version: int
    value: str
    # The key is known not to have changed again up to this revision.
    until: int


@dataclass(frozen=True)
class Witness:
    writes: tuple[Write, ...] = ()
    compacted: int = 0
    # Up to this revision, `writes` has every row of the copy.
    complete_until: int = 0

    def as_json(self) -> dict[str, Any]:
        """A write is one string, since Ansible handles each value of a result by itself."""
        return {**vars(self), "writes": [" ".join(map(str, write)) for write in self.writes]}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Witness:
        writes = (
            Write(int(revision), int(place), key, int(created), int(version), value, int(until))
            for revision, place, key, created, version, value, until in (write.split(" ") for write in data["writes"])
        )
        return cls(tuple(writes), int(data["compacted"]), int(data["complete_until"]))

    def for_storing(self) -> Witness:
        return replace(self, writes=tuple(one._replace(value=one.value[:STORED_DIGITS]) for one in self.writes))

    def with_writes_of(self, other: Witness) -> Witness:
        """For two samples of one copy. Where both have a write, the other's digest is taken."""
        writes = {(one.revision, one.place): one for one in self.writes}
        for one in other.writes:
            until = writes.get((one.revision, one.place), one).until
            writes[one.revision, one.place] = one._replace(until=max(until, one.until))
        return replace(self, writes=tuple(sorted(writes.values())))


@dataclass
class Evidence:
    """Each holds revisions."""

    equal: set[int] = field(default_factory=set)
    # One copy has a later write of a key that was created at the same revision in both.
    continued: set[int] = field(default_factory=set)
    # The same key and version with another value, which damage gives too.
    other_value: set[int] = field(default_factory=set)
    other_write: set[int] = field(default_factory=set)

    @property
    def conflicts(self) -> int:
        return len(self.other_value | self.other_write)

    @property
    def begins_alike(self) -> bool:
        """The oldest write that could be compared is the same in both, but perhaps for its value."""
        revisions = [revision for revision in self.equal | self.other_value | self.other_write if revision > 0]
        return bool(revisions) and min(revisions) not in self.other_write

    @property
    def agreements(self) -> int:
        return len((self.equal | self.continued) - self.other_value - self.other_write)


def key_digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()[:10]


def value_digest(value: bytes) -> str:
    return hashlib.sha256(value).hexdigest()[:_DIGITS]


def compare(first: Witness, second: Witness) -> Evidence:
    evidence = Evidence()
    keys_at = {(one.revision, one.place): one.key for one in second.writes if one.place != UNKNOWN_PLACE}
    by_key: dict[str, list[Write]] = defaultdict(list)
    for write in second.writes:
        by_key[write.key].append(write)
    for write in first.writes:
        if keys_at.get((write.revision, write.place), write.key) != write.key:
            evidence.other_write.add(write.revision)
        for other in by_key.get(write.key, ()):
            _weigh(min(write, other), max(write, other), evidence)
    evidence.other_write |= _missing(first, second) | _missing(second, first)
    return evidence


def _weigh(earlier: Write, later: Write, evidence: Evidence) -> None:
    """Two writes of one key, one from each copy."""
    if earlier.revision == later.revision:
        if (earlier.created, earlier.version) != (later.created, later.version):
            evidence.other_write.add(later.revision)
        elif earlier.value.startswith(later.value) or later.value.startswith(earlier.value):
            evidence.equal.add(later.revision)
        else:
            evidence.other_value.add(later.revision)
    elif later.revision <= earlier.until or (earlier.created and earlier.revision < later.created <= earlier.until):
        evidence.other_write.add(later.revision)
    elif 0 < later.created <= earlier.revision:
        writes_between = later.version - earlier.version
        if earlier.created == later.created and 0 < writes_between <= later.revision - earlier.revision:
            evidence.continued.add(later.created)
        else:
            evidence.other_write.add(later.revision)


def _missing(having: Witness, lacking: Witness) -> set[int]:
    """Keys that existed in one copy at a revision whose whole state the other shows without them."""
    first_seen = {write.key: write.revision for write in sorted(lacking.writes, reverse=True)}
    found = set()
    for write in having.writes:
        moment = min(write.until, lacking.complete_until)
        if 0 < write.created <= moment and lacking.compacted <= moment < first_seen.get(write.key, moment + 1):
            found.add(write.created)
    return found
