"""The committed entries of a running member's log, from its oldest file on. Each is checked against its CRC."""

from __future__ import annotations

import collections
import contextlib
import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from .._errors import RemedyError
from .._etcd.crc32c import crc32c
from .._etcd.wal_file import CRC, ENTRY, METADATA, SNAPSHOT, STATE, Record, files_in, frames, ids_in, is_torn
from .._protobuf import fields, first
from .._quantities import MIB

_CHECKED_AT_ONCE = 4 * MIB
_NORMAL = 0
_RECORD_DATA, _ENTRY_DATA = 3, 4
# A place is a file's number and an offset in it.
_FILE_SHIFT = 40


class BadLogError(RemedyError):
    """It is damaged, or is not this member's."""


class Entry(NamedTuple):
    number: int
    term: int
    # Empty for a change of members, and for a new leader's first entry.
    request: bytes
    # For `Log.request_at`.
    place: int
    size: int


class Log:
    """etcd's purge only unlinks, so a file that is open stays readable."""

    def __init__(self, folder: str, cluster_id: str, member_id: str) -> None:
        self._folder, self._ids = folder, (cluster_id, member_id)
        self._files: dict[str, BinaryIO] = {}
        # The entry up to which the newest snapshot that has been read so far stands for the log.
        self.snapshot = 0
        self.hold()

    def hold(self) -> None:
        """Opens the files that have appeared since."""
        for path in files_in(self._folder):
            if path not in self._files:
                with contextlib.suppress(FileNotFoundError):
                    self._files[path] = open(path, "rb")  # noqa: SIM115

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def request_at(self, place: int, size: int) -> bytes:
        file = list(self._files.values())[place >> _FILE_SHIFT]
        return first(os.pread(file.fileno(), size, place % 2**_FILE_SHIFT), _RECORD_DATA, _ENTRY_DATA)

    def entries(self, applied: int = 0) -> Iterator[Entry]:
        """The commit index on disk lags, so what the member has `applied` counts too."""
        waiting: collections.deque[Entry] = collections.deque()
        given = 0
        for path, start, record in self._records():
            try:
                numbers, strings = fields(record.data)
            except ValueError:
                raise _damaged(path, record) from None
            if record.kind == ENTRY and (number := numbers.get(3, 0)) > given:
                # A new leader replaces entries that were never committed.
                while waiting and waiting[-1].number >= number:
                    waiting.pop()
                request = strings.get(_ENTRY_DATA, b"") if numbers.get(1, _NORMAL) == _NORMAL else b""
                waiting.append(Entry(number, numbers.get(2, 0), request, start + record.offset, len(record.frame)))
            elif record.kind == STATE:
                while waiting and waiting[0].number <= numbers.get(3, 0):
                    given = waiting[0].number
                    yield waiting.popleft()
            elif record.kind == SNAPSHOT:
                self.snapshot, end = numbers.get(1, 0), (numbers.get(1, 0), numbers.get(2, 0))
                # So does a snapshot from the leader.
                if self.snapshot > given and all(entry[:2] != end for entry in waiting):
                    waiting.clear()
        yield from (entry for entry in waiting if entry.number <= applied)

    def _records(self) -> Iterator[tuple[str, int, Record]]:
        """With their file, and the place where that starts."""
        if not self._files:
            raise BadLogError(f"{self._folder} holds no log.")
        crc = None
        for number, (path, file) in enumerate(self._files.items()):
            records = frames(file)
            opening, metadata = (next(records, Record(0, 0, b"", 0, 0, b"")) for _record in range(2))
            if (opening.kind, metadata.kind) != (CRC, METADATA):
                raise BadLogError(f"{path} is not a file of etcd's log, or its start is damaged.")
            if metadata.crc != crc32c(metadata.data, opening.crc):
                raise _damaged(path, metadata)
            self._require_ours(path, metadata)
            if crc not in (None, opening.crc):
                raise BadLogError(f"{path} does not follow from the log file before it, which is damaged or missing.")
            crc = metadata.crc
            for record in _checked(records, path, may_be_torn=number == len(self._files) - 1):
                crc = record.crc
                yield path, number << _FILE_SHIFT, record

    def _require_ours(self, path: str, metadata: Record) -> None:
        try:
            cluster, member = ids_in(metadata.data)
        except ValueError:
            raise _damaged(path, metadata) from None
        if (cluster, member) != self._ids:
            raise BadLogError(
                f"{path} is a foreign log: it is from the member {member} of the cluster {cluster}, and this is the "
                f"member {self._ids[1]} of {self._ids[0]}."
            )


def _checked(records: Iterator[Record], path: str, may_be_torn: bool) -> Iterator[Record]:
    batch: list[Record] = []
    for record in records:
        if batch and record.kind and record.offset - batch[0].offset > _CHECKED_AT_ONCE:
            yield from _whole(batch, path)
            batch = []
        batch.append(record)
    # The member may be writing its last record just now.
    if batch and may_be_torn and not _is_whole(batch[-1:]) and is_torn(batch[-1]):
        batch.pop()
    yield from _whole(batch, path)


def _whole(batch: list[Record], path: str) -> list[Record]:
    if batch and not _is_whole(batch):
        raise _damaged(path, next(record for record in batch if not _is_whole([record])))
    return batch


def _is_whole(batch: list[Record]) -> bool:
    are_known = all(record.kind in (ENTRY, STATE, SNAPSHOT) for record in batch)
    return are_known and crc32c(b"".join([record.data for record in batch]), batch[0].previous_crc) == batch[-1].crc


def _damaged(path: str, record: Record) -> BadLogError:
    return BadLogError(f"The log {path} is damaged at byte {record.offset}.")
