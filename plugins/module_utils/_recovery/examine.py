"""What a host has to offer a restore. Nothing is changed."""

from __future__ import annotations

import os
import shutil
import socket
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._copies.copy import Branch, Copy, Position
from .._copies.reading import read_data_dir, read_set_aside
from .._errors import RemedyError
from .._files import free_space
from .._host.processes import unit_properties
from .._storage import devices
from .._storage.data_dir_mount import has_data, mount_on
from .._storage.layout import OLD_PREFIX
from .._storage.mirror import used_bytes
from .site import INBOX_PARENT, Site, inbox


def describe_site(site: Site) -> dict[str, Any]:
    require_mounted(site)
    fence = site.place.fence.read() or {}
    fenced_by = fence.get("restore")
    # A restore notes the fence that it found, if any, in its own.
    foreign = (fence.get("before") if fenced_by else fence) or {}
    staged = site.attempt.get("cluster_id") and has_data(site.staged(site.attempt["id"]))
    copy, set_aside = copies_at(site, with_log=True, every_row=True)
    return {
        "hostname": socket.gethostname(),
        "running": site.service.pid() is not None,
        "data": copy and copy.as_json(),
        "set_aside": [one.as_json() for one in set_aside],
        "bytes": {one.path: used_bytes(os.path.join(one.path, "member")) for one in filter(None, [copy, *set_aside])},
        "fenced_by": fenced_by,
        "fenced_by_other": bool(foreign) and "restore" not in foreign,
        "awaits_data": awaits_data(fence),
        "staged_for": site.attempt["id"] if staged else None,
        "attempt": {"owner": "", **site.attempt, "idle": site.idle_seconds} if site.attempt else {},
        "restore": site.restore,
        "disk": _room(site.disk_folder, site.work_folder(site.attempt["id"]) if site.attempt else ""),
        "inbox": _room(INBOX_PARENT, inbox(site.attempt["id"]) if site.attempt else ""),
        "ramdisk_size": shutil.disk_usage(site.place.path).total if site.on_ramdisk else None,
    }


def awaits_data(fence: Mapping[str, Any]) -> bool:
    """Its files have come from a backup, perhaps not all of them."""
    return bool(fence.get("files") or (fence.get("before") or {}).get("files"))


def copies_at(site: Site, with_log: bool, every_row: bool) -> tuple[Copy | None, list[Copy]]:
    """The member's data, and what was set aside."""
    parents = (site.place.path, site.place.layout.store)
    return member_copy(site, with_log, every_row), read_set_aside(*parents, with_log=with_log, every_row=every_row)


def member_copy(site: Site, with_log: bool = True, every_row: bool = False) -> Copy | None:
    folder, restore = site.place.path, site.restore
    if site.half_switched and has_data(site.staged(restore["id"])):
        folder = site.staged(restore["id"])
    copy = read_data_dir(folder, with_log, every_row)
    if copy and not copy.branches and restore and copy.cluster_id == restore["cluster_id"]:
        # Release 1.1.0 recorded a restore only in the journal.
        return replace(copy, branches=(branch_of(restore),))
    return copy


def branch_of(plan: Mapping[str, Any]) -> Branch:
    """The plans of release 1.1.0 have no position and no date, and name no folder of a survivor."""
    source = plan["source"]
    return Branch(
        source["cluster_id"] or "",
        source["revision"],
        Position(*source.get("position", ())),
        tuple(plan["replaces"]),
        plan.get("made_at", 0.0),
        is_rollback=not source["host"] or OLD_PREFIX in (source["path"] or ""),
    )


def require_mounted(site: Site) -> None:
    """Or the member would seem to have lost its data, and new data would go under the mount."""
    layout, name = site.place.layout, site.member.name
    if site.backing.kind == "volume":
        devices.require_attached(site.backing, name)
    unit = None
    if site.on_ramdisk and os.path.exists(layout.save_marker) and not has_data(site.place.path):
        unit = None if site.half_switched else layout.data_unit
    if not mount_on(site.place.path) and unit_properties(layout.mount_unit, "LoadState")["LoadState"] == ["loaded"]:
        unit = unit or layout.mount_unit
    if unit:
        raise RemedyError(f"The storage of {name} is not in place. On its host, run `systemctl start '{unit}'`.")


def _room(path: str, leftovers: str) -> dict[str, Any]:
    """What an interrupted attempt left counts as free: the next one removes it first."""
    existing = path
    while not os.path.exists(existing):
        existing = os.path.dirname(existing)
    return {"path": path, "device": os.stat(existing).st_dev, "free": free_space(path) + used_bytes(leftovers)}
