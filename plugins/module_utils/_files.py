"""Durable file handling on a host."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import struct

from ._errors import RemedyError
from ._quantities import MIB, format_size

MAX_TEXT_SIZE = 8 * MIB
SELINUX_LABEL = "security.selinux"
_AT_FDCWD, _STATX_BTIME = -100, 0x800
# Of struct statx: the fields that were filled in, and the birth time in seconds and nanoseconds.
_STATX = struct.Struct("=I76xqI164x")


def sync(path: str) -> None:
    """Flush a file, or a folder's entries, to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(path: str, mode: int) -> None:
    """With its parents, so that it outlasts a power cut."""
    parent = os.path.dirname(path)
    if not os.path.isdir(path):
        make_folder(parent, 0o755)
        os.makedirs(path, mode, exist_ok=True)
        sync(parent)


def rename(source: str, target: str) -> None:
    """So that it outlasts a power cut."""
    os.rename(source, target)
    for folder in dict.fromkeys(map(os.path.dirname, (target, source))):
        sync(folder)


def free_space(path: str) -> int:
    """Free bytes on the filesystem that holds the path, or that would hold it."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return shutil.disk_usage(path).free


def birth_time(path: str) -> float | None:
    """None where the filesystem or the C library does not tell. Python's stat has no birth time on Linux."""
    statx, status = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_STATX.size)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, status):
        return None
    filled, seconds, nanoseconds = _STATX.unpack(status.raw)
    return seconds + nanoseconds / 1e9 if filled & _STATX_BTIME and seconds else None


def label_of(path: str) -> bytes | None:
    try:
        return os.getxattr(path, SELINUX_LABEL)
    except OSError:
        return None


def copy_identity(source: str, target: str) -> None:
    """Give the target the source's owner, mode and extended attributes, SELinux label included."""
    status = os.stat(source)
    os.chown(target, status.st_uid, status.st_gid)
    os.chmod(target, status.st_mode & 0o7777)
    with contextlib.suppress(OSError):
        for name in os.listxattr(source):
            os.setxattr(target, name, os.getxattr(source, name))


def link_target(path: str) -> str | None:
    """None unless it is a symbolic link."""
    return os.path.join(os.path.dirname(path), os.readlink(path)) if os.path.islink(path) else None


def partial_name(path: str) -> str:
    """For what will be renamed to this path. kubelet loads every manifest except those that start with a dot."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.remedy-partial")


def write_atomically(path: str, content: bytes, mode: int = 0o600) -> None:
    """Replace a file in one step. An existing one keeps its identity; a new one gets the mode."""
    path = os.path.realpath(path)
    partial = partial_name(path)
    try:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
        if os.path.exists(path):
            copy_identity(path, partial)
        else:
            os.chmod(partial, mode)
        sync(partial)
        os.replace(partial, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)
    sync(os.path.dirname(path))


def read_exact(path: str) -> str | None:
    """A configuration file's text with its line ends and byte order mark, or None if there is no file."""
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_TEXT_SIZE + 1)
        if len(content) > MAX_TEXT_SIZE:
            raise RemedyError(f"{path} is over the limit of {format_size(MAX_TEXT_SIZE)} for a configuration file.")
        return content.decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise RemedyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
