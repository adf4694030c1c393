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
from .._archive.catalogue import named_backup
from .._base import age
from .._model.cluster import Cluster, Member
from .._routes.etcd import Etcd

_TOP = 10
# The longest silence in the stream.
_STALL_TIMEOUT = 60.0
# How snapshots are often found, by their first bytes.
_WRAPPERS = {
    b"\x1f\x8b": "is compressed with gzip. Unpack it",
    b"PK\x03\x04": "is a zip archive. Unpack it",
    b"\x28\xb5\x2f\xfd": "is compressed with zstd. Unpack it",
    b"\xfd7zXZ": "is compressed with xz. Unpack it",
    age.MAGIC: "is encrypted with age. Decrypt it",
}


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
    request = {"db_size": source.db_size, "scratch_dir": scratch_dir, "prefixes": list(prefixes), "top": top}
    return etcd.call(Operations.keyspace, endpoint=source.endpoint, timeout=_STALL_TIMEOUT, request=request)


def of_file(path: str, prefixes: Sequence[str] = KUBERNETES_PREFIXES, top: int = _TOP) -> Keyspace:
    path = os.path.expanduser(path)
    if backup := named_backup(path):
        path = backup.store.local_path(backup.path_of(backup.snapshot))
    # Opening a pipe would wait for ever.
    if os.path.exists(path) and not os.path.isfile(path):
        raise RemedyError(f"{path} is not a file. Name a snapshot, one backup, or a data directory's member/snap/db.")
    try:
        with open(path, "rb") as file:
            head = file.read(32)
            for magic, problem in _WRAPPERS.items():
                if head.startswith(magic):
                    raise RemedyError(f"{path} {problem}, and give the snapshot that it holds.")
            return take_census(file, list(prefixes), top)
    except BadDatabaseError as error:
        raise RemedyError(f"{path} {error}. Copy it again, or take a new one with the backup playbook.") from None
    except OSError as error:
        raise RemedyError(f"{path} cannot be read: {error.strerror}. Give a snapshot on the controller.") from None
