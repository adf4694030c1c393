"""Find, open and check the backup or snapshot file that a cluster is restored from."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Sequence
from dataclasses import replace

from ....module_utils._copies.copy import BACKUP, Copy
from ....module_utils._copies.relations import lacks, shares_origin
from ....module_utils._errors import RemedyError
from ..._archive import catalogue
from ..._archive.catalogue import Backup, UnusableBackupError, store_at
from ..._archive.history import as_stored, glance_at
from ..._archive.lineage import Stored
from ..._archive.store import BackupStore
from ..._archive.unpacking import Snapshot, Unpacker
from ..._base.tables import listed
from ..._copies.table import CLOCK_SLACK, described, when
from . import backups as choice
from .backups import OTHER_CLUSTER
from .model import ChoiceNeededError, Host, RestoreOptions, Source
from .survivors import left_aside


def open_source(options: RestoreOptions, hosts: Sequence[Host], unpacker: Unpacker) -> Source:
    try:
        if (store := store_at(options.source)).exists():
            return _from_backups(store, options, hosts, unpacker)
        return _from_file(store, options, hosts, unpacker)
    except OSError as error:
        raise RemedyError(f"{error.filename or options.source} cannot be used: {error.strerror}.") from None


def _from_file(store: BackupStore, options: RestoreOptions, hosts: Sequence[Host], unpacker: Unpacker) -> Source:
    path = options.source
    if not (status := store.status_of(path)):
        what = f"no file {path} on the controller" if store.is_local else f"nothing at {path}"
        raise RemedyError(
            f"remedy_restore_from: there is {what}. Give survivors, a backup, a folder of backups or a snapshot file."
        )
    snapshot = unpacker.snapshot(store, path, every_row=True)
    copy = replace(snapshot.copy, written_at=status.modified_at)
    if not options.allow_other_cluster and (reason := choice.other_members(copy.members, hosts)):
        raise RemedyError(f"{path} is a snapshot of another cluster: {reason}. {OTHER_CLUSTER}")
    return _source(f"the snapshot {path}, last modified", snapshot, copy, hosts)


def _from_backups(store: BackupStore, options: RestoreOptions, hosts: Sequence[Host], unpacker: Unpacker) -> Source:
    named = catalogue.named_backup(store)
    found, unreadable = ([named], {}) if named else catalogue.survey(store)
    ours = {backup.path: backup for backup in _of_these_hosts(found, unreadable, options, hosts)}
    stored = [_compared(backup, len(ours) > 1, unpacker) for backup in ours.values()]
    if not any(host.authority for host in hosts) and (tied := choice.linked_to(hosts, [one.copy for one in stored])):
        # Without a CA, two clusters can have the same addresses.
        stored = [one for one in stored if one.copy in tied]
    others = {backup.cluster.id for backup in found} - {one.copy.cluster_id for one in stored}
    faulty = {fault: _without_manifest(store, path) for path, fault in unreadable.items()}
    doubtful = {fault: copy for fault, copy in faulty.items() if copy.cluster_id not in others}
    chosen = stored[0] if named else choice.choose(stored, doubtful, hosts)

    backup = ours[chosen.copy.path]
    try:
        snapshot = _open(backup, unpacker)
    except (RemedyError, OSError):
        _require_intact(backup, stored)
        raise
    # A plain or downloaded one has just been hashed.
    if backup.snapshot.sha256 not in (snapshot.sha256, unpacker.downloaded.get(backup.path_of(backup.snapshot))):
        _require_intact(backup, stored)
    copy = as_stored(backup, snapshot.copy).copy
    if not options.allow_other_cluster:
        choice.require_linked(copy, [copy, *(one.copy for one in stored)], hosts)
    if not named:
        choice.require_same_history(copy, hosts)
    return replace(
        _source(f"the backup {backup.path}, taken", snapshot, copy, hosts),
        backup=backup.path,
        highest_revision=max(one.revision for one in ours.values()),
        remarks=[*choice.remarks(chosen, stored), *left_aside(copy, hosts)],
    )


def _open(backup: Backup, unpacker: Unpacker) -> Snapshot:
    return unpacker.snapshot(backup.store, backup.path_of(backup.snapshot), every_row=not backup.history)


def _require_intact(backup: Backup, stored: Sequence[Stored]) -> None:
    try:
        catalogue.verify(backup, [backup.snapshot])
    except UnusableBackupError as error:
        rest = [one.copy for one in stored if one.copy.path != backup.path]
        raise ChoiceNeededError(str(error), sorted(rest, key=lambda copy: -copy.revision)[:1]) from None


def _of_these_hosts(
    found: list[Backup], unreadable: dict[str, str], options: RestoreOptions, hosts: Sequence[Host]
) -> list[Backup]:
    if not found:
        plain = f"{options.source} holds no backup. To use a plain snapshot, give the path of the file itself."
        raise RemedyError(next(reversed(unreadable.values()), plain))
    if ours := [backup for backup in found if not choice.other_cluster(backup, hosts)]:
        return ours
    if options.allow_other_cluster and catalogue.are_of_one_cluster(found):
        return found
    way = "Give the path of one backup." if options.allow_other_cluster else OTHER_CLUSTER
    raise RemedyError(f"{found[0].path} is a backup of another cluster: {choice.other_cluster(found[0], hosts)}. {way}")


def _compared(backup: Backup, has_rivals: bool, unpacker: Unpacker) -> Stored:
    """The manifest of release 1.1.0 does not show a backup's history, so one that is encrypted or remote is opened."""
    if has_rivals and (backup.encrypted or not backup.store.is_local) and not backup.history:
        unpacker.report.progress(f"opening {backup.path}, to compare it")
        try:
            return as_stored(backup, _open(backup, unpacker).copy)
        except (RemedyError, FileNotFoundError):
            if backup.encrypted and not unpacker.identity:
                raise
        finally:
            unpacker.transit.clear()
    return as_stored(backup)


def _without_manifest(store: BackupStore, path: str) -> Copy:
    named, snapshot = catalogue.NAME.fullmatch(posixpath.basename(path)), posixpath.join(path, "snapshot.db")
    copy = glance_at(store, snapshot) or Copy(kind=BACKUP, path=snapshot)
    return replace(copy, cluster_id=named["cluster_id"] if named else "")


def _source(what: str, snapshot: Snapshot, copy: Copy, hosts: Sequence[Host]) -> Source:
    """`copy` has what a manifest adds to the snapshot."""
    stored = snapshot.copy
    return Source(
        title=f"{what} {when(copy)}{_ago(copy.written_at)}",
        revision=stored.revision,
        position=list(stored.applied),
        size=snapshot.size,
        version=stored.version,
        alarms=stored.alarms,
        members=stored.members,
        loss=_loss(copy, hosts),
        cluster_id=copy.cluster_id or None,
        path=snapshot.path,
        encryption_keys=copy.encryption_keys,
        remarks=left_aside(copy, hosts),
        sha256=snapshot.sha256,
        written_at=copy.written_at,
        newer_on=[one.host for one in _beyond(copy, hosts)[0]],
    )


def _beyond(source: Copy, hosts: Sequence[Host]) -> tuple[list[Copy], list[Copy]]:
    """The members' data that has writes which the source lacks: of its history, and of another."""
    newer = [host.copy for host in hosts if host.copy and lacks(source, host.copy)]
    later = [copy for copy in newer if source.is_empty or shares_origin(copy, source)]
    return later, [copy for copy in newer if copy not in later]


def _loss(source: Copy, hosts: Sequence[Host]) -> str:
    later, others = _beyond(source, hosts)
    lines = ["Everything that was written after it is lost."]
    if later:
        highest = max(copy.revision for copy in later)
        lines.append(f"It lacks writes that are on {listed([copy.host for copy in later])}, up to revision {highest}.")
    if other := [f"{copy.host} ({described(copy)})" for copy in others]:
        lines.append(f"The other data on {listed(other)} is set aside.")
    return " ".join(lines)


def _ago(moment: float) -> str:
    if moment > time.time() + CLOCK_SLACK:
        return ""
    minutes = max(0, time.time() - moment) / 60
    if minutes < 120:
        return f" ({minutes:.0f} min ago)"
    return f" ({minutes / 60:.0f} h ago)" if minutes < 48 * 60 else f" ({minutes / 1440:.0f} days ago)"
