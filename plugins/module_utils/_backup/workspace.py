"""A folder on the host in which a backup's files wait for the controller to fetch them."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil
import tempfile
import time
from typing import Any

from .._copies.reading import read_open_snapshot
from .._errors import RemedyError
from .._files import free_space
from .._quantities import format_size
from .._wire import repeatable

_PREFIX = "remedy-etcd-backup-"


@repeatable
def check_room(parent: str, needed: int) -> None:
    if not os.path.isdir(parent):
        raise RemedyError(f"staging_dir: {parent} is not a folder on the task's host. Choose one that exists.")
    if (free := free_space(parent)) < needed:
        raise RemedyError(
            f"{parent} on the task's host has {format_size(free)} free, and the backup needs {format_size(needed)} "
            "there for a while. Free some space, or choose another staging_dir (remedy_backup_staging_dir)."
        )


@repeatable
def create(parent: str, owner: str) -> str:
    return tempfile.mkdtemp(prefix=f"{_PREFIX}{owner}-", dir=parent)


@repeatable
def folders(parents: list[str]) -> list[dict[str, Any]]:
    """This user's, each with its `path`, its `owner`, and the seconds for which it has been `idle`."""
    found = []
    for path in (path for parent in parents for path in glob.glob(os.path.join(glob.escape(parent), f"{_PREFIX}*"))):
        with contextlib.suppress(FileNotFoundError):
            if (status := os.lstat(path)).st_uid == os.geteuid():
                owner = os.path.basename(path)[len(_PREFIX) :].partition("-")[0]
                found.append({"path": path, "owner": owner, "idle": time.time() - status.st_mtime})
    return found


@repeatable
def describe_snapshot(path: str) -> dict[str, Any]:
    """As a Copy. The controller passes the file on as it comes, and so cannot read it at random."""
    with open(path, "rb") as file:
        return read_open_snapshot(file, "The snapshot", every_row=True).as_json()


@repeatable
def hand_over(path: str, user_id: int) -> None:
    """Let the connection's own user read one file: a transfer does not run under become."""
    if user_id in (0, os.geteuid()):
        return
    if os.geteuid() != 0:
        raise RemedyError("A backup cannot be fetched when become_user is not root. Become root, or use no become.")
    os.chown(path, user_id, -1)
    # The folder stays ours, so that user can put nothing in it. Each file in it is private.
    os.chmod(os.path.dirname(path), 0o711)


@repeatable
def discard(folder: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(folder)
