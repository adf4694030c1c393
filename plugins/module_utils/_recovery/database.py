"""What a restore reads from, and changes in, a snapshot or a member's `member/snap/db`."""

from __future__ import annotations

import contextlib
import json
import os
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, BinaryIO

from .._copies.copy import Branch, Position, branch_from_json
from .._errors import RemedyError
from .._etcd.bbolt import _LEAF, _PAGE, BadDatabaseError, Database, _fnv1a
from .._etcd.snapshot_file import revision_of
from .._protobuf import fields

_LEAF_ELEMENT = struct.Struct("=IIII")  # whether it is a bucket, distance to the key, key size, value size
_INLINE_BUCKET = bytes(16)
# magic, version, page size, flags, root page, sequence, freelist page, page count, transaction
_META = struct.Struct("=IIIIQQQQQ")
# bbolt then finds the free pages by itself, as etcd has it do anyway.
_NO_FREELIST = 2**64 - 1
_ALARMS = {1: "NOSPACE", 2: "CORRUPT"}
# etcd never looks into it, and carries it along in every snapshot and defrag.
_OUR_BUCKET, _BRANCHES, _BRANCHES_FORMAT = b"remedy.etcd", b"restores", 1
_BRANCHES_KEPT = 8


class OverwrittenError(RemedyError):
    """The member wrote to its database while that was read."""


def database_of(data_dir: str) -> str:
    return os.path.join(data_dir, "member", "snap", "db")


class EtcdDatabase(Database):
    def bucket(self, name: bytes) -> dict[bytes, bytes]:
        """For small buckets. etcd makes some only when it first needs them."""
        return {key: value for key, value, _offset in self.rows(name)} if name in self._buckets else {}

    def last_row_revision(self) -> int:
        """What etcdutl adds its bump to."""
        return int.from_bytes(next(self.rows(b"key", backwards=True), (b"",))[0][:8], "big")

    def revision(self) -> int:
        return revision_of(self)

    def applied(self) -> Position:
        """The last raft entry that the database has. Before etcd 3.5 its term is not stored."""
        meta = self.bucket(b"meta")
        return Position(*(int.from_bytes(meta.get(name, b""), "big") for name in (b"term", b"consistent_index")))

    def alarms(self) -> list[str]:
        return sorted({_ALARMS.get(fields(alarm)[0].get(2, 0), "other") for alarm in self.bucket(b"alarm")})

    def members(self) -> list[dict[str, Any]]:
        listed = [json.loads(member) for member in self.bucket(b"members").values()]
        # etcd 3.5.1 to 3.5.19 leave a promoted member marked as a learner. Raft's own list of voters is right.
        voters = json.loads(self.bucket(b"meta").get(b"confState", b"{}")).get("voters", [])
        # The restore tool of etcd 3.4 leaves the old cluster's members beside the new ones, at the same addresses.
        by_address = {
            tuple(one.get("peerURLs") or []): one for one in sorted(listed, key=lambda one: one["id"] in voters)
        }
        return [
            {
                "id": f"{member['id']:x}",
                "name": member.get("name", ""),
                "peer_urls": list(urls),
                "client_urls": member.get("clientURLs") or [],
                "is_learner": member.get("isLearner", False) and member["id"] not in voters,
            }
            for urls, member in by_address.items()
        ]

    def branches(self) -> tuple[Branch, ...]:
        """The restores that led to this data, oldest first. A record of a newer format counts as none."""
        record = json.loads(self.bucket(_OUR_BUCKET).get(_BRANCHES, b"{}"))
        return tuple(map(branch_from_json, record["restores"])) if record.get("format") == _BRANCHES_FORMAT else ()

    def replace_buckets(self, contents: Mapping[bytes, Mapping[bytes, bytes]]) -> None:
        """Write a new root page at the end, and point both meta pages at it. For a copy, and once."""
        buckets = {name: value for name, (value, _offset) in self._buckets.items()}
        buckets.update({name: _INLINE_BUCKET + _leaf(rows, of_buckets=False) for name, rows in contents.items()})
        root = bytearray(_leaf(buckets, of_buckets=True))
        page, pages = self._page_count, -(-len(root) // self._page_size)
        _PAGE.pack_into(root, 0, page, _LEAF, len(buckets), pages - 1)
        os.pwrite(self._descriptor, root.ljust(pages * self._page_size, b"\0"), self.size)
        unchanged = _META.unpack(self.read(_PAGE.size, _META.size))[:4]
        meta = _META.pack(*unchanged, page, 0, _NO_FREELIST, page + pages, self._newest_meta().transaction + 1)
        for offset in (0, self._page_size):
            os.pwrite(self._descriptor, meta + struct.pack("=Q", _fnv1a(meta)), offset + _PAGE.size)


def bucket_of_branches(branches: Sequence[Branch]) -> dict[bytes, dict[bytes, bytes]]:
    """For `replace_buckets`."""
    record = {"format": _BRANCHES_FORMAT, "restores": [asdict(branch) for branch in branches[-_BRANCHES_KEPT:]]}
    return {_OUR_BUCKET: {_BRANCHES: json.dumps(record, separators=(",", ":")).encode()}}


@contextlib.contextmanager
def opened(path: str, writable: bool = False) -> Iterator[EtcdDatabase]:
    with open(path, "r+b" if writable else "rb") as file, parsed(file, path) as database:
        yield database


@contextlib.contextmanager
def parsed(file: BinaryIO, path: str) -> Iterator[EtcdDatabase]:
    """`path` names the file in errors."""
    database = None
    try:
        yield (database := EtcdDatabase(file))
    except (BadDatabaseError, ValueError, LookupError) as error:
        cause = error if isinstance(error, BadDatabaseError) else "is damaged: one of its records cannot be read"
        kind = OverwrittenError if database and database.may_be_overwritten() else RemedyError
        raise kind(f"{path} {cause}.") from None


def _leaf(rows: Mapping[bytes, bytes], of_buckets: bool) -> bytes:
    elements, data = b"", b""
    for position, (key, value) in enumerate(sorted(rows.items())):
        distance = (len(rows) - position) * _LEAF_ELEMENT.size + len(data)
        elements += _LEAF_ELEMENT.pack(of_buckets, distance, len(key), len(value))
        data += key + value
    return _PAGE.pack(0, _LEAF, len(rows), 0) + elements + data
