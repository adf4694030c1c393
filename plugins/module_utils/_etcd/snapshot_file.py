"""Read a snapshot file: a bbolt database followed by its SHA-256."""

from __future__ import annotations

import hashlib
import os
import struct
from typing import Any, BinaryIO

from .._errors import RemedyError
from .client import SNAPSHOT_CHECKSUM_SIZE

_CHUNK = 2**20
_PAGE_HEADER = 16
_ELEMENT = 16
_LEAF = 2


def inspect(path: str) -> dict[str, Any]:
    """Check the checksum in constant memory, and return path, size, sha256 and revision."""
    size = os.path.getsize(path)
    content = size - SNAPSHOT_CHECKSUM_SIZE
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for offset in range(0, content, _CHUNK):
            digest.update(file.read(min(_CHUNK, content - offset)))
        trailer = file.read()
        if content <= 0 or trailer != digest.digest():
            raise RemedyError("The snapshot does not match its checksum, so it was not kept. Take it again.")
        digest.update(trailer)
        return {"path": path, "size": size, "sha256": digest.hexdigest(), "revision": _revision(file)}


def _revision(file: BinaryIO) -> int:
    """What a restore starts from: the newest key, or the last compaction if that took the newest keys."""
    file.seek(_PAGE_HEADER)
    # etcd writes a snapshot with the newest transaction in the first meta page.
    page_size, root = struct.unpack("=8xI4xQ", file.read(24))

    def last_leaf(page_id: int) -> bytes:
        while True:
            file.seek(page_id * page_size)
            page = file.read(page_size)
            flags, count, overflow = struct.unpack_from("=8xHHI", page)
            if flags & _LEAF:
                return page + file.read(overflow * page_size)
            (page_id,) = struct.unpack_from("=8xQ", page, _PAGE_HEADER + (count - 1) * _ELEMENT)

    def last_entries(bucket: bytes) -> dict[bytes, bytes]:
        (page_id,) = struct.unpack_from("=Q", bucket)
        return _entries(last_leaf(page_id) if page_id else bucket[16:])

    buckets = _entries(last_leaf(root))
    compacted = last_entries(buckets[b"meta"]).get(b"finishedCompactRev", b"")
    return max(1, *(int.from_bytes(key[:8], "big") for key in [compacted, *last_entries(buckets[b"key"])]))


def _entries(leaf: bytes) -> dict[bytes, bytes]:
    entries = {}
    for index in range(struct.unpack_from("=10xH", leaf)[0]):
        element = _PAGE_HEADER + index * _ELEMENT
        distance, key_size, value_size = struct.unpack_from("=4xIII", leaf, element)
        key_end = element + distance + key_size
        entries[leaf[element + distance : key_end]] = leaf[key_end : key_end + value_size]
    return entries
