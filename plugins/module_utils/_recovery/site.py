"""One host as a restore sees it: its member, the journal, and the folders that the restore uses."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Mapping
from typing import Any

from .._files import read_exact
from .._host.services import HostMember, service_of
from .._jobs import journal
from .._storage.data_dir_mount import DataDirMount
from .tools import Tools, member_tools

WORK_PREFIX = "remedy-restore-"
# The login user can reach it, so that a snapshot is moved by plain SFTP.
INBOX_PARENT = "/var/tmp"
# A container's programs disappear when it stops.
KEPT_TOOLS = os.path.join(journal.STATE_FOLDER, "restore-tools")
# In place of a restore's id, in the fence of a host that has got its files back and waits for its data.
FILES = "files"
# The steps, in order. Each is written to the journal before it begins.
SET_ASIDE, INSTALL, START, DONE = "set_aside", "install", "start", "done"


class Site:
    """The journal has two records.

    `attempt` is a restore that has not touched the member's data. It may be dropped at any time.
    `restore` is the last one that has. It is only ever finished, or replaced by a later one.
    """

    def __init__(self, description: Mapping[str, Any]) -> None:
        self.member = HostMember(**description["member"])
        self.service = service_of(self.member)
        self.place = DataDirMount(self.member.data_dir, self.member.unit)
        self.backing = self.place.backing()
        self._description = description
        self._path = journal.path_for(self.member.data_dir, "restore")
        # An empty file counts as none.
        stored = (read_exact(self._path) and journal.load(self._path, "Move it away, and run this again.")) or {}
        self.attempt: dict[str, Any] = stored.get("attempt", {})
        self.restore: dict[str, Any] = stored.get("restore", {})

    def save(self) -> None:
        journal.write(self._path, {"attempt": self.attempt, "restore": self.restore})

    @property
    def idle_seconds(self) -> float:
        """Since the journal was last written."""
        return time.time() - os.path.getmtime(self._path)

    def tools(self, kept: bool = True) -> contextlib.AbstractContextManager[Tools]:
        known, copy = self._description["tools"], os.path.join(KEPT_TOOLS, "etcd")
        if kept and self._description["manifest"] and os.path.exists(copy):
            known = {"etcd": copy}
        return member_tools(known, self.member.unit, self._description["manifest"])

    @property
    def on_ramdisk(self) -> bool:
        return self.backing.kind == "ramdisk"

    @property
    def disk_folder(self) -> str:
        """Holds new and old data: on the member's own filesystem, where a rename moves them, but not in memory."""
        return self.place.layout.store if self.on_ramdisk else self.place.path

    def work_folder(self, restore_id: str) -> str:
        return os.path.join(self.disk_folder, WORK_PREFIX + restore_id)

    def staged(self, restore_id: str) -> str:
        """The new data directory, until it is installed."""
        return os.path.join(self.work_folder(restore_id), "new")

    def fenced_by(self) -> str | None:
        """The restore whose fence keeps the member from starting."""
        return (self.place.fence.read() or {}).get("restore")

    @property
    def half_switched(self) -> bool:
        """Without its fence, someone has since given the member other data, which must be left alone."""
        return self.restore.get("step") in (SET_ASIDE, INSTALL) and self.fenced_by() == self.restore["id"]


def inbox(restore_id: str) -> str:
    return os.path.join(INBOX_PARENT, WORK_PREFIX + restore_id)


def snapshot_in(restore_id: str) -> str:
    return os.path.join(inbox(restore_id), "snapshot.db")
