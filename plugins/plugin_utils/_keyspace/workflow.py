"""The `keyspace_info` workflow: the same census, of a running cluster or of a file."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.bbolt import BadDatabaseError
from ...module_utils._etcd.operations import Operations
from ...module_utils._keyspace.census import Keyspace, take_census
from ...module_utils._keyspace.names import KUBERNETES_PREFIXES
from ...module_utils._quantities import format_size
from .._archive.catalogue import are_of_one_cluster, backups_at
from .._archive.store import BackupStore
from .._archive.unpacking import Unpacker
from .._model.cluster import Cluster, Member
from .._routes.etcd import Etcd

_TOP = 10
_NAME_ONE = "Name a snapshot, a backup, or a data directory's member/snap/db."


def source_member(cluster: Cluster) -> Member:
    """A follower that is up to date, to spare the leader. Without quorum, whoever has applied the most."""
    if cluster.serving:
        return min(cluster.serving, key=lambda member: member.is_leader)
    if reachable := [member for member in cluster.voters if member.reachable]:
        return max(reachable, key=lambda member: member.applied_index)
    raise RemedyError("No member answers. Give a snapshot file, or a copy of a member's member/snap/db.")


def of_cluster(
    etcd: Etcd,
    cluster: Cluster,
    scratch_dir: str | None = None,
    prefixes: Sequence[str] = KUBERNETES_PREFIXES,
    top: int = _TOP,
) -> Keyspace:
    source = source_member(cluster)
    if not etcd.can_copy_files(source.endpoint):
        raise RemedyError(
            "The keyspace is read from a snapshot, and the etcd image has no tool that can copy one out of the pod. "
            "Use an inventory of the etcd hosts, or give a snapshot file."
        )
    if not source.serves_reads:
        etcd.report.warn(f"{source.name} cannot confirm that it is up to date, so the last writes may be missing.")
    etcd.report.progress(f"reading the keyspace of {source.name} ({format_size(source.db_size)})")
    snapshot = {"endpoint": source.endpoint, "db_size": source.db_size, "scratch_dir": scratch_dir}
    return etcd.call(Operations.keyspace, snapshot, list(prefixes), top)


def snapshot_at(store: BackupStore) -> str:
    """The file that the user means, who may have named a backup, or a place with one cluster's backups."""
    if not store.exists():
        # Opening a pipe would wait for ever.
        if store.is_local and os.path.exists(store.place) and not store.status_of(store.place):
            raise RemedyError(f"{store.place} is not a file. {_NAME_ONE}")
        return store.place
    if not (backups := backups_at(store)):
        raise RemedyError(f"{store.place} is not a file, and holds no backup. {_NAME_ONE}")
    newest = backups[0]
    if not are_of_one_cluster(backups):
        raise RemedyError(f"{store.place} holds backups of several clusters. Name one, such as {newest.path}.")
    return newest.path_of(newest.snapshot)


def of_file(store: BackupStore, path: str, unpacker: Unpacker, prefixes: Sequence[str], top: int) -> Keyspace:
    try:
        with unpacker.transit.open(unpacker.content(store, path)) as file:
            return take_census(file, list(prefixes), top)
    except BadDatabaseError as error:
        raise RemedyError(f"{path} {error}. Copy it again, or take a new one with the backup playbook.") from None
    except OSError as error:
        raise RemedyError(f"{path} cannot be read: {error.strerror}. Give a snapshot on the controller.") from None
    finally:
        unpacker.transit.clear()
