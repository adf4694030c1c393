"""A backup as a copy of its cluster's data, and which of a store's backups are one cluster's."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._copies.copy import BACKUP, Copy
from ...module_utils._copies.reading import read_open_snapshot
from ...module_utils._copies.relations import shares_origin
from ...module_utils._errors import RemedyError
from .catalogue import RECORDED, Backup
from .identity import Identity
from .lineage import Stored
from .store import BackupStore


def for_manifest(stored: Stored) -> dict[str, Any]:
    copy = stored.copy
    described = replace(copy, witness=copy.witness and copy.witness.for_storing()).as_json()
    return {name: described[name] for name in RECORDED} | {"lost": stored.lost, "left_behind": stored.left_behind}


def glance_at(store: BackupStore, path: str) -> Copy | None:
    """A plain snapshot, from a few of its pages. None if they cannot be read, as in a bucket."""
    if store.is_local:
        with contextlib.suppress(RemedyError, OSError), store.open(path) as file:
            return read_open_snapshot(file, path)
    return None


def as_stored(backup: Backup, read: Copy | None = None) -> Stored:
    """`read` is its snapshot, if that has been opened. A snapshot in the clear shows more than the manifest."""
    history = backup.history
    copy = Copy.from_json({name: history[name] for name in RECORDED if name in history})
    if not read and not backup.encrypted:
        read = glance_at(backup.store, backup.path_of(backup.snapshot))
    if read and read.revision == backup.revision and read.witness:
        copy = replace(copy, witness=copy.witness.with_writes_of(read.witness)) if copy.witness else read
    copy = replace(
        copy,
        kind=BACKUP,
        path=backup.path,
        cluster_id=backup.cluster.id,
        members=backup.cluster.members,
        revision=backup.revision,
        needs_identity=backup.encrypted,
        began_at=backup.taken_at,
        written_at=backup.taken_at,
    )
    return Stored(copy, backup.confirmed, history.get("lost", []), history.get("left_behind", []))


def of_cluster(backups: Sequence[Backup], cluster: Identity, data: Copy | None) -> list[tuple[Backup, Stored]]:
    """Also those from before a restore, and from before nodes were replaced one by one. In the order given."""
    identities, near = [cluster], []
    while more := [one for one in backups if one not in near and _resembles_any(one.cluster, cluster, identities)]:
        near += more
        identities += [one.cluster for one in more]
    stored = {one.path: as_stored(one) for one in near}
    # Without a CA, two clusters can have the same addresses. Then an id or the data must link them.
    ours = {one.path for one in near if not cluster.id or (cluster.authority and one.cluster.authority)}
    copies = [replace(data or Copy(), cluster_id=cluster.id), *(stored[path].copy for path in ours)]
    ours |= {copy.path for copy in linked([one.copy for path, one in stored.items() if path not in ours], copies)}
    return [(one, stored[one.path]) for one in backups if one.path in ours]


def linked(copies: Sequence[Copy], ours: Sequence[Copy]) -> list[Copy]:
    """Those that an id, a restore or their data ties to ours, or to one that is so tied."""
    found: list[Copy] = []
    while more := [copy for copy in copies if copy not in found and _is_linked(copy, [*ours, *found])]:
        found += more
    return found


def _resembles_any(other: Identity, cluster: Identity, identities: Sequence[Identity]) -> bool:
    return not other.contradicts(cluster) and any(map(other.resembles_but_for_id, identities))


def _is_linked(copy: Copy, ours: Sequence[Copy]) -> bool:
    ids = {copy.cluster_id, *copy.replaced_clusters}
    return any(ids & {one.cluster_id, *one.replaced_clusters} or shares_origin(copy, one) for one in ours)
