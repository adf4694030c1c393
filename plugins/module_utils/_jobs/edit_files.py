"""Replace a member's configuration files with texts that the controller prepared."""

from __future__ import annotations

import contextlib
import os

from .._errors import RemedyError
from .._files import make_folder, read_exact, sync, write_atomically
from .._host.processes import run
from .change import Change


class EditFiles(Change):
    """Options: `files`, a list of {path, before, after}, where a text of None stands for no file."""

    def check(self) -> None:
        """The controller has only just read the files."""

    def prepare(self) -> None:
        for file in self.options["files"]:
            if read_exact(file["path"]) != file["before"]:
                raise RemedyError(f"{file['path']} was changed by someone else meanwhile. Run this again.")

    def apply(self) -> None:
        self._write("after")

    def verify(self, pid: int) -> None:
        for file in self.options["files"]:
            if read_exact(file["path"]) != file["after"]:
                raise RemedyError(f"{file['path']} does not hold the new settings.")

    def undo(self) -> None:
        self._write("before", replacing="after")

    def clean_up(self, applied: bool) -> None:
        if not applied:
            self.undo()

    def _write(self, version: str, replacing: str = "before") -> None:
        for file in self.options["files"]:
            if read_exact(file["path"]) != file[replacing]:
                continue
            folder = os.path.dirname(file["path"])
            if file[version] is None:
                with contextlib.suppress(FileNotFoundError):
                    os.remove(file["path"])
                    sync(folder)
            else:
                make_folder(folder, 0o777)
                write_atomically(file["path"], file[version].encode(), mode=0o644)
        run("systemctl", "daemon-reload")
