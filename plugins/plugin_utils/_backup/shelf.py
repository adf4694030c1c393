"""One cluster's backups in a folder on the controller: put a new one in place, and take old ones away."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.snapshots import time_stamp
from ...module_utils._files import sync
from .._archive import age
from .._archive.catalogue import NAME, Backup, StoredFile, backups_in, write_manifest
from .._archive.identity import Identity
from .._archive.opening import describe_file, verify
from .._base.report import Report


class Shelf:
    def __init__(self, dest: str, cluster: Identity) -> None:
        self.dest = os.path.abspath(os.path.expanduser(dest))
        if os.path.exists(self.dest) and not os.path.isdir(self.dest):
            raise RemedyError(f"dest: {self.dest} is a file. Give a folder.")
        self._cluster = cluster
        # Also this cluster's lock. Readers pass over names that start with a dot.
        self._partial = os.path.join(self.dest, f".partial-{cluster.mark}")
        self.draft = os.path.join(self._partial, "backup")

    def backups(self) -> list[Backup]:
        """Every cluster's, newest first. One that the user has renamed is theirs to look after."""
        return [backup for backup in backups_in(self.dest) if NAME.fullmatch(os.path.basename(backup.path))]

    def new_path(self) -> str:
        return os.path.join(self.dest, f"etcd-{self._cluster.id}-{time_stamp()}")

    @contextlib.contextmanager
    def turn(self, report: Report) -> Iterator[None]:
        """Runs for one cluster take turns, so that the second finds the first one's backup."""
        descriptor = self._lock(report)
        try:
            shutil.rmtree(self.draft, ignore_errors=True)
            os.mkdir(self.draft, 0o700)
            yield
        finally:
            shutil.rmtree(self._partial, ignore_errors=True)
            os.close(descriptor)

    def store(self, source: BinaryIO, name: str, recipients: list[Any]) -> StoredFile:
        """Add a file to the draft."""
        path = os.path.join(self.draft, f"{name}.age" if recipients else name)
        source.seek(0)
        with open(path, "wb") as target:
            if recipients:
                age.encrypt(source, target, recipients)
            else:
                shutil.copyfileobj(source, target)
        return self.adopt(path)

    def adopt(self, path: str) -> StoredFile:
        """A file that is in the draft already."""
        os.chmod(path, 0o600)
        sync(path)
        return describe_file(path)

    def publish(self, backup: Backup) -> None:
        write_manifest(replace(backup, path=self.draft))
        os.rename(self.draft, backup.path)
        sync(self.dest)

    def remove(self, backup: Backup) -> None:
        """Out of sight first, so that a kill leaves no half of a backup."""
        doomed = os.path.join(self._partial, os.path.basename(backup.path))
        os.rename(backup.path, doomed)
        shutil.rmtree(doomed)

    def _lock(self, report: Report) -> int:
        os.makedirs(self.dest, 0o700, exist_ok=True)
        while True:
            # The run that we wait for removes the folder at its end.
            with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as closing:
                os.makedirs(self._partial, 0o700, exist_ok=True)
                descriptor = os.open(self._partial, os.O_RDONLY)
                closing.callback(os.close, descriptor)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    report.waiting(f"another backup of this cluster is being written to {self.dest}")
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                if os.path.samestat(os.fstat(descriptor), os.stat(self._partial)):
                    closing.pop_all()
                    return descriptor


def is_intact(backup: Backup) -> bool:
    with contextlib.suppress(RemedyError):
        verify(backup)
        return True
    return False
