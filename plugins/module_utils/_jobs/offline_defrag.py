"""Defragment the database file of a stopped member."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil
import subprocess

from .._errors import RemedyError
from .._files import SELINUX_LABEL, label_of, sync
from .._host.processes import run
from .change import Change
from .journal import STATE_FOLDER


class OfflineDefrag(Change):
    """Options: `tool` (etcdutl, or an etcdctl that still has --data-dir) and `timeout`."""

    @property
    def _database(self) -> str:
        return os.path.join(self.member.data_dir, "member", "snap", "db")

    @property
    def _tool_copy(self) -> str:
        return os.path.join(STATE_FOLDER, "offline-tool")

    @property
    def _tool_is_in_container(self) -> bool:
        return str(self.options["tool"]).startswith("/proc/")

    def check(self) -> None:
        if not os.path.isfile(self._database):
            raise RemedyError(f"{self._database} does not exist, so it is not the database of {self.member.name}.")
        if "--data-dir" not in run(self.options["tool"], "defrag", "--help"):
            raise RemedyError(f"{self.options['tool']} cannot defragment offline.", "Install etcdutl on this host.")

    def prepare(self) -> None:
        status = os.stat(self._database)
        label = (label_of(self._database) or b"").decode() or None
        self.notes.update(uid=status.st_uid, gid=status.st_gid, mode=status.st_mode & 0o7777, label=label)
        self.notes["inode"] = status.st_ino
        self.save_notes()
        if self._tool_is_in_container:
            # It disappears with the container.
            shutil.copy(self.options["tool"], self._tool_copy)
            # Find out now, not with the member stopped, if it cannot run there, as on a noexec mount.
            run(self._tool_copy, "version")

    def apply(self) -> None:
        # As the file's owner, so that etcd can open the new file even if this job dies before it is handed back.
        owner = {} if self._tool_is_in_container else {"user": self.notes["uid"], "group": self.notes["gid"]}
        tool = self._tool_copy if self._tool_is_in_container else self.options["tool"]
        try:
            # It inherits the job's lock, so no later run starts the member while it still works.
            done = subprocess.run(
                [tool, "defrag", "--data-dir", self.member.data_dir],
                env={"ETCDCTL_API": "3"},
                close_fds=False,
                capture_output=True,
                text=True,
                timeout=self.options["timeout"],
                check=False,
                **owner,
            )
        except subprocess.TimeoutExpired:
            raise RemedyError(
                f"The offline defrag took over {self.options['timeout']:g} s. Raise defrag_timeout."
            ) from None
        if done.returncode:
            raise RemedyError(f"The offline defrag failed: {done.stderr.strip()[-300:] or 'the tool was killed'}")
        self._restore_identity()

    def verify(self, pid: int) -> None:
        # After a power cut the member starts by itself, whether or not the tool had put its copy in place.
        if os.stat(self._database).st_ino == self.notes.get("inode"):
            raise RemedyError(f"{self._database} is still the old file.")
        if not os.path.samefile(self._database, f"/proc/{pid}/root{self.member.container_data_dir}/member/snap/db"):
            raise RemedyError(f"{self.member.name} does not use {self._database}.")

    def undo(self) -> None:
        # The tool renames a finished copy into place, so the database is whole either way.
        for leftover in glob.glob(f"{glob.escape(self._database)}.tmp*"):
            os.remove(leftover)
        self._restore_identity()

    def clean_up(self, applied: bool) -> None:
        if self.notes:
            self._restore_identity()
        with contextlib.suppress(FileNotFoundError):
            os.remove(self._tool_copy)

    def _restore_identity(self) -> None:
        os.chown(self._database, self.notes["uid"], self.notes["gid"])
        os.chmod(self._database, self.notes["mode"])
        if self.notes["label"]:
            os.setxattr(self._database, SELINUX_LABEL, self.notes["label"].encode())
        sync(os.path.dirname(self._database))
