"""The options that `data_dir` and `machine_config` share, checked before anything is looked at. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.parsing.convert_bool import BOOLEANS_FALSE, BOOLEANS_TRUE

from ...module_utils._errors import RemedyError
from ...module_utils._quantities import parse_size
from ...module_utils._storage.layout import FILESYSTEMS

RAMDISK_RISK = (
    "A ramdisk is saved only at a clean shutdown. A member that crashes or loses power must be replaced, and if a "
    "majority does so at once, everything written since your last snapshot is lost."
)


@dataclass(frozen=True)
class Choice:
    backing: str
    device: str = ""
    formats: tuple[str, ...] = ()
    size: int | None = None


def parse_choice(options: Mapping[str, Any]) -> Choice:
    """Options of another backing are ignored, so that an inventory can keep them."""
    backing, formats = options["backing"], _formats(options["format"])
    if backing == "volume":
        device = (options["device"] or "").strip()
        if not device.startswith("/") or not device.isprintable():
            raise RemedyError(
                "backing: volume needs device (in playbooks, remedy_device), a path like /dev/disk/by-id/... "
                "No disk is ever guessed."
            )
        return Choice(backing, device, formats)
    if backing == "ramdisk":
        if not options["allow_data_loss"]:
            raise RemedyError(f"{RAMDISK_RISK} To accept that, set allow_data_loss (-e remedy_allow_data_loss=true).")
        size = None if options["size"] is None else parse_size(options["size"])
        if size == 0:
            raise RemedyError("size must be above 0. Leave it out for one that fits the quota.")
        return Choice(backing, size=size)
    return Choice(backing)


def _formats(value: object) -> tuple[str, ...]:
    word = str(value).strip().lower()
    if word in FILESYSTEMS:
        return (word,)
    if word in BOOLEANS_TRUE:
        return FILESYSTEMS
    if value is None or word in BOOLEANS_FALSE:
        return ()
    raise RemedyError(f"format: {value!r} is none of true, false, xfs and ext4.")
