"""The `backup` workflow."""

from __future__ import annotations

import posixpath
import re
import time
from dataclasses import asdict, dataclass, replace
from typing import Any, BinaryIO

from ...module_utils._backup.workspace import describe_snapshot
from ...module_utils._copies.copy import Copy
from ...module_utils._errors import RemedyError
from ...module_utils._etcd.operations import Operations
from ...module_utils._etcd.snapshot_file import verified
from ...module_utils._etcd.snapshots import SnapshotRequest
from ...module_utils._quantities import format_size
from .._archive.catalogue import Backup, is_intact, new_path, publish, store_at
from .._archive.history import as_stored, for_manifest
from .._archive.identity import identity_of
from .._archive.lineage import Stored
from .._archive.setup import Setup
from .._archive.store import StoredFile
from .._archive.transit import Transit
from .._base import age, streams
from .._routes.etcd import Etcd
from .._routes.pod import PodRoute
from .host_files import HostFiles, gather
from .rehearsal import CompactedMeanwhileError, Rehearsal
from .retention import Retention
from .series import Series, lost_history
from .snapshot import STALL_TIMEOUT
from .source import Source, choose_source
from .staging import Controller, Site, Staging

_SNAPSHOT = "snapshot.db"
_ATTEMPTS = 3


@dataclass(frozen=True)
class BackupOptions:
    dest: str
    retention: Retention
    rehearse: bool
    # Public keys; none for a backup in the clear.
    recipients: list[str]
    allow_unencrypted: bool
    staging_dir: str
    # The name of the task's host, and what other hosts have contributed.
    host: str
    other_hosts: dict[str, HostFiles]
    # The copies on the cluster's hosts that have what its serving members lack.
    holders: list[Copy]
    # The name of a backup whose lost history the user accepts.
    accept_history: str


class BackupRun:
    def __init__(self, etcd: Etcd, host: Site, transit: Transit, options: BackupOptions) -> None:
        self._etcd, self._report, self._options = etcd, etcd.report, options
        self._keys = age.parse_recipients(options.recipients)
        self._site = Controller() if isinstance(etcd.route, PodRoute) else host
        self._staging = Staging(self._site, options.staging_dir, bool(self._keys), options.rehearse)
        self._transit = transit
        self._store = store_at(options.dest)
        if not (self._store.is_local or self._keys or options.allow_unencrypted):
            raise RemedyError(
                "A backup holds every Secret and the cluster's CA keys, so a bucket gets only encrypted ones. Make a "
                "key with `age-keygen -o key.txt`, and give its public half as recipients (in playbooks, "
                "remedy_backup_recipients). Or set allow_unencrypted (remedy_backup_allow_unencrypted)."
            )
        self._cluster = etcd.look()
        self._identity = identity_of(etcd, self._cluster)
        self._store.check()

    def run(self) -> None:
        try:
            if self._report.check_mode:
                self._converge()
            else:
                with self._store.turn(self._identity.fingerprint, self._report):
                    self._staging.sweep()
                    self._converge()
        except OSError as error:
            raise RemedyError(
                f"The backup cannot be written to {self._store.place}: {error.strerror or error}. Choose another dest."
            ) from None

    def _converge(self) -> None:
        report, options = self._report, self._options
        series = Series(self._etcd, self._store, self._identity, options.holders, options.accept_history)
        # The turn may have been long in coming.
        self._cluster = self._etcd.look()
        last = series.last_backup()
        if last and self._can_reuse(last) and not series.foresee(self._cluster).lost:
            report.result.update(_result(last), taken=False)
            newest = as_stored(last)
        else:
            source = choose_source(self._etcd, self._cluster, always_compare=True)
            rehearsal = self._prepare(source)
            if report.check_mode:
                newest = series.foresee(self._cluster, source)
                report.result.update(self._planned(source, newest))
            else:
                backup, newest = self._take(source, rehearsal, series)
                report.result.update(_result(backup))
            report.changed = report.result["taken"] = True
        series.prune(newest, options.retention.keep)
        if newest.lost:
            raise lost_history(newest, options.accept_history, report.check_mode)

    def _can_reuse(self, backup: Backup) -> bool:
        """Young enough, whole, and all that this run would make."""
        options = self._options
        return (
            backup.is_dependable
            and 0 <= backup.age < (options.retention.max_age or 0)
            and set(backup.recipients) == set(options.recipients)
            and (backup.rehearsed or not options.rehearse)
            and is_intact(backup)
        )

    def _prepare(self, source: Source) -> Rehearsal | None:
        """Every refusal that can be foreseen, also in check mode."""
        route, options, size = self._etcd.route, self._options, source.member.db_size
        if isinstance(route, PodRoute) and not route.can_copy_files(source.member.endpoint):
            raise RemedyError(
                "The etcd image has no tool that can copy a file out of the pod, so a kubeconfig alone cannot give a "
                "backup. Use an inventory of the etcd hosts."
            )
        self._store.check(size)
        self._staging.check(size)
        return Rehearsal(self._etcd, self._site, self._cluster, source.member) if options.rehearse else None

    def _planned(self, source: Source, stored: Stored) -> dict[str, Any]:
        return dict.fromkeys(("snapshot", "revision", "size", "age")) | {
            "path": stored.copy.path,
            "history_lost": bool(stored.lost),
            "member": source.member.name,
            "confirmed": source.confirmed,
            "rehearsed": False,
            "encrypted": bool(self._keys),
            "files": {},
        }

    def _take(self, source: Source, rehearsal: Rehearsal | None, series: Series) -> tuple[Backup, Stored]:
        options = self._options
        path, taken_at = new_path(self._store, self._identity), time.time()
        with self._staging.opened(self._report):
            snapshot = self._snapshot(source, rehearsal)
            hosts = dict(options.other_hosts)
            if not isinstance(self._site, Controller):
                hosts[options.host] = gather(self._staging, self._cluster.members, self._transit)
            copy = Copy.from_json(self._site.call(describe_snapshot, snapshot["path"]))
            file = self._fetch(snapshot, path)
        archives = self._add_host_files(hosts, path)
        self._warn_of_gaps(hosts)
        copy = replace(copy, path=path, cluster_id=self._identity.id, began_at=taken_at, written_at=taken_at)
        stored = series.place(copy, source)
        backup = Backup(
            store=self._store,
            path=path,
            taken_at=taken_at,
            cluster=self._identity,
            member=source.member.name,
            revision=snapshot["revision"],
            etcd_version=source.member.version,
            recipients=options.recipients,
            confirmed=source.confirmed,
            rehearsed=rehearsal is not None,
            snapshot=file,
            snapshot_size=snapshot["size"],
            host_files=archives,
            host_paths={host: hosts[host].packed for host in archives},
            history=for_manifest(stored),
            setups={host: Setup(**setup) for host in archives if (setup := hosts[host].setup)},
        )
        publish(backup)
        return backup, stored

    def _snapshot(self, source: Source, rehearsal: Rehearsal | None) -> dict[str, Any]:
        member, dest = source.member, self._staging.path_of(_SNAPSHOT)
        request = asdict(
            SnapshotRequest(
                dest,
                db_size=member.db_size,
                stand_in=self._staging.stand_in(_SNAPSHOT),
                verify=False,
                option="staging_dir",
            )
        )
        for _attempt in range(_ATTEMPTS):
            self._report.progress(f"snapshot of {member.name} ({format_size(member.db_size)})")
            snapshot = self._etcd.call(Operations.snapshot, member.endpoint, STALL_TIMEOUT, request)
            try:
                if rehearsal:
                    rehearsal.prove(dest, snapshot["revision"])
                return snapshot
            except CompactedMeanwhileError as error:
                self._report.progress(f"{error}, so the hashes cannot be compared")
        raise RemedyError(
            f"{member.name} was compacted during each of {_ATTEMPTS} snapshots, so none could be rehearsed. "
            "Compact less often, or leave out rehearse."
        )

    def _fetch(self, snapshot: dict[str, Any], path: str) -> StoredFile:
        pieces = verified(self._staging.pieces(_SNAPSHOT), snapshot["size"])
        pieces = self._report.counted(f"bringing the snapshot to {self._store.place}", pieces, snapshot["size"])
        return self._add(streams.reader(pieces), posixpath.join(path, _SNAPSHOT))

    def _add(self, source: BinaryIO, path: str) -> StoredFile:
        if self._keys:
            return self._store.add(f"{path}.age", lambda target: age.encrypt(source, target, self._keys))
        return self._store.add(path, lambda target: target.writelines(streams.pieces_of(source)))

    def _warn_of_gaps(self, hosts: dict[str, HostFiles]) -> None:
        for host, files in sorted(hosts.items()):
            if files.unreadable:
                self._report.warn_at_end(
                    f"The backup lacks {', '.join(files.unreadable)} of {host}, which could not be read. Use become."
                )
        problems = [files.tool_problem for files in hosts.values() if files.tool_problem is not None]
        self._report.result["cannot_restore"] = warning = (
            f"No host of this run has a tool that could restore this backup. {problems[0]}"
            if problems and all(problems)
            else ""
        )
        if warning:
            self._report.warn_at_end(warning)

    def _add_host_files(self, hosts: dict[str, HostFiles], path: str) -> dict[str, StoredFile]:
        archives: dict[str, StoredFile] = {}
        names = set()
        for host, files in sorted(hosts.items()):
            if files.archive:
                name = re.sub(r"[^\w.-]", "_", host)
                while name in names:
                    name += "_"
                names.add(name)
                with self._transit.open(files.archive) as archive:
                    archives[host] = self._add(archive, posixpath.join(path, f"files-{name}.tar"))
        return archives


def _result(backup: Backup) -> dict[str, Any]:
    return {
        "path": backup.path,
        "snapshot": backup.path_of(backup.snapshot),
        "revision": backup.revision,
        "size": backup.snapshot_size,
        "age": round(backup.age, 1),
        "member": backup.member,
        "confirmed": backup.confirmed,
        "rehearsed": backup.rehearsed,
        "encrypted": backup.encrypted,
        "files": backup.host_paths,
        "history_lost": bool(backup.history.get("lost")),
    }
