"""Backups in a folder on the controller. Runs for one cluster take turns."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from typing import BinaryIO

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.snapshots import require_room
from ...module_utils._files import sync
from .._base.report import Report
from .store import MANIFEST, FileStatus, StoredFile, Write


class Folder:
    is_local = True
    # The lock of the turn, and the new backup. Readers pass over names that start with a dot.
    _partial: str

    def __init__(self, place: str) -> None:
        self.place = place

    def exists(self) -> bool:
        return os.path.isdir(self.place)

    def paths(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError):
            names = sorted(name for name in os.listdir(self.place) if not name.startswith("."))
            return list(filter(os.path.isdir, (os.path.join(self.place, name) for name in names)))
        return []

    def status_of(self, path: str) -> FileStatus | None:
        return FileStatus(os.path.getsize(path), os.path.getmtime(path)) if os.path.isfile(path) else None

    def open(self, path: str) -> BinaryIO:
        return open(path, "rb")

    def check(self, size: int | None = None) -> None:
        if os.path.exists(self.place) and not self.exists():
            raise RemedyError(f"dest: {self.place} is a file. Give a folder.")
        if size is not None:
            require_room(self.place, size)

    def why_kept(self, path: str) -> str:
        return ""

    @contextlib.contextmanager
    def turn(self, key: str, report: Report) -> Iterator[None]:
        self._partial = os.path.join(self.place, f".partial-{key}")
        descriptor = self._lock(report.waiting)
        try:
            shutil.rmtree(self._draft, ignore_errors=True)
            os.mkdir(self._draft, 0o700)
            yield
        finally:
            shutil.rmtree(self._partial, ignore_errors=True)
            os.close(descriptor)

    def add(self, path: str, write: Write) -> StoredFile:
        name = os.path.basename(path)
        with open(local := os.path.join(self._draft, name), "wb") as file:
            os.chmod(local, 0o600)
            stored = StoredFile.written(name, write, file.write)
        sync(local)
        return stored

    def publish(self, path: str, manifest: bytes) -> None:
        self.add(MANIFEST, lambda target: target.write(manifest))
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
