"""Where each revision of each key lies in a database, in about 32 bytes a revision. No key or value is kept."""

from __future__ import annotations

import heapq
from array import array
from collections import Counter

from .._etcd.bbolt import BadDatabaseError, Database
from .names import Group, group_of
from .values import REVISION_SIZE, key_of

OTHER = Group("(other)")

# Keys are told apart by their 64-bit hashes, one shard at a time: a dict of all keys would take 200 bytes a key.
_SHARDS = 256
# These bound the memory for keys that share no prefix.
_MAX_GROUPS = _MAX_FOLDERS = 100_000


class Index:
    """Rows are numbered from the oldest. The last row of a key is live, unless it is a deletion."""

    def __init__(self, database: Database, prefixes: list[str]) -> None:
        self._database = database
        self._offsets = array("Q")
        self.sizes = array("I")
        # The row's size if it is live, otherwise 0.
        self.live_sizes = array("I")
        self.groups: dict[Group, array[int]] = {}
        self._shards = [(array("q"), array("I")) for _shard in range(_SHARDS)]
        self._read(prefixes)
        self._mark_history()

    def record(self, row: int) -> bytes:
        return self._database.read(self._offsets[row], self.sizes[row])

    def rows_of(self, key: bytes) -> list[int]:
        wanted = hash(key)
        hashes, rows = self._shards[wanted % _SHARDS]
        return [rows[place] for place, found in enumerate(hashes) if found == wanted]

    def largest(self, count: int) -> list[int]:
        """The rows of the largest live keys."""
        rows = heapq.nlargest(count, range(len(self.sizes)), key=self.live_sizes.__getitem__)
        return [row for row in rows if self.live_sizes[row]]

    def busiest(self, count: int) -> list[int]:
        """The last rows of the keys that have the most revisions, and more than one."""
        best: list[tuple[int, int]] = []
        for hashes, rows in self._shards:
            revisions = Counter(hashes)
            if len(revisions) < len(rows):
                last = dict(zip(hashes, rows))
                best = heapq.nlargest(count, [*best, *((n, last[key]) for key, n in revisions.items() if n > 1)])
        return [row for _revisions, row in best]

    def _read(self, prefixes: list[str]) -> None:
        # This loop runs for millions of rows, hence the local names and the short cut for short keys.
        add_offset, add_size, add_live_size = self._offsets.append, self.sizes.append, self.live_sizes.append
        shards, row = self._shards, 0
        by_folder: dict[bytes, array[int]] = {}
        for revision, record, offset in self._database.rows(b"key"):
            size = len(record)
            if size > 2 and record[0] == 0x0A and size - 2 >= record[1] < 0x80:
                key = record[2 : 2 + record[1]]
            elif size:
                key = _checked_key(record, offset)
            else:
                # A restore that raises the revision leaves an empty row.
                continue
            folder = key.rpartition(b"/")[0]
            group_rows = by_folder.get(folder)
            if group_rows is None:
                if len(by_folder) >= _MAX_FOLDERS:
                    by_folder.clear()
                group_rows = by_folder[folder] = self._group_rows(group_of(folder, prefixes))
            group_rows.append(row)
            key_hash = hash(key)
            hashes, rows = shards[key_hash % _SHARDS]
            hashes.append(key_hash)
            rows.append(row)
            add_offset(offset)
            add_size(size)
            add_live_size(size if len(revision) == REVISION_SIZE else 0)
            row += 1

    def _group_rows(self, group: Group) -> array[int]:
        has_place = group in self.groups or len(self.groups) < _MAX_GROUPS
        return self.groups.setdefault(group if has_place else OTHER, array("I"))

    def _mark_history(self) -> None:
        for hashes, rows in self._shards:
            last = dict(zip(hashes, rows))
            if len(last) < len(rows):
                for row in set(rows).difference(last.values()):
                    self.live_sizes[row] = 0


def _checked_key(record: bytes, offset: int) -> bytes:
    try:
        return key_of(record)
    except ValueError:
        raise BadDatabaseError(f"is damaged: the record at byte {offset} holds no key") from None
