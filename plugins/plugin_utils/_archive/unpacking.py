"""Get at the snapshot in a file that is encrypted, compressed, or both."""

from __future__ import annotations

import contextlib
import gzip
import hashlib
import itertools
import os
import zipfile
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import IO, BinaryIO, NamedTuple

from ...module_utils._copies.copy import Copy
from ...module_utils._copies.reading import read_open_snapshot
from ...module_utils._errors import RemedyError
from ...module_utils._etcd.bbolt import BadDatabaseError, Database, is_database
from ...module_utils._etcd.snapshot_file import verified_sha256
from ...module_utils._quantities import MIB
from .._base import age, streams
from .._base.report import Report
from .store import BackupStore
from .transit import Transit

_GZIP, _ZIP = b"\x1f\x8b", b"PK\3\4"
_NOT_UNPACKED = {b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh": "bzip2"}
_HEAD = 32
_MOST_LAYERS = 3


class Snapshot(NamedTuple):
    """A plain and whole one."""

    # For `Transit.open`.
    path: str
    size: int
    sha256: str
    copy: Copy


class Unpacker:
    """What it makes is left in `transit`."""

    def __init__(self, identity: str | None, transit: Transit, report: Report) -> None:
        self.identity, self.transit, self.report = identity, transit, report
        # The SHA-256 of each file that it has downloaded, by path, which spares a second download.
        self.downloaded: dict[str, str] = {}

    def snapshot(self, store: BackupStore, path: str, every_row: bool) -> Snapshot:
        return _checked(self.content(store, path), path, self.transit, every_row)

    def content(self, store: BackupStore, path: str) -> str:
        """Where `Transit.open` finds it."""
        current = path if store.is_local else self._download(store, path)
        for _layer in range(_MOST_LAYERS):
            with self.transit.open(current) as source:
                if not (unwrap := self._unwrapper(source, path)):
                    break
                with self.transit.create() as target:
                    unwrap(target)
            if current != path:
                os.remove(current)
            current = target.name
        return current

    def _download(self, store: BackupStore, path: str) -> str:
        size, digest = status.size if (status := store.status_of(path)) else 0, hashlib.sha256()
        with store.open(path) as file, self.transit.create() as target:
            pieces = self.report.counted(f"downloading {path}", streams.pieces_of(file), size)
            first = next(pieces, b"")
            source = streams.reader(streams.passing(itertools.chain([first], pieces), digest.update))
            if first.startswith(age.MAGIC):
                self._decrypt(source, target, path, size)
            else:
                self.transit.require_room(size)
                target.writelines(streams.pieces_of(source))
        self.downloaded[path] = digest.hexdigest()
        return target.name

    def _unwrapper(self, source: BinaryIO, path: str) -> Callable[[BinaryIO], None] | None:
        head = source.read(_HEAD)
        source.seek(0)
        if head.startswith(age.MAGIC):
            return lambda target: self._decrypt(source, target, path, os.fstat(source.fileno()).st_size)
        if head.startswith(_GZIP):
            return lambda target: _gunzip(source, target, path, self.transit)
        # k3s and RKE2 compress their snapshots this way.
        if head.startswith(_ZIP):
            return lambda target: _unzip(source, target, path, self.transit)
        if tool := next((tool for magic, tool in _NOT_UNPACKED.items() if head.startswith(magic)), None):
            raise RemedyError(f"{path} is compressed with {tool}. Unpack it, and give the snapshot that it holds.")
        return None

    def _decrypt(self, source: BinaryIO, target: BinaryIO, path: str, size: int) -> None:
        if not self.identity:
            raise RemedyError(f"{path} is encrypted. Give the file with its private key as remedy_restore_identity.")
        self.transit.require_room(size)
        try:
            age.decrypt(source, target, path, self.identity)
        except age.IdentityError as error:
            raise RemedyError(f"{error} The identity file is set in remedy_restore_identity.") from None


def _gunzip(source: BinaryIO, target: BinaryIO, path: str, transit: Transit) -> None:
    try:
        with gzip.open(source) as packed:
            _copy(packed, target, path, transit)
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise RemedyError(f"{path} is a gzip file that is cut short or damaged. Use another backup.") from None


def _unzip(source: BinaryIO, target: BinaryIO, path: str, transit: Transit) -> None:
    damage = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
    with contextlib.suppress(*damage), zipfile.ZipFile(source) as archive:
        if len(entries := [entry for entry in archive.infolist() if not entry.is_dir()]) == 1:
            transit.require_room(entries[0].file_size)
            with archive.open(entries[0]) as packed:
                _copy(packed, target, path, transit)
            return
    raise RemedyError(f"{path} is a zip file that is damaged, or holds more than one snapshot. Unpack it yourself.")


def _copy(packed: IO[bytes] | gzip.GzipFile, target: BinaryIO, path: str, transit: Transit) -> None:
    """gzip does not tell the size beforehand, so stop at the wrong content, and before the disk is full."""
    piece = packed.read(MIB)
    if not (is_database(piece) or piece.startswith((age.MAGIC, _GZIP, _ZIP))):
        raise RemedyError(f"What is packed in {path} is not an etcd snapshot. Unpack it, and give the snapshot itself.")
    while piece:
        transit.require_room(64 * MIB)
        target.write(piece)
        piece = packed.read(4 * MIB)


def _checked(plain: str, path: str, transit: Transit, every_row: bool) -> Snapshot:
    with transit.open(plain) as file, transit.open(plain) as hashed, ThreadPoolExecutor(1) as pool:
        try:
            size = Database(file).file_size
        except BadDatabaseError as error:
            raise RemedyError(f"{path} {error}. Use another backup.") from None
        # Hashing does not hold Python's lock, so the rows are read meanwhile. Its verdict comes first.
        reading = pool.submit(read_open_snapshot, file, path, every_row)
        if not (sha256 := verified_sha256(hashed)):
            raise RemedyError(
                f"{path} does not end with its checksum: it is damaged, or is a copy of a member's database and not "
                "a snapshot. Use another backup, or survivors."
            )
        return Snapshot(plain, size, sha256, reading.result())
