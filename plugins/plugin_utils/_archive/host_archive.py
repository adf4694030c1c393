"""Read one host's files from a backup. Only what the manifest lists is ever returned."""

from __future__ import annotations

import hashlib
import posixpath
import tarfile
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import IO, cast

from ...module_utils._errors import RemedyError
from .catalogue import Backup, verify
from .unpacking import Unpacker


@dataclass(frozen=True)
class HostFile:
    path: str
    mode: int
    user: str
    group: str
    # What a symbolic link points to, which is another of these files.
    link: str = ""
    content: bytes = field(default=b"", repr=False)

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def files_of(backup: Backup, host: str, unpacker: Unpacker) -> list[HostFile]:
    stored, listed = backup.host_files[host], backup.host_paths.get(host, [])
    verify(backup, [stored])
    path = backup.path_of(stored)
    try:
        with (
            unpacker.transit.open(unpacker.content(backup.store, path)) as file,
            tarfile.open(fileobj=file, mode="r:") as archive,
        ):
            files = [_read(archive, entry, listed, path) for entry in archive]
    except (tarfile.TarError, KeyError):
        raise RemedyError(f"{path} is not a whole tar file. Use another backup.") from None
    plain = {file.path for file in files if not file.link}
    for link in (file for file in files if file.link):
        if posixpath.join(posixpath.dirname(link.path), link.link) not in plain:
            raise RemedyError(f"In {path}, {link.path} is a link that leads out of the backup. Use another backup.")
    return files


def _read(archive: tarfile.TarFile, entry: tarfile.TarInfo, listed: Collection[str], path: str) -> HostFile:
    name = f"/{entry.name}"
    is_plain = name == posixpath.normpath(name) and not name.startswith("//") and not entry.issparse()
    if name not in listed or not is_plain or not (entry.isfile() or entry.issym() or entry.islnk()):
        raise RemedyError(f"{path} has {name!r}, which is not a file that its manifest lists. Use another backup.")
    owner = entry.uname or str(entry.uid), entry.gname or str(entry.gid)
    if entry.issym():
        return HostFile(name, entry.mode & 0o777, *owner, link=entry.linkname)
    return HostFile(name, entry.mode & 0o777, *owner, content=cast(IO[bytes], archive.extractfile(entry)).read())
