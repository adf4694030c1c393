"""A lab's cgroups: one child of its creator's cgroup in each hierarchy."""

import contextlib
import os
import signal
from pathlib import Path

from .machine import eventually, has_cgroup_v1

ROOT = Path("/sys/fs/cgroup")


class Cgroup:
    """The same group in every hierarchy. `folders` maps a hierarchy's controllers to the group's folder."""

    def __init__(self, folders):
        self.folders = {controllers: Path(folder) for controllers, folder in folders.items()}

    @classmethod
    def current(cls):
        folders, unified = {}, "unified" if has_cgroup_v1() else ""
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            controllers, path = line.split(":", 2)[1:]
            folder = ROOT / (controllers.removeprefix("name=") or unified) / path.lstrip("/")
            if folder.is_dir():
                folders[controllers] = folder
        return cls(folders)

    def __truediv__(self, name):
        return Cgroup({controllers: folder / name for controllers, folder in self.folders.items()})

    @property
    def tracking(self):
        """The folder in the hierarchy by which systemd keeps track of processes."""
        return self.folders.get("name=systemd") or self.folders[""]

    def as_json(self):
        return {controllers: str(folder) for controllers, folder in self.folders.items()}

    def create(self):
        for folder in self.folders.values():
            folder.mkdir(exist_ok=True)
        if cpuset := self.folders.get("cpuset"):
            for setting in ("cpuset.cpus", "cpuset.mems"):
                (cpuset / setting).write_text((cpuset.parent / setting).read_text())

    def weigh(self, processes):
        for folder in self.folders.values():
            if (folder / "cpu.shares").exists():
                (folder / "cpu.shares").write_text(str(1024 * processes))

    def limit_memory(self, size):
        """Pages in tmpfs count. Under cgroup v2 this needs a parent that hands down the memory controller."""
        for folder in self.folders.values():
            for setting in filter(Path.exists, (folder / "memory.limit_in_bytes", folder / "memory.max")):
                setting.write_text(str(size))

    def join(self):
        for folder in self.folders.values():
            (folder / "cgroup.procs").write_text("0")

    def pids(self):
        """The processes in this group and below it."""
        found = []
        for group, _children, _files in os.walk(self.tracking):
            with contextlib.suppress(OSError):
                found += map(int, Path(group, "cgroup.procs").read_text().split())
        # The kernel lists a process that we cannot name as 0, which to kill(2) means our own group.
        return [pid for pid in found if pid]

    def signal(self, number):
        """Returns the processes that were there."""
        pids = self.pids()
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        return pids

    def kill(self):
        eventually("the lab's processes to end", lambda: not self.signal(signal.SIGKILL), interval=0.05)

    def remove(self, keep_top=False):
        def removed():
            for folder in self.folders.values():
                for group, _children, _files in os.walk(folder, topdown=False):
                    if not (keep_top and group == str(folder)):
                        os.rmdir(group)
            return True

        eventually("the lab's cgroups to be released", removed, interval=0.05)
