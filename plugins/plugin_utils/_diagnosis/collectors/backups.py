"""The last backup in a folder or a bucket."""

from __future__ import annotations

import contextlib

from ....module_utils._errors import RemedyError
from ..._archive.catalogue import Backup, are_of_one_cluster, backups_in, last_backup, last_backup_of_members
from ..._archive.identity import identity_of
from ..._model.cluster import Cluster
from ..._routes.etcd import Etcd
from ..observations import Observations


def list_backups(folder: str | None) -> list[Backup]:
    """`note_last_backup` says what is wrong with the folder."""
    with contextlib.suppress(RemedyError):
        return backups_in(folder) if folder else []
    return []


def note_last_backup(folder: str, seen: Observations, etcd: Etcd | None, cluster: Cluster | None) -> None:
    """A cluster that does not answer cannot say who it is, so then the folder must hold one cluster's backups."""
    try:
        backups = backups_in(folder)
        if etcd and cluster:
            identity = identity_of(etcd, cluster)
            backup = last_backup(backups, identity)
            if not backup and (earlier := last_backup_of_members(backups, identity)):
                seen.cannot_tell(
                    f"The age of the last backup: {earlier.path} is of these members, but has another cluster id, "
                    "as after a restore. Run the backup playbook."
                )
                return
        else:
            if len({one.cluster.id for one in backups}) > 1 and not are_of_one_cluster(backups):
                seen.cannot_tell(f"Which backup is the last: {folder} holds several clusters', and no member answered.")
                return
            backup = last_backup(backups, backups[0].cluster) if backups else None
    except RemedyError as error:
        seen.cannot_tell(f"The age of the last backup: {error}")
        return
    if backup:
        seen.last_backup = {"path": backup.path, "age": round(backup.age), "rehearsed": backup.rehearsed}
    else:
        seen.cannot_tell(f"The age of the last backup: {folder} holds none of this cluster. Run the backup playbook.")
