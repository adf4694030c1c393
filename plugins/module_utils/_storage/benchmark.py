"""Time a disk under the writes that etcd makes to its log."""

from __future__ import annotations

import contextlib
import glob
import math
import os
import tempfile
import time
from typing import Any

from .._errors import RemedyError
from .._files import free_space
from .._host.processes import find_processes, mounts
from .._quantities import format_size
from .._wire import repeatable
from .layout import LOG_SEGMENT

WRITE_SIZE = 2300
LIMIT_MS = 10.0
ENOUGH_SAMPLES = 500


@repeatable
def benchmark(path: str, size: int, max_duration: float, check_mode: bool = False) -> dict[str, Any]:
    path = os.path.expanduser(path)
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        # Lets "permission denied" speak for itself.
        os.stat(path)
    if not os.path.isdir(path):
        raise RemedyError(f"path: {path} is not a directory on this host. Give one on the disk to measure.")
    device = os.stat(path).st_dev
    neighbours = [process.pid for process in find_processes("etcd") if _uses(process.pid, device)]
    # A live member must still be able to start its next log segments.
    needed = size + (2 * LOG_SEGMENT if neighbours else 0)
    if (free := free_space(path)) < needed:
        raise RemedyError(
            f"{path} has {format_size(free)} free, and the benchmark needs {format_size(needed)}. "
            "Free some space, or lower size."
        )
    number = f"{os.major(device)}:{os.minor(device)}"
    started = time.monotonic()
    timings = [] if check_mode else _time_writes(path, size, max_duration)
    return {
        **summarise(timings),
        "path": path,
        "seconds": round(time.monotonic() - started, 2),
        "filesystem": next((mount.fstype for mount in mounts() if mount.device == number), None),
        "beside_live_member": bool(neighbours),
    }


def summarise(timings: list[float]) -> dict[str, Any]:
    """Percentiles and the verdict, from milliseconds."""
    ordered = sorted(timings)

    def percentile(percent: float) -> float | None:
        return round(ordered[math.ceil(len(ordered) * percent / 100) - 1], 3) if ordered else None

    # A short run can convict a disk, if the missing samples could not have saved it. It cannot acquit one.
    slow = sum(timing >= LIMIT_MS for timing in ordered)
    convicted = slow > max(len(ordered), ENOUGH_SAMPLES) / 100
    return {
        **{f"fsync_p{percent}_ms": percentile(percent) for percent in (50, 90, 95, 99)},
        "fsync_max_ms": percentile(100),
        "limit_ms": LIMIT_MS,
        "samples": len(ordered),
        "suitable": False if convicted else True if len(ordered) >= ENOUGH_SAMPLES else None,
    }


def _time_writes(path: str, size: int, max_duration: float) -> list[float]:
    # A sync cannot be interrupted, so a tenth of the time is left for the last one.
    deadline = time.monotonic() + 0.9 * max_duration
    timings: list[float] = []
    try:
        # The file has no name, so not even a killed run leaves it behind.
        with tempfile.TemporaryFile(dir=path, buffering=0) as file:
            with contextlib.suppress(OSError):
                os.posix_fallocate(file.fileno(), 0, size)
            while len(timings) < size // WRITE_SIZE and time.monotonic() < deadline:
                file.write(os.urandom(WRITE_SIZE))
                before = time.perf_counter()
                os.fdatasync(file.fileno())
                timings.append(1000 * (time.perf_counter() - before))
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    return timings


def _uses(pid: int, device: int) -> bool:
    for link in glob.glob(f"/proc/{pid}/fd/*"):
        with contextlib.suppress(OSError):
            if os.readlink(link).endswith(".wal") and os.stat(link).st_dev == device:
                return True
    return False
