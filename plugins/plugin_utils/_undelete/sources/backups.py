"""The evidence in backups. Each takes a while to unpack, so they are opened one at a time, as far as there is need."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ....module_utils._deletions.deletion import Deletion, Version
from ....module_utils._deletions.history import History, Rows
from ....module_utils._deletions.keys import Name
from ....module_utils._errors import RemedyError
from ....module_utils._etcd.bbolt import BadDatabaseError, Database
from ....module_utils._etcd.snapshot_file import revision_of
from ..._archive.catalogue import Backup, backups_at, is_intact, store_at
from ..._archive.host_archive import files_of
from ..._archive.identity import Identity
from ..._archive.unpacking import Unpacker
from ..evidence import Evidence
from ..keyring import Keyring


class Source(NamedTuple):
    # Of its snapshot.
    path: str
    # None for a file that is not a backup of ours.
    backup: Backup | None


class Backups:
    def __init__(self, place: str, cluster: Identity, unpacker: Unpacker, keyring: Keyring) -> None:
        self._store, self._unpacker, self._keyring = store_at(place), unpacker, keyring
        # Those that could not be read, and so may hold what no other has.
        self.unreadable: list[str] = []
        if self._store.exists():
            found = backups_at(self._store)
            ours = [one for one in found if one.cluster.resembles_but_for_id(cluster)]
            # Members may have been renamed or replaced. A backup's own data shows whose it is.
            self._sources = [Source(one.path_of(one.snapshot), one) for one in ours or found[:1]]
        elif self._store.status_of(self._store.place):
            self._sources = [Source(self._store.place, None)]
        else:
            raise RemedyError(f"backup_dest: {self._store.place} does not exist. Check it, or leave it out.")
        if not self._sources:
            unpacker.report.warn_at_end(f"{self._store.place} holds no backup.")
        self._tried: set[str] = set()

    @property
    def unread(self) -> list[Source]:
        """The newest first."""
        return [one for one in self._sources if one.path not in self._tried]

    @property
    def newest(self) -> list[Source]:
        return [one for one in self.unread[:1] if not self._tried - set(self.unreadable)]

    def around(self, revision: int) -> list[Source]:
        """Unless they have been read: the last one before this revision, and the first after, for its history."""
        usable = [one for one in self._sources if one.path not in self.unreadable]
        before = [one for one in usable if not one.backup or one.backup.revision < revision]
        after = [one for one in usable if one not in before]
        return [one for one in (*before[:1], *after[-1:]) if one.path not in self._tried]

    def read(self, source: Source, evidence: Evidence, wants: Callable[[Name], bool], needs_key: bool) -> None:
        """With `needs_key`, one that is whole and cannot be decrypted is an error: going on would settle for less."""
        self._tried.add(source.path)
        self._unpacker.report.progress(f"reading {source.path}")
        try:
            self._read(source, evidence, wants)
        except RemedyError as error:
            if (
                needs_key
                and source.backup
                and source.backup.encrypted
                and not isinstance(error, _ForeignError)
                and is_intact(source.backup)
            ):
                raise RemedyError(f"{error} Nothing was created.") from None
            self.unreadable.append(source.path)
            self._unpacker.report.warn_at_end(f"A backup was passed over: {error}")

    def configurations(self) -> Iterator[bytes]:
        """Each backup's own keys for what is encrypted at rest: those that were read first, then the newest."""
        in_order = sorted(self._sources, key=lambda one: one.path not in self._tried)
        for backup in (one.backup for one in in_order if one.backup):
            for host in backup.host_files:
                try:
                    files = files_of(backup, host, self._unpacker)
                except RemedyError as error:
                    self._unpacker.report.warn_at_end(f"The keys in a backup cannot be read: {error}")
                    return
                yield from (file.content for file in files if b"EncryptionConfig" in file.content)

    def _read(self, source: Source, evidence: Evidence, wants: Callable[[Name], bool]) -> None:
        transit = self._unpacker.transit
        try:
            plain = self._unpacker.snapshot(self._store, source.path, every_row=False).path
            with transit.open(plain) as file:
                if transit.holds(plain):
                    os.remove(plain)
                database = Database(file)
                history, revision = History(Rows.of(database), evidence.keys, wants), revision_of(database)
                if not history.landmark or self._keyring.uid_of(history.landmark) != self._keyring.uid_of(
                    evidence.landmark
                ):
                    raise _ForeignError(f"{source.path} is from another Kubernetes cluster.")
                objects = {
                    key: _loaded(version)
                    for key, (_created, version) in history.live.items()
                    if evidence.was_deleted(key, version.revision)
                }
                recorded = [_with_values(one) for one in history.deletions if wants(one.name)]
        except BadDatabaseError as error:
            raise RemedyError(f"{source.path} {error}.") from None
        except OSError as error:
            raise RemedyError(f"{source.path} cannot be read: {error.strerror}.") from None
        taken_at = int(source.backup.taken_at) if source.backup else history.until
        evidence.add_backup(source.path, revision, taken_at, recorded, objects)


class _ForeignError(RemedyError):
    """The backup is whole, and another cluster's."""


def _loaded(version: Version) -> Version:
    return Version.of(version.revision, version.read())


def _with_values(deletion: Deletion) -> Deletion:
    return replace(deletion, versions=[_loaded(version) for version in deletion.versions])
