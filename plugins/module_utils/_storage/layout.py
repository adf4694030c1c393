"""What a data directory can lie on, and the names of all that we put beside it. Pure."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass

from .._errors import RemedyError
from .._quantities import MIB

FORMAT = 1
UNIT_FOLDER = "/etc/systemd/system"
FILESYSTEMS = ("xfs", "ext4")
# Folders of that name hold data that was set aside. They are never copied, started from or deleted.
OLD_PREFIX = "remedy-old-"
# An empty file in such a folder: the cluster does not need this data, or the user has said so.
GIVEN_UP = "given-up"
LOG_SEGMENT = 64 * MIB


@dataclass(frozen=True)
class Backing:
    # original, volume or ramdisk.
    kind: str
    fstype: str = ""
    # Of a volume on a known host.
    uuid: str = ""
    # Of a ramdisk.
    size: int = 0


ORIGINAL = Backing("original")


def full_size(quota: int) -> int:
    """Room for a database at its quota, the copy that a defrag makes of it, and the log."""
    return 2 * quota + 8 * LOG_SEGMENT


def is_kept_aside(name: str) -> bool:
    """Whether an entry at the top of a data directory is no part of the member's data."""
    return name == "lost+found" or name.startswith(OLD_PREFIX)


def require_plain_path(path: str, what: str) -> None:
    """Units have several kinds of quoting and expansion. Paths that need none of them are safe in all."""
    if not re.fullmatch(r"(/[\w.:+=@-]+)+", path, re.ASCII) or len(path) > 160 or {".", ".."} & set(path.split("/")):
        raise RemedyError(
            f"{what}: {path!r} cannot go into a systemd unit. It must be an absolute path of up to 160 letters, "
            "digits and the signs / . _ : + = @ -"
        )


@dataclass(frozen=True)
class Layout:
    data_dir: str

    def __post_init__(self) -> None:
        require_plain_path(self.data_dir, "The data directory")

    @property
    def name(self) -> str:
        return "remedy-etcd" + re.sub(r"\W", "-", self.data_dir)

    @property
    def mount_unit(self) -> str:
        escaped = re.sub(r"^\.|[^\w/.:]", lambda sign: f"\\x{ord(sign[0]):02x}", self.data_dir.lstrip("/"))
        return escaped.replace("/", "-") + ".mount"

    @property
    def prepare_unit(self) -> str:
        return f"{self.name}-prepare.service"

    @property
    def data_unit(self) -> str:
        return f"{self.name}-data.service"

    @property
    def store(self) -> str:
        """On the original disk: old data, a ramdisk's save, and mount points for copying."""
        return f"{self.data_dir}.remedy"

    @property
    def save_marker(self) -> str:
        return posixpath.join(self.store, "save", "complete")

    @property
    def script(self) -> str:
        return f"/etc/remedy-etcd/{self.name}.sh"

    @property
    def record(self) -> str:
        return f"/etc/remedy-etcd/{self.name}.json"

    @property
    def signals(self) -> str:
        """The start of the names of files through which the script is told something, until the next boot."""
        return f"/run/{self.name}"

    def drop_in(self, unit: str, suffix: str = ".conf") -> str:
        return f"{UNIT_FOLDER}/{unit}.d/{self.name}{suffix}"
