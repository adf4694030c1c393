"""Keeps a long run from taking the machine down, and leaves a trail on disk in case it does."""

import contextlib
import logging.handlers
import os
import threading
from pathlib import Path

from tests.lab import programs
from tests.lab.hosts.cgroups import Cgroup

GIB = 2**30
GROUP = "remedy-etcd-run"
SHARE_OF_MEMORY = 0.75


def meminfo():
    lines = map(str.split, Path("/proc/meminfo").read_text().splitlines())
    return {name.rstrip(":"): int(kibibytes) * 1024 for name, kibibytes, *_unit in lines}


class MemoryWatch:
    """While the `with` block runs, logs the free memory and what is in `running`. `str()` gives the peak."""

    def __init__(self, *running, path=None, interval=2):
        self.running = set(running)
        self.path = path or programs.cache() / "memory.log"
        self._interval, self._peak = interval, (0, "")
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._limit = contextlib.ExitStack()

    def __enter__(self):
        self._limit.enter_context(limited(int(SHARE_OF_MEMORY * meminfo()["MemTotal"])))
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._stopping.set()
        self._thread.join()
        self._limit.close()

    def __str__(self):
        used, during = self._peak
        return f"Peak memory in use: {used / GIB:.1f} GiB, during {during}. See {self.path}."

    def _watch(self):
        log = logging.handlers.RotatingFileHandler(self.path, maxBytes=2**23, backupCount=1)
        log.setFormatter(logging.Formatter("%(asctime)s %(process)d %(message)s"))
        with contextlib.closing(log):
            while True:
                memory, running = meminfo(), " ".join(sorted(self.running.copy())) or "no test"
                self._peak = max(self._peak, (memory["MemTotal"] - memory["MemAvailable"], running))
                figures = f"free {memory['MemAvailable'] / GIB:.2f} GiB, tmpfs {memory['Shmem'] / GIB:.2f} GiB"
                log.emit(logging.makeLogRecord({"msg": f"{figures}: {running}"}))
                os.fsync(log.stream.fileno())
                if self._stopping.wait(self._interval):
                    return


@contextlib.contextmanager
def limited(size):
    """This process and all that it starts, with what they put in /dev/shm. Needs root and cgroup v1."""
    outer = Cgroup.current().folders.get("memory")
    if not outer or not os.access(outer, os.W_OK):
        yield
        return
    group = Cgroup({"memory": outer / f"{GROUP}-{os.getpid()}"})
    group.create()
    group.limit_memory(size)
    group.join()
    try:
        yield
    finally:
        Cgroup({"memory": outer}).join()
        # Also those of runs that were killed. One that still has a process stays.
        for folder in outer.glob(f"{GROUP}-*"):
            owner = int(folder.name.rpartition("-")[2])
            if owner == os.getpid() or not os.path.exists(f"/proc/{owner}"):
                with contextlib.suppress(OSError):
                    folder.rmdir()
