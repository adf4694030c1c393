"""Deletions that are kept in the member's data directory, since history and logs expire.

A file has a line of JSON with its format and cluster. Each deletion follows as a line of JSON, and then its values.
"""

from __future__ import annotations

import contextlib
import functools
import glob
import json
import os
import stat
import time
from collections.abc import Sequence

from .._errors import RemedyError
from .._files import free_space, partial_name, rename
from .._quantities import MIB, format_size
from .deletion import Deletion, Version
from .keys import Name

FORMAT = 1
FOLDER = "remedy-undelete"
KEPT_FOR = 7 * 86400
_RESERVE = 256 * MIB
_ABANDONED_AFTER = 3600


class Secured:
    def __init__(self, data_dir: str, cluster_id: str) -> None:
        self.folder, self._opening = os.path.join(data_dir, FOLDER), {"format": FORMAT, "cluster": cluster_id}
        # Why a file was passed over.
        self.problems: list[str] = []

    def files(self) -> list[str]:
        """The newest first."""
        if not self._is_ours():
            return []
        return sorted(glob.glob(os.path.join(glob.escape(self.folder), "*.deletions")), reverse=True)

    def read(self) -> list[Deletion]:
        found = []
        for path in self.files():
            try:
                found += self._read_file(path)
            except (ValueError, LookupError, TypeError):
                self.problems.append(f"{path} is damaged, so the deletions in it are left out.")
        return found

    def add(self, deletions: Sequence[Deletion], db_size: int) -> None:
        """It leaves the room that etcd needs for a defrag."""
        if not deletions:
            return
        with contextlib.suppress(FileExistsError):
            os.mkdir(self.folder, 0o700)
        if not self._is_ours():
            raise RemedyError(f"{self.folder} is not a folder of this user's")
        room = free_space(self.folder) - db_size - _RESERVE
        path = os.path.join(self.folder, f"{time.time_ns()}.deletions")
        try:
            with open(os.open(partial_name(path), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(_line(self._opening))
                for deletion in deletions:
                    values = [version.read() for version in deletion.versions]
                    sizes = [(version.revision, len(value)) for version, value in zip(deletion.versions, values)]
                    file.writelines([_line({**deletion.header(), "versions": sizes}), *values])
                    if file.tell() > room:
                        raise RemedyError(f"etcd's disk has only {format_size(free_space(self.folder))} free")
                file.flush()
                os.fsync(file.fileno())
            rename(partial_name(path), path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(partial_name(path))

    def prune(self) -> None:
        for entry in os.scandir(self.folder) if self._is_ours() else ():
            with contextlib.suppress(FileNotFoundError):
                if time.time() - entry.stat().st_mtime > (_ABANDONED_AFTER if entry.name[0] == "." else KEPT_FOR):
                    os.remove(entry)

    def _is_ours(self) -> bool:
        """etcd's own user may write to the data directory."""
        with contextlib.suppress(FileNotFoundError):
            status = os.lstat(self.folder)
            return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
        return False

    def _read_file(self, path: str) -> list[Deletion]:
        deletions = []
        with open(path, "rb") as file:
            opening = json.loads(file.readline())
            if opening["format"] != FORMAT:
                self.problems.append(f"{path} has the format {opening['format']}. Use a newer remedy.etcd for it.")
            # After a restore, revisions are another history's.
            if opening != self._opening:
                return []
            while line := file.readline():
                header, versions = json.loads(line), []
                for revision, size in header["versions"]:
                    versions.append(Version(revision, functools.partial(_read, path, file.tell(), size)))
                    file.seek(size, os.SEEK_CUR)
                deletions.append(Deletion(**{**header, "name": Name(*header["name"]), "versions": versions}))
            if file.tell() != os.fstat(file.fileno()).st_size:
                raise ValueError("cut short")
        return deletions


def _line(value: object) -> bytes:
    return f"{json.dumps(value)}\n".encode()


def _read(path: str, offset: int, size: int) -> bytes:
    with open(path, "rb") as file:
        return os.pread(file.fileno(), size, offset)
