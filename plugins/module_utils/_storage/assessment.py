"""Where a member's data is, and whether it can go where the user wants it. Nothing here writes."""

from __future__ import annotations

import os
import re
import uuid
from dataclasses import asdict, dataclass
from typing import Any

from .._errors import RemedyError
from .._files import free_space
from .._host.processes import mounts, read_text, unit_properties
from .._host.services import HostMember
from .._quantities import KIB, MIB, format_size
from . import devices
from .data_dir_mount import DataDirMount, has_data, mount_on
from .layout import LOG_SEGMENT, ORIGINAL, UNIT_FOLDER, Backing, full_size
from .mirror import used_bytes

_MEMORY_RESERVE = 512 * MIB


@dataclass(frozen=True)
class MoveOptions:
    backing: str
    quota: int
    device: str = ""
    # The filesystems that may be made on a blank device, the preferred one first.
    formats: tuple[str, ...] = ()
    size: int | None = None
    allow_slow_device: bool = False


def describe(place: DataDirMount) -> dict[str, Any]:
    path = place.path
    mount = max(
        (mount for mount in reversed(mounts()) if f"{path}/".startswith(f"{mount.point.rstrip('/')}/")),
        key=lambda mount: len(mount.point),
    )
    backing = place.backing()
    return as_result(backing, path, mount.source) | {"filesystem": mount.fstype}


def as_result(backing: Backing, path: str, device: str | None) -> dict[str, Any]:
    return {
        "backing": backing.kind,
        "path": path,
        "device": None if backing.kind == "ramdisk" else device,
        "filesystem": backing.fstype or None,
        "uuid": backing.uuid or None,
        "size": backing.size or None,
    }


class Assessment:
    def __init__(self, member: HostMember, options: MoveOptions) -> None:
        self._member = member
        self._options = options
        self._place = DataDirMount(member.data_dir, member.unit)
        self._path = self._place.path
        self.warnings: list[str] = []
        self.source = self._place.backing()
        self.needs_filesystem = False
        self.target = self.source if self._is_granted() else self._choose_target()

    def as_plan(self) -> dict[str, Any]:
        before = describe(self._place)
        moves = self.target != self.source
        device = self._options.device if self.target.kind == "volume" else None
        # A new filesystem's UUID is drawn anew by the job that makes it.
        unknown = {"uuid": None} if self.needs_filesystem else {}
        return {
            "before": before,
            "after": as_result(self.target, self._path, device) | unknown if moves else before,
            "moves": moves,
            "makes_filesystem": self.target.fstype if self.needs_filesystem else None,
            "mends_units": not moves and not self._place.is_intact(self.source),
            "used": used_bytes(self._path),
            "warnings": self.warnings,
        }

    def as_notes(self) -> dict[str, Any]:
        return {"source": asdict(self.source), "target": asdict(self.target)}

    def _is_granted(self) -> bool:
        options, source = self._options, self.source
        if source != ORIGINAL and not mount_on(self._path):
            raise RemedyError(
                f"{self._path} should be a {source.kind}, and nothing is mounted there. "
                f"See `systemctl status '{self._place.layout.mount_unit}'`."
            )
        if options.backing != source.kind:
            return False
        if source.kind == "volume":
            return devices.device_number(options.device) == os.stat(self._path).st_dev
        if source.kind == "ramdisk":
            return source.size == options.size if options.size else source.size >= full_size(options.quota)
        return True

    def _choose_target(self) -> Backing:
        self._require_movable()
        if self._options.backing == "volume":
            return self._volume()
        if self._options.backing == "ramdisk":
            return self._ramdisk()
        self._require_room(f"The disk under {self._path}", self._free_on_original())
        return ORIGINAL

    def _require_movable(self) -> None:
        path, layout = self._path, self._place.layout
        if not has_data(path):
            raise RemedyError(f"{path} holds no member/wal, so it is not all of the data of {self._member.name}.")
        for part in ("member", "member/wal", "member/snap", "member/snap/db"):
            if os.path.islink(f"{path}/{part}"):
                raise RemedyError(f"{path}/{part} is a link, so a move would leave it behind. Put the data there.")
        for mount in mounts():
            if mount.point.startswith(f"{path}/") or (mount.point == path and self.source == ORIGINAL):
                raise RemedyError(
                    f"{mount.point} is a mount ({mount.source}) that this collection did not make, so it is left "
                    "alone. Move the data to a plain directory first."
                )
        fstab = re.search(rf"(?m)^\s*[^#\s]\S*\s+{re.escape(path)}/?\s", read_text("/etc/fstab"))
        unit = f"{UNIT_FOLDER}/{layout.mount_unit}"
        if self.source == ORIGINAL and (fstab or os.path.lexists(unit)):
            raise RemedyError(f"{'/etc/fstab' if fstab else unit} already has a mount for {path}. Remove that first.")

    def _volume(self) -> Backing:
        device = devices.inspect(self._options.device)
        self._require_room(device.path, device.free)
        self.needs_filesystem = not device.fstype
        fstype = device.fstype or devices.choose_filesystem(device, list(self._options.formats))
        if device.uuid and device.uuid == self.source.uuid:
            raise RemedyError(f"{device.path} has the same UUID as the volume in use. Give it a new one.")
        if self._options.formats and fstype not in self._options.formats:
            self.warnings.append(f"{device.path} keeps its empty {fstype} filesystem: only a blank one is formatted.")
        if fstype == "ext4" and self._member.is_static_pod:
            self.warnings.append(
                f"ext4 puts lost+found in {self._path}. Remove it before a later `kubeadm join` on this node, "
                "which wants that directory empty."
            )
        return Backing("volume", fstype, device.uuid or str(uuid.uuid4()))

    def _ramdisk(self) -> Backing:
        quota, used = self._options.quota, used_bytes(self._path)
        least = max(full_size(quota), self._needed())
        size = self._options.size or least
        if size < least:
            raise RemedyError(
                f"size: {format_size(size)} would fill up before etcd could raise NOSPACE. A quota of "
                f"{format_size(quota)}, a defrag's copy and the log need {format_size(least)} ({least} bytes). "
                "Raise size, leave it out, or lower etcd's quota."
            )
        found = re.search(r"MemAvailable:\s*(\d+) kB", read_text("/proc/meminfo"))
        available = max(0, int(found[1]) * KIB - _MEMORY_RESERVE) if found else 0
        if size > available:
            raise RemedyError(
                f"A ramdisk of {format_size(size)} does not fit in the {format_size(available)} of memory that this "
                "host can spare. Add memory, lower size and etcd's quota, or use a volume."
            )
        self._require_memory_allowance(size)
        free = self._free_on_original()
        if free < used + LOG_SEGMENT:
            raise RemedyError(
                f"The disk under {self._path} has {format_size(free)} free, too little to save "
                f"{format_size(used)} at shutdown. Free some space."
            )
        if free < size:
            self.warnings.append(f"Only {format_size(free)} is free on disk for saving the ramdisk at shutdown.")
        return Backing("ramdisk", "tmpfs", size=size)

    def _require_memory_allowance(self, size: int) -> None:
        """A ramdisk's pages are charged to whoever writes them."""
        if self._member.is_static_pod:
            return
        for values in unit_properties(self._member.unit, "MemoryMax", "MemoryLimit").values():
            if (limit := "".join(values)).isdigit() and int(limit) < size:
                raise RemedyError(
                    f"{self._member.unit} may use {format_size(int(limit))} of memory, and a ramdisk of "
                    f"{format_size(size)} would count against that. Raise its MemoryMax."
                )

    def _free_on_original(self) -> int:
        return free_space(os.path.dirname(self._path))

    def _needed(self) -> int:
        """Today's data, a defrag's copy of the database, and the log's next segments."""
        return used_bytes(self._path) + used_bytes(f"{self._path}/member/snap") + 2 * LOG_SEGMENT

    def _require_room(self, what: str, free: int) -> None:
        if free < (needed := self._needed()):
            raise RemedyError(
                f"{what} is too small: it has room for {format_size(free)}, and the data of {self._member.name}, "
                f"a defrag's copy and the log need {format_size(needed)}."
            )
        if free < (full := full_size(self._options.quota)):
            self.warnings.append(
                f"{what} has room for {format_size(free)}. A database at its quota needs {format_size(full)}, "
                "so the disk could fill up before etcd raises NOSPACE."
            )
