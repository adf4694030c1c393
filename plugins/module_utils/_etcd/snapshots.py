"""Keep snapshots at a destination: reuse a fresh one, land a new one atomically, prune old ones."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Any

from .._copies.copy import Copy
from .._copies.reading import read_snapshot
from .._copies.retention import prune
from .._errors import RemedyError
from .._files import free_space, sync
from .._quantities import MIB, format_size
from .snapshot_file import inspect, verified_sha256

DEFAULT_PURPOSE = "scheduled"
TIME_STAMP = r"\d{8}T\d{6}\.\d{3}Z"
_STAGING = ".remedy-etcd-partial"
# The destination may share its disk with etcd, which needs room for its next log segment.
_RESERVE = 64 * MIB


@dataclass
class SnapshotRequest:
    dest: str
    db_size: int
    check_mode: bool = False
    max_age: float | None = None
    # A file without a name that takes the data. Then dest becomes a link to it.
    stand_in: str | None = None
    # False if whoever fetches it checks it on the way.
    verify: bool = True
    # The option that has chosen dest, for errors.
    option: str = "dest"
    # The rest is for a folder of snapshots.
    keep: int | None = None
    purpose: str = DEFAULT_PURPOSE
    cluster_id: str = ""
    # Tells this cluster from others that have its id.
    fingerprint: str = ""
    revision: int = 0


def ensure_snapshot(request: SnapshotRequest, save: Callable[[str], None]) -> dict[str, Any]:
    folder, name = _destination(request)
    try:
        if request.check_mode:
            return _converge(request, folder, name, save)
        os.makedirs(folder, mode=0o700, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            # Runs that share a folder take turns, so the second finds the first one's snapshot.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            return _converge(request, folder, name, save)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise RemedyError(
            f"The snapshot cannot be written to {folder}: {error.strerror}. Choose another {request.option}."
        ) from None


def _destination(request: SnapshotRequest) -> tuple[str, str | None]:
    """The folder, and the file's name if dest gives one."""
    path = os.path.abspath(os.path.expanduser(request.dest))
    if re.search(r"/member/(snap|wal)(/|$)", os.path.realpath(path)):
        raise RemedyError(f"dest: {path} is among etcd's own files. Choose a place outside the data directory.")
    looks_like_file = os.path.exists(path) or os.path.splitext(path)[1]
    if os.path.isdir(path) or request.dest.endswith("/") or (request.keep and not looks_like_file):
        return path, None
    if request.keep:
        raise RemedyError(f"keep needs a folder, but dest names the file {path}. End dest with a slash.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise RemedyError(f"dest: {path} is not a regular file. Choose another dest.")
    return os.path.dirname(path), os.path.basename(path)


def _converge(request: SnapshotRequest, folder: str, name: str | None, save: Callable[[str], None]) -> dict[str, Any]:
    ending = f"-{request.purpose}-{request.fingerprint}.db"
    series = f"etcd-{request.cluster_id}-{TIME_STAMP}{re.escape(ending)}"
    names = sorted(os.listdir(folder), reverse=True) if os.path.isdir(folder) else []
    existing = [os.path.join(folder, one) for one in names if re.fullmatch(re.escape(name) if name else series, one)]
    result = _fresh(existing[0], request.max_age) if existing else None
    taken = result is None
    if result is None:
        path = os.path.join(folder, name or f"etcd-{request.cluster_id}-{time_stamp()}{ending}")
        require_room(folder, request.db_size)
        planned = {"path": path, "size": None, "sha256": None, "revision": None}
        result = planned if request.check_mode else _take(path, save, request)
    older = [path for path in existing if path != result["path"]]
    removed, spared = (
        _prune(str(result["path"]), older, request) if request.keep and older[request.keep - 1 :] else ([], [])
    )
    if not request.check_mode:
        for path in removed:
            os.remove(path)
    return {**result, "changed": taken or bool(removed), "removed": removed, "spared": spared, "existing": existing}


def time_stamp() -> str:
    return datetime.now(timezone.utc).strftime("%Y%m%dT%H%M%S.%f")[:-3] + "Z"


def _prune(newest: str, older: list[str], request: SnapshotRequest) -> tuple[list[str], list[str]]:
    """The paths to remove, and those that stay beyond `keep`."""
    for every_row in (False, True):
        copies = [_copy_in(path, every_row) for path in older]
        if os.path.exists(newest):
            taken = _copy_in(newest, every_row)
        else:
            # Check mode expects the next one to go on from the last, unless the revision has fallen.
            taken = replace(copies[0] if copies[0].revision <= request.revision else Copy(), path=newest)
        pruning = prune(taken, copies, request.keep, _date_in(time_stamp()), _is_whole)
        if not pruning.spared:
            break
    return [copy.path for copy in pruning.removed], [copy.path for copy in pruning.spared]


def _copy_in(path: str, every_row: bool) -> Copy:
    with contextlib.suppress(RemedyError):
        return replace(read_snapshot(path, every_row), written_at=_date_in(path))
    return Copy(path=path)


def _date_in(name: str) -> int:
    """Only to compare. It comes from the name, since a copied file does not keep its date."""
    return int(re.sub(r"\D", "", re.findall(TIME_STAMP, name)[-1]))


def _is_whole(path: str) -> bool:
    with open(path, "rb") as file:
        return verified_sha256(file) is not None


def _fresh(path: str, max_age: float | None) -> dict[str, Any] | None:
    if max_age and 0 <= time.time() - os.path.getmtime(path) < max_age:
        with contextlib.suppress(RemedyError):
            return inspect(path)
    return None


def require_room(folder: str, db_size: int) -> None:
    free = free_space(folder)
    if free < db_size + _RESERVE:
        raise RemedyError(
            f"{folder} has {format_size(free)} free, and the snapshot needs {format_size(db_size + _RESERVE)}. "
            "Free some space, or choose another dest."
        )


def _take(path: str, save: Callable[[str], None], request: SnapshotRequest) -> dict[str, Any]:
    staging = os.path.join(os.path.dirname(path), _STAGING)
    shutil.rmtree(staging, ignore_errors=True)
    os.mkdir(staging, 0o700)
    try:
        partial = os.path.join(staging, "snapshot")
        # etcdctl writes to the second name, and renames that.
        for name in (partial, f"{partial}.part") if request.stand_in else ():
            os.symlink(str(request.stand_in), name)
        save(partial)
        result = inspect(partial, request.verify)
        os.chmod(partial, 0o600)
        sync(partial)
        os.replace(partial, path)
        sync(os.path.dirname(path))
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return {**result, "path": path}
