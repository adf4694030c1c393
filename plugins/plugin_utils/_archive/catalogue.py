"""Find backups on the controller. A backup is a folder with a manifest; docs/backup.md has the format."""

from __future__ import annotations

import json
import os
import re
import time
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone
from typing import Any

from ...module_utils._copies.copy import Copy
from ...module_utils._errors import RemedyError
from ...module_utils._files import write_atomically
from ...module_utils._quantities import MIB
from .._copies.table import CLOCK_SLACK
from .identity import Identity

FORMAT = 1
MANIFEST = "manifest.json"
# The fields of a copy that a manifest keeps, so that an encrypted backup can be compared without its key.
RECORDED = ("applied", "witness", "branches", "keys", "encryption_keys")
# As the backup module names its folders.
NAME = re.compile(r"etcd-(?P<cluster_id>[0-9a-f]+)-\d{8}T\d{6}\.\d{3}Z")


@dataclass(frozen=True)
class StoredFile:
    name: str
    # Of the file as it is stored, so that it can be checked without a key.
    size: int
    sha256: str


@dataclass(frozen=True)
class Backup:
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
        return os.path.join(self.path, stored.name)

    @property
    def files(self) -> list[StoredFile]:
        return [self.snapshot, *self.host_files.values()]


def is_backup(path: str) -> bool:
    return os.path.isfile(os.path.join(path, MANIFEST))


def read_backup(path: str) -> Backup:
    file_name = os.path.join(path, MANIFEST)
    try:
        with open(file_name, "rb") as file:
            manifest = json.loads(file.read(16 * MIB))
        if manifest["format"] != FORMAT:
            raise RemedyError(f"{path} is a backup of format {manifest['format']}. Use a newer remedy.etcd for it.")
        return Backup(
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
        )
    except OSError as error:
        raise RemedyError(f"{file_name} cannot be read: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise RemedyError(f"{file_name} is damaged. The snapshot file beside it can still be used by itself.") from None


def write_manifest(backup: Backup) -> None:
    taken_at = datetime.fromtimestamp(backup.taken_at, timezone.utc).isoformat(timespec="microseconds")
    manifest = {"format": FORMAT, **asdict(backup), "taken_at": taken_at}
    write_atomically(os.path.join(manifest.pop("path"), MANIFEST), f"{json.dumps(manifest, indent=2)}\n".encode())


def backups_in(folder: str) -> list[Backup]:
    """Every cluster's backups, newest first. What is unfinished or has no readable manifest is left out."""
    return survey_folder(folder)[0]


def survey_folder(folder: str) -> tuple[list[Backup], dict[str, str]]:
    """The backups, newest first; and by path, why each that looks like one cannot be read."""
    folder = os.path.abspath(os.path.expanduser(folder))
    try:
        paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if not name.startswith(".")]
    except FileNotFoundError:
        return [], {}
    except OSError as error:
        raise RemedyError(f"The backups in {folder} cannot be listed: {error.strerror}.") from None
    backups, unreadable = [], {}
    for path in paths:
        try:
            backups.append(read_backup(path))
        except RemedyError as error:
            if is_backup(path) or (os.path.isdir(path) and NAME.fullmatch(os.path.basename(path))):
                unreadable[path] = str(error)
    # A date in the future is wrong, so it says nothing.
    return sorted(backups, key=lambda backup: (backup.age > -CLOCK_SLACK, backup.taken_at), reverse=True), unreadable


def last_backup(folder: str, cluster: Identity, rehearsed: bool = False) -> Backup | None:
    """This cluster's newest dependable backup whose files are all there. Their content is not read."""
    ours = (backup for backup in backups_in(folder) if backup.is_dependable and backup.cluster.resembles(cluster))
    return next((backup for backup in ours if (backup.rehearsed or not rehearsed) and _is_complete(backup)), None)


def last_backup_of_members(folder: str, cluster: Identity) -> Backup | None:
    """Like `last_backup`, but it may be from before a restore."""
    ours = (one for one in backups_in(folder) if one.is_dependable and one.cluster.resembles_but_for_id(cluster))
    return next(filter(_is_complete, ours), None)


def _history(history: dict[str, Any]) -> dict[str, Any]:
    """Raises as the rest of a damaged manifest does."""
    Copy.from_json({name: history[name] for name in RECORDED if history})
    return history


def _is_complete(backup: Backup) -> bool:
    sizes = {backup.path_of(stored): stored.size for stored in backup.files}
    return all(os.path.isfile(path) and os.path.getsize(path) == size for path, size in sizes.items())


def _stored(entry: dict[str, Any]) -> StoredFile:
    return StoredFile(os.path.basename(entry["name"]), int(entry["size"]), entry["sha256"])
