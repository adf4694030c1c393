"""Where backups are kept. Nothing else touches that place."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import BinaryIO, Protocol

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.snapshots import require_room
from ...module_utils._files import sync
from ...module_utils._quantities import MIB

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class StoredFile:
    name: str
    # Of the file as it is stored, so that it can be checked without a key.
    size: int
    sha256: str

    @classmethod
    def of(cls, name: str, stream: BinaryIO) -> StoredFile:
        digest, size = hashlib.sha256(), 0
        while chunk := stream.read(MIB):
            digest.update(chunk)
            size += len(chunk)
        return cls(name, size, digest.hexdigest())


class BackupStore(Protocol):
    """A backup's path is `place`/NAME, and a file's is `place`/NAME/FILE. What cannot be done raises OSError."""

    place: str

    def exists(self) -> bool: ...

    def paths(self) -> list[str]:
        """Of all that may be a backup, by name. Unfinished ones are left out."""

    def size_of(self, path: str) -> int | None:
        """None if there is no such file."""

    def open(self, path: str) -> BinaryIO: ...

    def local_path(self, path: str) -> str:
        """That file on the controller, to read at random or to send to a host."""

    def check(self, size: int | None = None) -> None:
        """Refuse a place that can take no backup, or none of this size."""

    def turn(self, key: str, waiting: Callable[[str], None]) -> AbstractContextManager[None]:
        """Runs with one key take turns, and drop what is unfinished. The methods below need a turn."""

    def add(self, path: str, write: Callable[[BinaryIO], None]) -> StoredFile:
        """A file of a new backup, which stays out of sight until `publish`."""

    def adding(self, path: str) -> AbstractContextManager[str]:
        """Like `add`, for a writer that needs a path on the controller."""

    def publish(self, path: str, manifest: bytes) -> None: ...

    def remove(self, path: str) -> None:
        """A kill leaves the backup whole, or out of sight."""


def store_at(place: str) -> BackupStore:
    """`place` is as the user gave it."""
    return Folder(place)


class Folder:
    # The lock of the turn, and the new backup. Readers pass over names that start with a dot.
    _partial: str

    def __init__(self, place: str) -> None:
        self.place = os.path.abspath(os.path.expanduser(place))

    def exists(self) -> bool:
        return os.path.isdir(self.place)

    def paths(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError):
            names = sorted(name for name in os.listdir(self.place) if not name.startswith("."))
            return list(filter(os.path.isdir, (os.path.join(self.place, name) for name in names)))
        return []

    def size_of(self, path: str) -> int | None:
        return os.path.getsize(path) if os.path.isfile(path) else None

    def open(self, path: str) -> BinaryIO:
        return open(path, "rb")

    def local_path(self, path: str) -> str:
        return path

    def check(self, size: int | None = None) -> None:
        if os.path.exists(self.place) and not self.exists():
            raise RemedyError(f"dest: {self.place} is a file. Give a folder.")
        if size is not None:
            require_room(self.place, size)

    @contextlib.contextmanager
    def turn(self, key: str, waiting: Callable[[str], None]) -> Iterator[None]:
        self._partial = os.path.join(self.place, f".partial-{key}")
        descriptor = self._lock(waiting)
        try:
            shutil.rmtree(self._draft, ignore_errors=True)
            os.mkdir(self._draft, 0o700)
            yield
        finally:
            shutil.rmtree(self._partial, ignore_errors=True)
            os.close(descriptor)

    def add(self, path: str, write: Callable[[BinaryIO], None]) -> StoredFile:
        with self.adding(path) as local, open(local, "w+b") as file:
            write(file)
            file.seek(0)
            return StoredFile.of(os.path.basename(path), file)

    @contextlib.contextmanager
    def adding(self, path: str) -> Iterator[str]:
        yield (local := os.path.join(self._draft, os.path.basename(path)))
        os.chmod(local, 0o600)
        sync(local)

    def publish(self, path: str, manifest: bytes) -> None:
        with self.adding(MANIFEST) as local, open(local, "wb") as file:
            file.write(manifest)
        sync(self._draft)
        os.rename(self._draft, path)
        sync(self.place)

    def remove(self, path: str) -> None:
        doomed = os.path.join(self._partial, os.path.basename(path))
        os.rename(path, doomed)
        shutil.rmtree(doomed)

    @property
    def _draft(self) -> str:
        return os.path.join(self._partial, "backup")

    def _lock(self, waiting: Callable[[str], None]) -> int:
        os.makedirs(self.place, 0o700, exist_ok=True)
        while True:
            # The run that we wait for removes the folder at its end.
            with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as closing:
                os.makedirs(self._partial, 0o700, exist_ok=True)
                descriptor = os.open(self._partial, os.O_RDONLY)
                closing.callback(os.close, descriptor)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    waiting(f"another backup of this cluster is being written to {self.place}")
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                if os.path.samestat(os.fstat(descriptor), os.stat(self._partial)):
                    closing.pop_all()
                    return descriptor
