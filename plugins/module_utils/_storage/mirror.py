"""Make one data directory equal to another, by content. Timestamps say nothing about a file that is mapped."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat

from .._errors import RemedyError
from .._files import SELINUX_LABEL, copy_identity, label_of, sync
from .._quantities import MIB
from .layout import is_kept_aside

_BLOCK = MIB // 4


def entries(folder: str) -> list[str]:
    """The member's data at the top of a data directory."""
    return sorted(name for name in os.listdir(folder) if not is_kept_aside(name))


def used_bytes(folder: str) -> int:
    total = 0
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not is_kept_aside(name)]
        for name in files:
            with contextlib.suppress(FileNotFoundError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def mirror(source: str, target: str, live: bool = False) -> None:
    """Compare every block, write those that differ, and read them back from the device.

    Of a `live` member the copy is only a head start: its files change, come and go meanwhile.
    """
    names = entries(source)
    for name in set(entries(target)) - set(names):
        remove(os.path.join(target, name))
    for name in names:
        try:
            _mirror_entry(os.path.join(source, name), os.path.join(target, name), live)
        except FileNotFoundError:
            if not live:
                raise
    _keep_identity(source, target)
    sync(target)


def same_content(first: str, second: str) -> bool:
    """Whether two folders of plain files hold the same."""
    names = entries(first)
    if names != entries(second):
        return False
    for name in names:
        with open(os.path.join(first, name), "rb") as one, open(os.path.join(second, name), "rb") as other:
            while (block := one.read(_BLOCK)) == (theirs := other.read(_BLOCK)) and block:
                pass
            if block != theirs:
                return False
    return True


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.remove(path)


def _mirror_entry(source: str, target: str, live: bool) -> None:
    status = os.lstat(source)
    kind = stat.S_IFMT(status.st_mode)
    if os.path.lexists(target) and (kind == stat.S_IFLNK or stat.S_IFMT(os.lstat(target).st_mode) != kind):
        remove(target)
    if kind == stat.S_IFDIR:
        os.makedirs(target, mode=0o700, exist_ok=True)
        mirror(source, target, live)
    elif kind == stat.S_IFLNK:
        os.symlink(os.readlink(source), target)
        os.lchown(target, status.st_uid, status.st_gid)
    elif kind == stat.S_IFREG:
        _mirror_file(source, target, live)


def _mirror_file(source: str, target: str, live: bool) -> None:
    with contextlib.ExitStack() as stack:
        reader = stack.enter_context(open(os.open(source, os.O_RDONLY | os.O_NOFOLLOW), "rb"))
        writer = stack.enter_context(open(os.open(target, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b"))
        written, offset = [], 0
        while block := reader.read(_BLOCK):
            if block != os.pread(writer.fileno(), len(block), offset):
                writer.seek(offset)
                writer.write(block)
                written.append(offset)
            offset += len(block)
        writer.flush()
        writer.truncate(offset)
        _keep_identity(source, target)
        os.fsync(writer.fileno())
        for offset in written:
            # Whoever compares this block next gets it from the device, not from the cache.
            os.posix_fadvise(writer.fileno(), offset, _BLOCK, os.POSIX_FADV_DONTNEED)
        for offset in [] if live else written:
            if os.pread(reader.fileno(), _BLOCK, offset) != os.pread(writer.fileno(), _BLOCK, offset):
                raise RemedyError(f"{target} reads back differently from {source}. Check that device.")


def _keep_identity(source: str, target: str) -> None:
    copy_identity(source, target)
    status = os.stat(source)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    if (label := label_of(source)) and label != label_of(target):
        os.setxattr(target, SELINUX_LABEL, label)
