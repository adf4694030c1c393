"""Read a snapshot file: a bbolt database followed by its SHA-256."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from .._errors import RemedyError
from .bbolt import BadDatabaseError, Database
from .client import SNAPSHOT_CHECKSUM_SIZE

_CHUNK = 2**22
_MISMATCH = "The snapshot does not match its checksum, so it was not kept. Take it again."


def inspect(path: str, verify: bool = True) -> dict[str, Any]:
    """Check the checksum in constant memory, and return path, size, sha256 and revision."""
    with open(path, "rb") as file:
        sha256 = verified_sha256(file) if verify else None
        if verify and sha256 is None:
            raise RemedyError(_MISMATCH)
        try:
            database = Database(file)
            return {"path": path, "size": database.file_size, "sha256": sha256, "revision": revision_of(database)}
        except BadDatabaseError as error:
            raise RemedyError(f"The snapshot {error}. Take it again, from another member.") from None


def verified_sha256(file: BinaryIO) -> str | None:
    """The whole file's SHA-256, or None if the file does not end with the checksum of what comes before."""
    content = os.fstat(file.fileno()).st_size - SNAPSHOT_CHECKSUM_SIZE
    digest = hashlib.sha256()
    file.seek(0)
    for offset in range(0, content, _CHUNK):
        digest.update(file.read(min(_CHUNK, content - offset)))
    trailer = file.read(SNAPSHOT_CHECKSUM_SIZE)
    if content <= 0 or trailer != digest.digest():
        return None
    digest.update(trailer)
    return digest.hexdigest()


def verified(pieces: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Passes on a snapshot of that size, and raises at its end unless it was whole."""
    digest, trailer, content = hashlib.sha256(), b"", max(0, size - SNAPSHOT_CHECKSUM_SIZE)
    for piece in pieces:
        digest.update(piece[:content])
        trailer, content = trailer + piece[content:], max(0, content - len(piece))
        yield piece
    if trailer != digest.digest():
        raise RemedyError(_MISMATCH)


def revision_of(database: Database) -> int:
    """What a restore starts from: the newest key, or the last compaction if that took the newest keys."""
    compacted = database.get(b"meta", b"finishedCompactRev") or b""
    newest = next((key for key, _value, _offset in database.rows(b"key", backwards=True)), b"")
    return max(1, *(int.from_bytes(key[:8], "big") for key in (compacted, newest)))
