"""A snapshot that is saved where the task runs, and has no name while it is read there."""

from __future__ import annotations

import contextlib
import fcntl
import glob
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import BinaryIO

from .._errors import RemedyError
from .._files import free_space
from .._quantities import MIB, format_size
from .bbolt import BadDatabaseError

# Memory comes first: writing the copy to a disk that etcd uses would slow its log.
_IN_MEMORY, _ON_DISK = "/dev/shm", "/var/tmp"
_FOLDER_PREFIX = "remedy-etcd-keyspace-"
_RESERVE = 256 * MIB


@contextlib.contextmanager
def scratch_snapshot(save: Callable[[str], None], db_size: int, scratch_dir: str | None) -> Iterator[BinaryIO]:
    parents = [os.path.expanduser(scratch_dir)] if scratch_dir else [_IN_MEMORY, _ON_DISK]
    with contextlib.ExitStack() as stack:
        try:
            for parent in parents:
                _remove_abandoned(parent)
            with _private_folder(_with_room(parents, db_size)) as folder:
                path = os.path.join(folder, "snapshot")
                save(path)
                file = stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise RemedyError(
                f"The temporary snapshot cannot be written to {' or '.join(parents)}: {error.strerror}. "
                "Give another folder as scratch_dir."
            ) from None
        try:
            yield file
        except BadDatabaseError as error:
            raise RemedyError(f"The member's snapshot {error}. Run remedy.etcd.diagnose.") from None


def _with_room(parents: list[str], db_size: int) -> str:
    """The first folder where the copy leaves as much again free, which etcd needs for a defrag."""
    needed = 2 * db_size + _RESERVE
    room = {parent: _room(parent) for parent in parents if os.path.isdir(parent)}
    for parent, free in room.items():
        if free >= needed and os.access(parent, os.W_OK):
            return parent
    found = ", ".join(f"{parent} has {format_size(free)}" for parent, free in room.items())
    raise RemedyError(
        f"Reading the keyspace needs a writable folder with {format_size(needed)} free for a temporary snapshot, and "
        f"{found or f'{parents[-1]} is not a folder'}. Give another as scratch_dir (in playbooks, remedy_scratch_dir)."
    )


def _room(folder: str) -> int:
    if folder != _IN_MEMORY:
        return free_space(folder)
    with open("/proc/meminfo") as file:
        available = re.search(r"MemAvailable: *(\d+) kB", file.read())
    # What the kernel calls available includes its cache of etcd's database, so take no more than half.
    return min(free_space(folder), int(available[1]) * 1024 // 2 if available else 0)


@contextlib.contextmanager
def _private_folder(parent: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX, dir=parent) as folder, _locked(folder):
        yield folder


def _remove_abandoned(parent: str) -> None:
    """A run that was killed leaves its folder behind, unlocked. An empty one may be about to be locked."""
    for folder in glob.glob(os.path.join(glob.escape(parent), f"{_FOLDER_PREFIX}*")):
        with contextlib.suppress(OSError):
            if os.lstat(folder).st_uid == os.geteuid() and os.listdir(folder):
                with _locked(folder):
                    shutil.rmtree(folder)


@contextlib.contextmanager
def _locked(folder: str) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
