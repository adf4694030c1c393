"""A power cut: the host's processes end at once, and its disks keep only what was synced."""

import contextlib
import fcntl
import os
import signal
import struct
from pathlib import Path

from .machine import LabError, eventually

# ext4 and XFS share this ioctl. The flag says to flush neither data nor the journal.
SHUTDOWN, NO_LOG_FLUSH = 0x8004587D, 2


def cut(cgroup, disks):
    devices = {os.stat(disk).st_rdev for disk in disks}
    # Stopped first, so that none acts on the errors. Killed last, because unmounting would flush.
    pids = cgroup.signal(signal.SIGSTOP)
    for mount in _mounts(pids, devices):
        shut_down(mount, devices)
    cgroup.kill()
    # While a dead filesystem lingers, the next mount of its disk would get it back.
    eventually("the host's disks to be released", lambda: all(map(_is_free, disks)), interval=0.05)


def shut_down(folder, devices):
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if os.fstat(descriptor).st_dev not in devices:
            raise LabError(f"{folder} is not on one of the host's disks.")
        fcntl.ioctl(descriptor, SHUTDOWN, struct.pack("I", NO_LOG_FLUSH))
    finally:
        os.close(descriptor)


def _mounts(pids, devices):
    """One folder for each of the devices that any of the processes has mounted."""
    found = {}
    for pid in sorted(pids):
        with contextlib.suppress(OSError):
            for fields in map(str.split, Path(f"/proc/{pid}/mountinfo").read_text().splitlines()):
                device, folder = os.makedev(*map(int, fields[2].split(":"))), Path(f"/proc/{pid}/root{fields[4]}")
                if device in devices and device not in found and folder.is_dir() and folder.stat().st_dev == device:
                    found[device] = folder
    return found.values()


def _is_free(disk):
    os.close(os.open(disk, os.O_RDONLY | os.O_EXCL))
    return True
