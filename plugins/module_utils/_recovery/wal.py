"""Read where a member's write-ahead log ends, and mark a copy of it as committed to that end."""

from __future__ import annotations

import collections
import contextlib
import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from .._copies.copy import Log, Position
from .._errors import RemedyError
from .._etcd.crc32c import crc32c
from .._etcd.wal_file import CRC, ENTRY, METADATA, SNAPSHOT, STATE, Record, files_in, frames, ids_in, is_torn
from .._protobuf import encode, fields
from .._quantities import MIB
from .entries import Entries

_LENGTH = struct.Struct("<Q")
# A torn write is at the end, and a CRC in Python is slow. etcd checks the whole log when it replays it.
_CHECKED_TAIL = 2 * MIB
# The upper bytes of a frame's length, and the start of an entry or a hard state.
_FRAME_START = re.compile(rb"\x00\x00\x00[\x00\x81-\x87]\x08[\x02\x03]\x10")


@dataclass(frozen=True)
class Wal:
    cluster_id: str
    member_id: str
    log: Log
    # The newest write after the entry that the database has applied.
    pending: Position | None
    # The last entry that can be found behind a stretch of zeros. `log` ends before that stretch, as for etcd.
    beyond_hole: Position | None


def segments(data_dir: str) -> list[str]:
    return files_in(os.path.join(data_dir, "member", "wal"))


def ids(data_dir: str) -> tuple[str, str]:
    """The cluster's and the member's, from the start of the last file."""
    for path in segments(data_dir)[-1:]:
        for record in _unchecked_records(path):
            if record.kind == METADATA:
                with contextlib.suppress(ValueError):
                    return ids_in(record.data)
                raise _damaged(path)
    raise _damaged(os.path.join(data_dir, "member", "wal"))


def read(data_dir: str, applied: int | None = None) -> Wal:
    return _scan(data_dir, applied)[0]


def commit_all(data_dir: str) -> Log:
    """The commit index on disk lags, and --force-new-cluster drops what lies past it: acknowledged writes too."""
    found, state, last = _scan(data_dir, None)
    end = found.log.end
    with open(segments(data_dir)[-1], "r+b") as file:
        file.truncate(file.seek(last.offset + len(last.frame)))
        file.write(state_frame(last.crc, max(state.get(1, 0), end.term), state.get(2, 0), end.entry))
    return found.log


def state_frame(previous_crc: int, term: int, vote: int, commit: int) -> bytes:
    data = encode(term, vote, commit)
    record = encode(STATE, crc32c(data, previous_crc), data)
    padding = -len(record) % 8
    return _LENGTH.pack(len(record) | ((0x80 | padding) << 56 if padding else 0)) + record + bytes(padding)


def _scan(data_dir: str, applied: int | None) -> tuple[Wal, dict[int, int], Record]:
    """The log, its last hard state, and its last record. Older files are read only as far as there is need."""
    entries, snapshots, last = Entries(), [], None
    state: dict[int, int] = {}
    paths = segments(data_dir)
    for path in reversed(paths):
        by_kind: dict[int, list[bytes]] = collections.defaultdict(list)
        record = None
        for record in _records(path, may_be_torn=last is None):
            by_kind[record.kind].append(record.data)
        if not by_kind[METADATA]:
            raise _damaged(path)
        last = last or record
        state = state or _numbers(b"".join(by_kind[STATE][-1:]), path)
        snapshots += [_numbers(data, path) for data in by_kind[SNAPSHOT]]
        try:
            entries.prepend(by_kind[ENTRY])
        except ValueError:
            raise _damaged(path) from None
        if entries.first and (applied is None or entries.first <= applied + 1 or entries.newest_write(applied)):
            break
    commit = state.get(3, 0)
    log = entries.as_log(commit)
    # A snapshot from the leader replaces the log, but only once it is committed.
    for snapshot in snapshots:
        if log.end.entry < snapshot.get(1, 0) <= commit:
            end = Position(snapshot.get(2, 0), snapshot[1])
            log = Log(end, commit, (end,))
    if last is None or commit > log.end.entry:
        raise _damaged(os.path.join(data_dir, "member", "wal"))
    beyond = _last_entry_after(paths[-1], last.offset + len(last.frame))
    pending = None if applied is None else entries.newest_write(applied)
    return Wal(*ids(data_dir), log, pending, None if log.end.reaches(beyond) else beyond), state, last


def _last_entry_after(path: str, end: int) -> Position:
    """A file ends in zeros. Whole records after zeros or a torn record show that these are a hole."""
    with open(path, "rb") as file:
        file.seek(end)
        # The next record is the torn one, or one that a running member has added since.
        is_whole = next((one.kind and not is_torn(one) for one in frames(file, end)), False)
        rest = b"" if is_whole else _without_trailing_zeros(file, end)
        found, resume = Position(), end + 1
        for sign in _FRAME_START.finditer(rest):
            start = end + sign.start() - 4
            if start >= resume and start % 8 == 0:
                for record in frames(file, start):
                    found = max(found, _position_in(record), key=lambda position: position.entry)
                    resume = record.offset
    return found


def _without_trailing_zeros(file: BinaryIO, start: int) -> bytes:
    file.seek(start)
    blocks = [block if block.count(0) < len(block) else len(block) for block in iter(lambda: file.read(MIB), b"")]
    while blocks and isinstance(blocks[-1], int):
        blocks.pop()
    return b"".join(map(bytes, blocks))


def _position_in(record: Record) -> Position:
    """An entry's own, or a hard state's commit index."""
    with contextlib.suppress(ValueError):
        numbers = fields(record.data)[0]
        if record.kind in (ENTRY, STATE):
            return Position(numbers.get(2, 0) if record.kind == ENTRY else 0, numbers.get(3, 0))
    return Position()


def _records(path: str, may_be_torn: bool) -> Iterator[Record]:
    tail: collections.deque[Record] = collections.deque()
    for record in _unchecked_records(path):
        tail.append(record)
        while tail[0].offset + len(tail[0].frame) < record.offset - _CHECKED_TAIL:
            if not tail[0].kind:
                raise _damaged(path)
            yield tail.popleft()
    for record in tail:
        if record.kind == CRC or (record.kind and record.crc == crc32c(record.data, record.previous_crc)):
            yield record
        elif may_be_torn and is_torn(record):
            return
        else:
            raise _damaged(path)


def _unchecked_records(path: str) -> Iterator[Record]:
    with open(path, "rb") as file:
        yield from frames(file)


def _numbers(data: bytes, path: str) -> dict[int, int]:
    try:
        return fields(data)[0]
    except ValueError:
        raise _damaged(path) from None


def _damaged(path: str) -> RemedyError:
    return RemedyError(f"The log {path} is damaged.")
