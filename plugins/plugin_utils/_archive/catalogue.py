"""Find and check the backups in a store. A backup is some files and a manifest; docs/backup.md has the format."""

from __future__ import annotations

import contextlib
import json
import posixpath
import re
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from ...module_utils._copies.copy import Copy
from ...module_utils._errors import RemedyError
from ...module_utils._etcd.snapshots import TIME_STAMP, time_stamp
from ...module_utils._quantities import MIB
from .._base.places import in_bucket, tidied
from .._copies.table import CLOCK_SLACK
from .._platforms.record import Task
from .._platforms.registry import platform_of
from .bucket import Bucket
from .folder import Folder
from .identity import Identity
from .setup import Setup
from .store import MANIFEST, BackupStore, StoredFile

FORMAT = 1
# The fields of a copy that a manifest keeps, so that an encrypted backup can be compared without its key.
RECORDED = ("applied", "witness", "branches", "keys", "encryption_keys")
# As `new_path` names a backup.
NAME = re.compile(rf"etcd-(?P<cluster_id>[0-9a-f]+)-{TIME_STAMP}")
_READ_AT_ONCE = 8


class UnusableBackupError(RemedyError):
    """A fault of one backup, and not of the place where it is."""


@dataclass(frozen=True)
class Backup:
    store: BackupStore = field(compare=False, repr=False)
    path: str
    taken_at: float
    cluster: Identity
    member: str
    revision: int
    etcd_version: str
    # The public keys that its files are encrypted to.
    recipients: list[str]
    # The member was up to date, and had the key hash of a majority.
    confirmed: bool
    rehearsed: bool
    snapshot: StoredFile
    # The size of the snapshot itself, which encryption adds to.
    snapshot_size: int
    # Host -> a tar file of its PKI and configuration.
    host_files: dict[str, StoredFile]
    # Host -> the paths in that tar file.
    host_paths: dict[str, list[str]]
    # What tells its history from others. Empty in a backup of release 1.1.0.
    history: dict[str, Any] = field(default_factory=dict)
    # Host -> how it ran its member. Empty there too.
    setups: dict[str, Setup] = field(default_factory=dict)

    @property
    def is_dependable(self) -> bool:
        """Its cluster had lost nothing, and its date can be believed."""
        return not self.history.get("lost") and self.age > -CLOCK_SLACK

    @property
    def encrypted(self) -> bool:
        return bool(self.recipients)

    @property
    def age(self) -> float:
        return time.time() - self.taken_at

    def path_of(self, stored: StoredFile) -> str:
        return posixpath.join(self.path, stored.name)

    @property
    def files(self) -> list[StoredFile]:
        return [self.snapshot, *self.host_files.values()]


def store_at(place: str) -> BackupStore:
    """`place` is as the user gave it."""
    found = in_bucket(place)
    return Bucket(tidied(place), found[0]) if found else Folder(tidied(place))


def new_path(store: BackupStore, cluster: Identity) -> str:
    return posixpath.join(store.place, f"etcd-{cluster.id}-{time_stamp()}")


def is_backup(store: BackupStore, path: str) -> bool:
    return store.status_of(posixpath.join(path, MANIFEST)) is not None


def named_backup(store: BackupStore) -> Backup | None:
    """If the user has named one backup, and not a store of them."""
    return read_backup(store, store.place) if is_backup(store, store.place) else None


def backups_at(store: BackupStore) -> list[Backup]:
    """The one that the user has named, or else all there, newest first."""
    return [named] if (named := named_backup(store)) else survey(store)[0]


def read_backup(store: BackupStore, path: str) -> Backup:
    file_name = posixpath.join(path, MANIFEST)
    try:
        with store.open(file_name) as file:
            manifest = json.loads(file.read(16 * MIB))
        if manifest["format"] != FORMAT:
            raise UnusableBackupError(
                f"{path} is a backup of format {manifest['format']}. Use a newer remedy.etcd for it."
            )
        return Backup(
            store=store,
            path=path,
            taken_at=datetime.fromisoformat(manifest["taken_at"]).timestamp(),
            cluster=Identity(**manifest["cluster"]),
            member=manifest["member"],
            revision=int(manifest["revision"]),
            etcd_version=manifest["etcd_version"],
            recipients=list(manifest["recipients"]),
            confirmed=manifest["confirmed"],
            rehearsed=manifest["rehearsed"],
            snapshot=_stored(manifest["snapshot"]),
            snapshot_size=int(manifest["snapshot_size"]),
            host_files={host: _stored(entry) for host, entry in manifest["host_files"].items()},
            host_paths=manifest["host_paths"],
            history=_history(manifest.get("history", {})),
            setups={host: Setup(**entry) for host, entry in manifest.get("setups", {}).items()},
        )
    except OSError as error:
        raise UnusableBackupError(f"{file_name} cannot be read: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UnusableBackupError(
            f"{file_name} is damaged. The snapshot file beside it can still be used by itself."
        ) from None


def publish(backup: Backup) -> None:
    """Once its files have been added to the store."""
    taken_at = datetime.fromtimestamp(backup.taken_at, timezone.utc).isoformat(timespec="microseconds")
    manifest = {"format": FORMAT, **vars(backup), "taken_at": taken_at}
    del manifest["store"], manifest["path"]
    backup.store.publish(backup.path, f"{json.dumps(manifest, indent=2, default=vars)}\n".encode())


def verify(backup: Backup, files: list[StoredFile] | None = None) -> None:
    """Compare the files, by default all, with the manifest. This needs no key."""
    for stored in files or backup.files:
        path = backup.path_of(stored)
        try:
            with backup.store.open(path) as file:
                found = StoredFile.of(stored.name, file)
        except OSError as error:
            raise UnusableBackupError(f"{path} cannot be read: {error.strerror}. Use another backup.") from None
        if found != stored:
            raise UnusableBackupError(
                f"{path} is cut short or damaged: it does not match its manifest. Use another backup."
            )


def is_intact(backup: Backup) -> bool:
    with contextlib.suppress(UnusableBackupError):
        verify(backup)
        return True
    return False


def backups_in(place: str) -> list[Backup]:
    """Every cluster's backups, newest first. What is unfinished or has no readable manifest is left out."""
    return survey(store_at(place))[0]


def survey(store: BackupStore) -> tuple[list[Backup], dict[str, str]]:
    """The backups, newest first; and by path, why each that looks like one cannot be read."""
    try:
        paths = store.paths()
    except OSError as error:
        raise RemedyError(f"The backups in {store.place} cannot be listed: {error.strerror}.") from None

    def read(path: str) -> Backup | str:
        try:
            return read_backup(store, path)
        except UnusableBackupError as error:
            return str(error) if NAME.fullmatch(posixpath.basename(path)) or is_backup(store, path) else ""

    with ThreadPoolExecutor(_READ_AT_ONCE) as pool:
        found = dict(zip(paths, pool.map(read, paths), strict=True))
    backups = [one for one in found.values() if isinstance(one, Backup)]
    unreadable = {path: fault for path, fault in found.items() if isinstance(fault, str) and fault}
    # A date in the future is wrong, so it says nothing.
    return sorted(backups, key=lambda backup: (backup.age > -CLOCK_SLACK, backup.taken_at), reverse=True), unreadable


def are_of_one_cluster(backups: Sequence[Backup]) -> bool:
    """Some may be from before a restore."""
    return all(one.cluster.resembles_but_for_id(backups[0].cluster) for one in backups[1:])


def last_backup(backups: Sequence[Backup], cluster: Identity, rehearsed: bool = False) -> Backup | None:
    """This cluster's newest dependable backup whose files are all there. Their content is not read."""
    ours = (backup for backup in backups if backup.is_dependable and backup.cluster.resembles(cluster))
    return next((backup for backup in ours if (backup.rehearsed or not rehearsed) and _is_complete(backup)), None)


def last_backup_of_members(backups: Sequence[Backup], cluster: Identity) -> Backup | None:
    """Like `last_backup`, but it may be from before a restore."""
    ours = (one for one in backups if one.is_dependable and one.cluster.resembles_but_for_id(cluster))
    return next(filter(_is_complete, ours), None)


def way_to_files(backups: Sequence[Backup], place: str, host: str, address: str | None) -> dict[str, Any] | None:
    """For a host without etcd whose files are in one of these backups: what the restore playbook must be told."""
    for backup in backups:
        names = {name for name, setup in backup.setups.items() if {host, address} & set(setup.addresses)} | {host}
        for name in names & set(backup.host_files):
            if name not in backup.setups or platform_of(vars(backup.setups[name])).may(Task.RESTORE):
                return {"place": place, "encrypted": backup.encrypted}
    return None


def _history(history: dict[str, Any]) -> dict[str, Any]:
    """Raises as the rest of a damaged manifest does."""
    Copy.from_json({name: history[name] for name in RECORDED if history})
    return history


def _is_complete(backup: Backup) -> bool:
    found = ((backup.store.status_of(backup.path_of(stored)), stored) for stored in backup.files)
    return all(status and status.size == stored.size for status, stored in found)


def _stored(entry: dict[str, Any]) -> StoredFile:
    return StoredFile(posixpath.basename(entry["name"]), int(entry["size"]), entry["sha256"])
