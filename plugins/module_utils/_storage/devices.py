"""Decide, without writing to it, whether a block device may take etcd's data."""

from __future__ import annotations

import contextlib
import errno
import glob
import json
import os
import stat
from dataclasses import dataclass

from .._errors import RemedyError
from .._host.processes import mounts, read_text, run
from .._quantities import MIB
from .layout import FILESYSTEMS, Backing, is_kept_aside

_PARTITION_TABLES = {"dos", "gpt", "PMBR"}
# Even a read-only mount replays the journal, unless it is told not to.
_LOOK_ONLY = {"ext4": "ro,noload", "xfs": "ro,norecovery,nouuid"}
# Run in a mount namespace of its own, so no one else sees the mount and a kill cannot leave it behind.
_LOOK = 'mount -t "$1" -o "$2" "$3" /tmp; stat -f -c "%a %S" /tmp; ls -A /tmp'
_SMALLEST_XFS = 300 * MIB


@dataclass(frozen=True)
class Device:
    path: str
    free: int
    # Both are empty on a blank device.
    fstype: str = ""
    uuid: str = ""


def inspect(path: str) -> Device:
    """Refuses all but an unused device that is blank or has an empty filesystem."""
    number = device_number(path)
    signatures = json.loads(run("wipefs", "--no-act", "--json", "--output", "TYPE,UUID", path) or "{}")
    found = {entry["type"]: entry["uuid"] for entry in signatures.get("signatures", [])}
    folder = f"/sys/dev/block/{os.major(number)}:{os.minor(number)}"
    if _PARTITION_TABLES & set(found) or glob.glob(f"{folder}/*/partition"):
        raise RemedyError(f"{path} is partitioned. Name an unused partition of it, or another device.")
    _require_unused(path, number)
    if read_text(f"{folder}/ro").strip() == "1":
        raise RemedyError(f"{path} is read-only. Name another device.")
    if not found:
        return Device(path, _blank_size(path) * 9 // 10)
    (fstype, uuid), *others = found.items()
    if others or fstype not in FILESYSTEMS:
        raise RemedyError(
            f"{path} holds other data ({', '.join(found)}), and is never overwritten. Name another device."
        )
    space, *names = run("unshare", "--mount", "sh", "-ec", _LOOK, "-", fstype, _LOOK_ONLY[fstype], path).splitlines()
    require_empty(path, names)
    blocks, block_size = map(int, space.split())
    return Device(path, blocks * block_size, fstype, uuid)


def require_empty(path: str, names: list[str]) -> None:
    if others := sorted(name for name in names if not is_kept_aside(name)):
        raise RemedyError(
            f"{path} holds other data ({', '.join(others[:5])}), and is never overwritten. "
            "Empty it yourself, or name another device."
        )


def device_number(path: str) -> int:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        raise RemedyError(f"device: {path} does not exist on this host. See `lsblk`.") from None
    if not stat.S_ISBLK(status.st_mode):
        raise RemedyError(f"device: {path} is not a block device. See `lsblk`.")
    return status.st_rdev


def device_with(uuid: str) -> str | None:
    try:
        return run("blkid", "-c", os.devnull, "-l", "-o", "device", "-t", f"UUID={uuid}").strip()
    except RemedyError:
        return None


def require_attached(volume: Backing, member: str) -> None:
    if not device_with(volume.uuid):
        raise RemedyError(
            f"The volume of {member} is missing: no device has the UUID {volume.uuid}. Attach it. If it is gone for "
            f"good, run `mkfs.{volume.fstype} {' '.join(_uuid_option(volume))} DEVICE` on a new one, and rejoin."
        )


def choose_filesystem(device: Device, wanted: list[str]) -> str:
    """The first of the filesystems that the user allows which can be made here."""
    if not wanted:
        raise RemedyError(
            f"{device.path} has no filesystem. Set format (in playbooks, remedy_format) to true, xfs or ext4."
        )
    problem = ""
    for fstype in wanted:
        if fstype == "xfs" and device.free < _SMALLEST_XFS:
            problem = f"{device.path} is too small for xfs. Use ext4."
            continue
        try:
            run(f"mkfs.{fstype}", "-V")
            return fstype
        except RemedyError as error:
            problem = f"{error} Install it, or choose another format."
    raise RemedyError(problem)


def make_filesystem(path: str, volume: Backing) -> None:
    # ext4 would otherwise go on writing its tables in the background, under the benchmark and under etcd.
    options = ["-m", "0", "-E", "lazy_itable_init=0"] if volume.fstype == "ext4" else []
    run(f"mkfs.{volume.fstype}", "-q", *_uuid_option(volume), *options, path, timeout=1800)


def _uuid_option(volume: Backing) -> list[str]:
    return ["-m", f"uuid={volume.uuid}"] if volume.fstype == "xfs" else ["-U", volume.uuid]


def _require_unused(path: str, number: int) -> None:
    for mount in mounts():
        if mount.device == f"{os.major(number)}:{os.minor(number)}":
            raise RemedyError(f"{path} is mounted on {mount.point}. Name another device.")
    try:
        # The kernel refuses this for swap, for a part of LVM or RAID, and for a mount in any namespace.
        os.close(os.open(path, os.O_RDONLY | os.O_EXCL))
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        raise RemedyError(f"{path} is in use, as swap, by LVM or RAID, or by a mount. Name another device.") from None
    for link in glob.glob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            status = os.stat(link) if os.readlink(link).startswith("/dev/") else None
            if status and stat.S_ISBLK(status.st_mode) and status.st_rdev == number:
                pid = link.split("/")[2]
                # udev looks at a device whenever someone else has.
                if "udev" not in (program := read_text(f"/proc/{pid}/comm").strip()):
                    raise RemedyError(f"{path} is in use by {program} (process {pid}). Name another device.")


def _blank_size(path: str) -> int:
    """Having no known signature does not make a device blank: a raw database or plain dm-crypt has none."""
    with open(path, "rb") as device:
        size = device.seek(0, os.SEEK_END)
        for offset in (0, max(0, size - MIB)):
            if any(os.pread(device.fileno(), MIB, offset)):
                raise RemedyError(
                    f"{path} holds other data, of an unknown kind, and is never overwritten. "
                    "If you are sure that it is unused, make an xfs or ext4 filesystem on it yourself."
                )
    return size
