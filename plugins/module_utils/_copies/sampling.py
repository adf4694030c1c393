"""Take the witness of a database: its oldest and newest rows, and the keys that have lived longest."""

from __future__ import annotations

import heapq
import itertools
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .._etcd.bbolt import Database
from .._protobuf import fields
from .witness import Witness, Write, key_digest, value_digest

_OLDEST, _NEWEST, _LONGEST_LIVED = 48, 32, 16
_ROW_KEY = struct.Struct(">QxQ")
_ENCRYPTED = b"k8s:enc:"


class _Row(NamedTuple):
    revision: int
    place: int
    key: bytes
    created: int
    version: int
    # The value stays in the file until the row is chosen.
    offset: int
    size: int
    encryption_key: str


@dataclass(frozen=True)
class Sample:
    witness: Witness
    # By digest. They never leave the host.
    key_names: dict[str, bytes]
    # These two need every row to be read.
    keys: int | None
    encryption_keys: list[str]


def take_sample(database: Database, revision: int, every_row: bool) -> Sample:
    oldest = list(itertools.islice(_rows(database), _OLDEST + 1))
    has_more = len(oldest) > _OLDEST
    # The last revision may have further rows.
    complete_until = oldest.pop().revision - 1 if has_more else revision
    every_row = every_row or not has_more

    seen: set[int] = set()
    chosen, current, encryption_keys = set(oldest), set(), set()
    longest_lived: list[tuple[int, _Row]] = []
    keys = 0
    for number, row in enumerate(itertools.islice(_rows(database, backwards=True), None if every_row else _NEWEST)):
        if number < _NEWEST:
            chosen.add(row)
        if row.created and hash(row.key) not in seen:
            keys += 1
            encryption_keys.add(row.encryption_key)
            if row in chosen:
                current.add(row)
            push = heapq.heappush if len(longest_lived) < _LONGEST_LIVED else heapq.heappushpop
            push(longest_lived, (-row.created, row))
        seen.add(hash(row.key))
    current.update(row for _age, row in longest_lived)

    writes = (_write(database, row, revision if row in current else row.revision) for row in sorted(chosen | current))
    compactions = (database.get(b"meta", name) or b"" for name in (b"scheduledCompactRev", b"finishedCompactRev"))
    return Sample(
        Witness(tuple(writes), max(int.from_bytes(mark[:8], "big") for mark in compactions), complete_until),
        {key_digest(row.key): row.key for row in chosen | current},
        keys if every_row else None,
        sorted(encryption_keys - {""}) if every_row else [],
    )


def _rows(database: Database, backwards: bool = False) -> Iterator[_Row]:
    for position, record, offset in database.rows(b"key", backwards):
        if len(position) < _ROW_KEY.size:
            raise ValueError("a row has no revision")
        numbers, strings = fields(record)
        # A restore's bump leaves a row without a key.
        if key := strings.get(1):
            revision, place = _ROW_KEY.unpack_from(position)
            encryption_key = _encryption_key(strings.get(5, b""))
            yield _Row(revision, place, key, numbers.get(2, 0), numbers.get(4, 0), offset, len(record), encryption_key)


def _encryption_key(value: bytes) -> str:
    """The value begins with k8s:enc:PROVIDER:VERSION:NAME: if Kubernetes has encrypted it."""
    parts = value[len(_ENCRYPTED) : 300].split(b":", 3) if value.startswith(_ENCRYPTED) else []
    return b":".join(parts[0:3:2]).decode(errors="replace") if len(parts) == 4 else ""


def _write(database: Database, row: _Row, until: int) -> Write:
    value = fields(database.read(row.offset, row.size))[1].get(5, b"")
    return Write(row.revision, row.place, key_digest(row.key), row.created, row.version, value_digest(value), until)
