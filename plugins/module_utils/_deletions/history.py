"""The deletions in etcd's history: the revisions since the last compaction."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable
from typing import NamedTuple

from .._etcd.bbolt import BadDatabaseError, Database, Row
from .._keyspace.values import REVISION_SIZE, key_of, value_of
from .._protobuf import NUMBER, occurrences
from .deletion import EXACT, HISTORY, Deletion, Version
from .keys import CONTAINERS, FLEETING, NAMESPACES, Keys, Name
from .values import is_terminating, may_be_held, renewed_at

_CREATE_REVISION = 2
# Its uid tells one Kubernetes cluster from another.
LANDMARK = Name(NAMESPACES, "", "kube-system")


class Rows(NamedTuple):
    """Those of etcd's bucket `key`, the newest first."""

    rows: Iterable[Row]
    compacted: int
    # Gives a way to read a row's value later, from its record and its offset.
    reader: Callable[[bytes, int], Callable[[], bytes]]

    @classmethod
    def of(cls, database: Database) -> Rows:
        def reader(record: bytes, offset: int) -> Callable[[], bytes]:
            size = len(record)
            return lambda: value_of(database.read(offset, size))

        compacted = int.from_bytes((database.get(b"meta", b"scheduledCompactRev") or b"")[:8], "big")
        return cls(database.rows(b"key", backwards=True), compacted, reader)


class Landmark(NamedTuple):
    key: str
    # In base64.
    value: str


class Live(NamedTuple):
    """An object that exists."""

    create_revision: int
    version: Version


class History:
    """`wants` picks the existing objects that go into `live`."""

    def __init__(self, source: Rows, keys: Keys, wants: Callable[[Name], bool] | None) -> None:
        self.deletions: list[Deletion] = []
        self.live: dict[str, Live] = {}
        self.landmark: Landmark | None = None
        # How many fleeting objects were deleted.
        self.routine = 0
        # The earliest moment after the compaction that is known, and the latest.
        self.since = self.until = 0
        self._source, self._keys, self._wants = source, keys, wants
        # Hashes, since a million keys would take too much memory.
        self._seen: set[int] = set()
        self._absent: set[bytes] = set()
        self._need_versions: dict[bytes, Deletion] = {}
        self._dated = 0
        for revision, record, offset in source.rows:
            # A restore that raises the revision leaves an empty row.
            if record:
                try:
                    self._take(int.from_bytes(revision[:8], "big"), len(revision) > REVISION_SIZE, record, offset)
                except (ValueError, IndexError):
                    raise BadDatabaseError(f"is damaged: the record at byte {offset} is not valid") from None
        for deletion in self.deletions:
            deletion.known_since = self.since

    def exists(self, key: str) -> bool:
        return hash(key.encode()) in self._seen and key.encode() not in self._absent

    def _take(self, revision: int, is_deletion: bool, record: bytes, offset: int) -> None:
        key = key_of(record)
        if not (resource := self._keys.resource_of(key)):
            return
        if resource in FLEETING:
            self.routine += is_deletion
            if resource == "leases":
                self._date(revision, renewed_at(value_of(record)))
            return
        is_newest = hash(key) not in self._seen
        self._seen.add(hash(key))
        if is_deletion:
            self._begin(key, revision, is_pending=False)
            if is_newest:
                self._absent.add(key)
            return
        may_be_terminating = resource in CONTAINERS or (resource != "pods" and may_be_held(record))
        if is_newest and (self._wants or may_be_terminating):
            self._take_live(key, record, Version(revision, self._source.reader(record, offset)), may_be_terminating)
        if deletion := self._need_versions.get(key):
            deletion.last_revision, deletion.fidelity = deletion.last_revision or revision, EXACT
            if not deletion.add(Version(revision, self._source.reader(record, offset))):
                del self._need_versions[key]

    def _take_live(self, key: bytes, record: bytes, version: Version, may_be_terminating: bool) -> None:
        name = self._keys.name_of(key)
        if self._wants and self._wants(name):
            created = next(occurrences(record, _CREATE_REVISION, NUMBER), 0)
            self.live[key.decode(errors="replace")] = Live(created, version)
        if name == LANDMARK:
            self.landmark = Landmark(key.decode(), base64.b64encode(version.read()).decode())
        if may_be_terminating and is_terminating(version.read()):
            self._begin(key, version.revision + 1, is_pending=True)

    def _begin(self, key: bytes, revision: int, is_pending: bool) -> None:
        name = self._keys.name_of(key)
        deletion = Deletion(key.decode(errors="replace"), name, revision, 0, 0, HISTORY, is_pending=is_pending)
        self.deletions.append(deletion)
        self._need_versions[key] = deletion

    def _date(self, revision: int, moment: int) -> None:
        if not moment:
            return
        self.until = self.until or moment
        if revision > self._source.compacted:
            self.since = moment
        for deletion in self.deletions[self._dated :]:
            deletion.at = moment
        self._dated = len(self.deletions)
