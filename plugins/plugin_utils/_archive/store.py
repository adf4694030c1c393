"""What a place that keeps backups must do. Nothing else touches that place."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, Protocol

from .._base import streams
from .._base.report import Report

MANIFEST = "manifest.json"
Write = Callable[[BinaryIO], object]


@dataclass(frozen=True)
class StoredFile:
    name: str
    # Of the file as it is stored, so that it can be checked without a key.
    size: int
    sha256: str

    @classmethod
    def of(cls, name: str, stream: BinaryIO) -> StoredFile:
        return cls.written(name, lambda target: target.writelines(streams.pieces_of(stream)))

    @classmethod
    def written(cls, name: str, write: Write, *takers: Callable[[bytes], object]) -> StoredFile:
        digest = hashlib.sha256()
        write(target := streams.writer(digest.update, *takers))
        return cls(name, target.tell(), digest.hexdigest())


class FileStatus(NamedTuple):
    size: int
    modified_at: float


class BackupStore(Protocol):
    """A backup's path is `place`/NAME, and a file's is `place`/NAME/FILE.

    A fault of one file raises OSError. A place that cannot be asked raises RemedyError, which says nothing about
    the backups in it.
    """

    place: str
    # Its paths are files on the controller, which can be read at random.
    is_local: bool

    def exists(self) -> bool: ...

    def paths(self) -> list[str]:
        """Of all that may be a backup, by name. Unfinished ones are left out."""

    def status_of(self, path: str) -> FileStatus | None:
        """None if there is no such file."""

    def open(self, path: str) -> BinaryIO: ...

    def check(self, size: int | None = None) -> None:
        """Refuse a place that can take no backup, or none of this size."""

    def why_kept(self, path: str) -> str:
        """What forbids removing that backup, if anything does."""

    def turn(self, key: str, report: Report) -> AbstractContextManager[None]:
        """Drops what killed runs have left, and what this one leaves unfinished. The methods below need a turn."""

    def add(self, path: str, write: Write) -> StoredFile:
        """A file of a new backup, which stays out of sight until `publish`."""

    def publish(self, path: str, manifest: bytes) -> None: ...

    def remove(self, path: str) -> None:
        """A kill leaves the backup whole, or out of sight."""
