"""One cluster's backups in a store: how a new one follows from them, and which of them then go."""

from __future__ import annotations

import posixpath
import time
from dataclasses import replace

from ...module_utils._copies.copy import BACKUP, Copy
from ...module_utils._errors import RemedyError
from .._archive.catalogue import NAME, Backup, is_intact, new_path, survey
from .._archive.history import of_cluster
from .._archive.identity import Identity
from .._archive.lineage import Stored, place_in_line
from .._archive.store import BackupStore
from .._base.tables import some_of
from .._copies.table import described
from .._members.holding import as_served, look_at_holding
from .._model.cluster import Cluster
from .._routes.etcd import Etcd
from .retention import announce_pruning, choose_surplus
from .source import Source


class Series:
    def __init__(self, etcd: Etcd, store: BackupStore, identity: Identity, holders: list[Copy], accepted: str) -> None:
        """Make it before the look at the cluster, or a backup could seem to be ahead of that."""
        self._etcd, self._store, self._identity = etcd, store, identity
        self._holders, self._accepted = holders, accepted
        # One that the user has renamed is theirs to look after.
        self._listed = [backup for backup in survey(store)[0] if NAME.fullmatch(posixpath.basename(backup.path))]
        # This cluster's, newest first. Its data helps to tell them, so `place` and `foresee` fill this in.
        self._ours: list[tuple[Backup, Stored]] = []

    def last_backup(self) -> Backup | None:
        return next((one for one in self._listed if one.cluster.fingerprint == self._identity.fingerprint), None)

    def place(self, copy: Copy, source: Source) -> Stored:
        self._ours = of_cluster(self._listed, self._identity, copy)
        earlier = [stored for _backup, stored in self._ours]
        stored = place_in_line(copy, source.member.serves_reads, earlier, self._holders, self._accepted)
        return replace(stored, confirmed=source.confirmed)

    def foresee(self, cluster: Cluster, source: Source | None = None) -> Stored:
        """Without a snapshot. Where the member's files cannot be read, only a fall of the revision shows a loss."""
        source = source or Source(max(cluster.members, key=lambda one: (one.serves_reads, one.revision)), False)
        copy = look_at_holding(self._etcd.route, cluster).copy or Copy()
        if not copy.witness:
            ours = (stored.copy for _backup, stored in of_cluster(self._listed, self._identity, None))
            reached = (one for one in ours if one.cluster_id == cluster.id and one.revision <= source.member.revision)
            copy = next(reached, copy)
        path = new_path(self._store, self._identity)
        return self.place(replace(as_served(copy, cluster, source.member), kind=BACKUP, path=path), source)

    def prune(self, newest: Stored, keep: int | None) -> None:
        report = self._etcd.report
        # A backup through pods has no host's files, so it stands for no other kind.
        by_pods = bool(self._identity.api_server)
        backups = {one.path: one for one, _stored in self._ours if bool(one.cluster.api_server) == by_pods}
        older = [stored for one, stored in self._ours if one.path in backups and one.path != newest.copy.path]
        pruning = choose_surplus(newest, older, keep, time.time(), lambda path: is_intact(backups[path]))
        removed: list[str] = []
        locked: dict[str, str] = {}
        report.result.update(removed=removed, locked=locked)
        for copy in pruning.removed:
            if reason := self._store.why_kept(copy.path):
                locked[copy.path] = reason
                continue
            if not report.check_mode:
                self._remove(copy.path, newest)
            report.changed = True
            removed.append(copy.path)
        notes = {one.copy.path: ", taken after a loss" for one in older if one.lost}
        spared = [f"{copy.path} ({described(copy)}{notes.get(copy.path, '')})" for copy in pruning.spared]
        announce_pruning(report, removed, spared)
        if report.changed:
            after = sorted({*backups, newest.copy.path} - set(removed))
            report.diff = {"before": {"backups": sorted(backups)}, "after": {"backups": after}}

    def _remove(self, path: str, newest: Stored) -> None:
        try:
            self._store.remove(path)
        except (RemedyError, OSError) as error:
            raise RemedyError(
                f"The backup {newest.copy.path} is whole, but {path}, which is beyond keep, could not be removed. "
                f"{getattr(error, 'strerror', error)}"
            ) from None


def lost_history(stored: Stored, accepted: str, check_mode: bool) -> RemedyError:
    having = some_of([label.rpartition("@")[0] or label for label in reversed(stored.lost)], 3)
    lost = f"The cluster has lost its history: it has {described(stored.copy)}, and lacks what is in {having}."
    if accepted:
        lost += f" {accepted} is not a backup that failed for this loss, so naming it accepts nothing."
    if check_mode:
        return RemedyError(f"{lost} A real run would keep its backup, and fail.")
    return RemedyError(
        f"{lost} The backup is kept, but does not count. Restore the data. Only if the loss is meant, set "
        f"accept_history (in playbooks, remedy_backup_accept_history) to {stored.copy.label}"
    )
