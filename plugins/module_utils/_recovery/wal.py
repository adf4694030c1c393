"""Read where a member's write-ahead log ends, and mark a copy of it as committed to that end."""

from __future__ import annotations

import collections
import contextlib
import functools
import glob
import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from .._copies.copy import Log, Position
from .._errors import RemedyError
from .._protobuf import encode, fields
from .._quantities import MIB
from .entries import Entries

_METADATA, _ENTRY, _STATE, _CRC, _SNAPSHOT = 1, 2, 3, 4, 5
_LENGTH = struct.Struct("<Q")
_SECTOR = 512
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


class _Record(NamedTuple):
    kind: int
    crc: int
    data: bytes
    previous_crc: int
    # Where it starts, after its length; and with its padding.
    offset: int
    frame: bytes


def segments(data_dir: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(data_dir), "member", "wal", "*.wal")))


def ids(data_dir: str) -> tuple[str, str]:
    """The cluster's and the member's, from the start of the last file."""
    for path in segments(data_dir)[-1:]:
        for record in _unchecked_records(path):
            if record.kind == _METADATA:
                numbers = _numbers(record.data, path)
                return f"{numbers.get(2, 0):x}", f"{numbers.get(1, 0):x}"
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
    record = encode(_STATE, _crc32c(data, previous_crc), data)
    padding = -len(record) % 8
    return _LENGTH.pack(len(record) | ((0x80 | padding) << 56 if padding else 0)) + record + bytes(padding)


def _scan(data_dir: str, applied: int | None) -> tuple[Wal, dict[int, int], _Record]:
    """The log, its last hard state, and its last record. Older files are read only as far as there is need."""
    entries, snapshots, last = Entries(), [], None
    state: dict[int, int] = {}
    paths = segments(data_dir)
    for path in reversed(paths):
        by_kind: dict[int, list[bytes]] = collections.defaultdict(list)
        record = None
        for record in _records(path, may_be_torn=last is None):
            by_kind[record.kind].append(record.data)
        if not by_kind[_METADATA]:
            raise _damaged(path)
        last = last or record
        state = state or _numbers(b"".join(by_kind[_STATE][-1:]), path)
        snapshots += [_numbers(data, path) for data in by_kind[_SNAPSHOT]]
        try:
            entries.prepend(by_kind[_ENTRY])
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
        is_whole = next((one.kind and not _is_torn(one) for one in _frames(file, end)), False)
        rest = b"" if is_whole else _without_trailing_zeros(file, end)
        found, resume = Position(), end + 1
        for sign in _FRAME_START.finditer(rest):
            start = end + sign.start() - 4
            if start >= resume and start % 8 == 0:
                for record in _frames(file, start):
                    found = max(found, _position_in(record), key=lambda position: position.entry)
                    resume = record.offset
    return found


def _without_trailing_zeros(file: BinaryIO, start: int) -> bytes:
    file.seek(start)
    blocks = [block if block.count(0) < len(block) else len(block) for block in iter(lambda: file.read(MIB), b"")]
    while blocks and isinstance(blocks[-1], int):
        blocks.pop()
    return b"".join(map(bytes, blocks))


def _position_in(record: _Record) -> Position:
    """An entry's own, or a hard state's commit index."""
    with contextlib.suppress(ValueError):
        numbers = fields(record.data)[0]
        if record.kind in (_ENTRY, _STATE):
            return Position(numbers.get(2, 0) if record.kind == _ENTRY else 0, numbers.get(3, 0))
    return Position()


def _records(path: str, may_be_torn: bool) -> Iterator[_Record]:
    tail: collections.deque[_Record] = collections.deque()
    for record in _unchecked_records(path):
        tail.append(record)
        while tail[0].offset + len(tail[0].frame) < record.offset - _CHECKED_TAIL:
            if not tail[0].kind:
                raise _damaged(path)
            yield tail.popleft()
    for record in tail:
        if record.kind == _CRC or (record.kind and record.crc == _crc32c(record.data, record.previous_crc)):
            yield record
        elif may_be_torn and _is_torn(record):
            return
        else:
            raise _damaged(path)


def _unchecked_records(path: str) -> Iterator[_Record]:
    with open(path, "rb") as file:
        yield from _frames(file, 0)


def _frames(file: BinaryIO, start: int) -> Iterator[_Record]:
    """One that cannot be parsed is the last, and has the kind 0. One that is cut short has an empty frame too."""
    crc, size = 0, os.fstat(file.fileno()).st_size
    file.seek(start)
    while word := int.from_bytes(file.read(_LENGTH.size), "little"):
        offset, length = file.tell(), word % 2**56
        padded = length + (word >> 56 & 7 if word >> 63 else 0)
        frame = file.read(padded) if offset + padded <= size else b""
        try:
            numbers, strings = fields(frame[:length])
            record = _Record(numbers[1], numbers.get(2, 0), strings.get(3, b""), crc, offset, frame)
        except (ValueError, LookupError):
            yield _Record(0, 0, b"", crc, offset, frame)
            return
        yield record
        crc = record.crc


def _is_torn(record: _Record) -> bool:
    """etcd's own rule: it is cut short, or one of its disk sectors was never written."""
    starts = range(-(record.offset % _SECTOR), len(record.frame), _SECTOR)
    return not record.frame or any(not any(record.frame[max(0, start) : start + _SECTOR]) for start in starts)


def _numbers(data: bytes, path: str) -> dict[int, int]:
    try:
        return fields(data)[0]
    except ValueError:
        raise _damaged(path) from None


def _damaged(path: str) -> RemedyError:
    return RemedyError(f"The log {path} is damaged.")


@functools.cache
def _crc_table() -> list[int]:
    table = list(range(256))
    for _bit in range(8):
        table = [value >> 1 ^ (0x82F63B78 if value & 1 else 0) for value in table]
    return table


def _crc32c(data: bytes, previous: int) -> int:
    table, value = _crc_table(), previous ^ 0xFFFFFFFF
    for byte in data:
        value = table[(value ^ byte) & 0xFF] ^ value >> 8
    return value ^ 0xFFFFFFFF
