"""The records of one file of etcd's write-ahead log."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from .._protobuf import fields

METADATA, ENTRY, STATE, CRC, SNAPSHOT = 1, 2, 3, 4, 5
LENGTH_SIZE = 8
_SECTOR = 512


class Record(NamedTuple):
    kind: int
    # Of the data of all records so far, in earlier files too.
    crc: int
    data: bytes
    previous_crc: int
    # Where it starts, after its length; and with its padding.
    offset: int
    frame: bytes


def files_in(folder: str) -> list[str]:
    """The oldest first."""
    return sorted(glob.glob(os.path.join(glob.escape(folder), "*.wal")))


def frames(file: BinaryIO, start: int = 0) -> Iterator[Record]:
    """One that cannot be parsed is the last, and has the kind 0. One that is cut short has an empty frame too."""
    crc, size, offset = 0, os.fstat(file.fileno()).st_size, file.seek(start)
    while word := int.from_bytes(file.read(LENGTH_SIZE), "little"):
        offset, length = offset + LENGTH_SIZE, word % 2**56
        padded = length + (word >> 56 & 7 if word >> 63 else 0)
        frame = file.read(padded) if offset + padded <= size else b""
        try:
            numbers, strings = fields(frame[:length])
            record = Record(numbers[1], numbers.get(2, 0), strings.get(3, b""), crc, offset, frame)
        except (ValueError, LookupError):
            yield Record(0, 0, b"", crc, offset, frame)
            return
        yield record
        crc, offset = record.crc, offset + padded


def is_torn(record: Record) -> bool:
    """etcd's own rule: it is cut short, or one of its disk sectors was never written."""
    starts = range(-(record.offset % _SECTOR), len(record.frame), _SECTOR)
    return not record.frame or any(not any(record.frame[max(0, start) : start + _SECTOR]) for start in starts)


def ids_in(metadata: bytes) -> tuple[str, str]:
    """The cluster's and the member's. Raises ValueError."""
    numbers = fields(metadata)[0]
    return f"{numbers.get(2, 0):x}", f"{numbers.get(1, 0):x}"
