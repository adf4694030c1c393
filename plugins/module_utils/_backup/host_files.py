"""Pack the files without which a snapshot cannot be used. Only their names go back in the reply."""

from __future__ import annotations

import contextlib
import glob
import grp
import os
import pwd
import socket
import tarfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from .._errors import RemedyError
from .._files import link_target
from .._host.calls import unit_files
from .._host.processes import find_processes, read_unit
from .._quantities import MIB, format_size
from .._wire import repeatable

APISERVER_FILE_FLAGS = (
    "encryption-provider-config",
    "service-account-key-file",
    "service-account-signing-key-file",
    "client-ca-file",
    "etcd-cafile",
    "etcd-certfile",
    "etcd-keyfile",
)
_MAX_SIZE = 256 * MIB


@repeatable
def pack(target: str, patterns: list[str], units: list[str], etcd_servers: list[str]) -> dict[str, Any]:
    """`patterns` match files or folders. `etcd_servers` picks the running apiservers whose files are wanted."""
    paths = [path for pattern in patterns for path in sorted(glob.glob(pattern))]
    for unit in units:
        with contextlib.suppress(RemedyError):
            paths += [*unit_files(unit), *read_unit(unit).environment_files]
    unreadable: list[str] = []
    # Name in the archive -> where it is read.
    sources = {file: file for path in paths for file in _files_in(path, unreadable)}
    for name, source in _apiserver_files(etcd_servers):
        if not os.path.isfile(source):
            unreadable.append(name)
        elif not any(os.path.samefile(source, known) for known in sources.values()):
            sources[name] = source
    unreadable += [name for name, source in sources.items() if not os.access(source, os.R_OK)]
    sources = {name: source for name, source in sorted(sources.items()) if name not in unreadable}
    if sum(map(os.path.getsize, sources.values())) > _MAX_SIZE:
        raise RemedyError(
            f"The keys and configuration on this host are over the limit of {format_size(_MAX_SIZE)}. "
            f"The largest is {max(sources.values(), key=os.path.getsize)}: move away what does not belong there."
        )
    descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    with open(descriptor, "wb") as file, tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
        for name, source in sources.items():
            # kubelet renews its certificate only if the current one is a link.
            archive.dereference = not (name.endswith("-current.pem") and link_target(name) in sources)
            archive.add(source, name.lstrip("/"), filter=_with_relative_link)
    folders = {str(folder) for name in sources for folder in PurePosixPath(name).parents if os.path.isdir(folder)}
    return {
        "packed": list(sources),
        "unreadable": sorted(set(unreadable)),
        "hostname": socket.gethostname(),
        "folders": {folder: _mode_and_owner(folder) for folder in sorted(folders - {"/", "."})},
    }


def _with_relative_link(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """So that it holds wherever the archive is unpacked."""
    if entry.issym() and os.path.isabs(entry.linkname):
        entry.linkname = os.path.relpath(entry.linkname, os.path.dirname(f"/{entry.name}"))
    return entry


def _mode_and_owner(path: str) -> list[Any]:
    status = os.stat(path)
    user, group = str(status.st_uid), str(status.st_gid)
    with contextlib.suppress(KeyError):
        user = pwd.getpwuid(status.st_uid).pw_name
    with contextlib.suppress(KeyError):
        group = grp.getgrgid(status.st_gid).gr_name
    return [status.st_mode & 0o777, user, group]


def _files_in(path: str, unreadable: list[str]) -> list[str]:
    if not os.path.isdir(path):
        return [path] if os.path.isfile(path) else []
    walk = os.walk(path, onerror=lambda error: unreadable.append(error.filename))
    paths = (os.path.join(folder, name) for folder, _folders, names in walk for name in names)
    return list(filter(os.path.isfile, paths))


def _apiserver_files(etcd_servers: list[str]) -> Iterator[tuple[str, str]]:
    """Each file's name as the apiserver sees it, and a path that reaches it even inside a container."""
    for process in find_processes("kube-apiserver"):
        if process.is_trusted() and process.flag("etcd-servers") in etcd_servers:
            for name in filter(None, map(process.flag, APISERVER_FILE_FLAGS)):
                yield name, process.reach(name)
