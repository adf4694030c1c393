"""Where only the platform's own tool may restore: put what it takes on a node, and print its procedure."""

from __future__ import annotations

import gzip
import hashlib
import io
import posixpath
import tarfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from ansible.errors import AnsibleError

from ....module_utils._errors import RemedyError
from ....module_utils._host.calls import host_name
from ....module_utils._host.survey import survey
from ....module_utils._jobs.journal import STATE_FOLDER
from ....module_utils._quantities import format_size
from ....module_utils._recovery import delivery
from ..._action import EtcdAction
from ..._archive.catalogue import Backup, backups_at, read_backup, store_at
from ..._archive.host_archive import HostFile, files_of
from ..._archive.unpacking import Unpacker
from ..._copies.table import SURVIVORS
from ..._discovery import hosts
from ..._model.outcome import APPLY_THE_PLAN, DONE, ClusterRun, Outcome
from ..._platforms import openshift
from ..._platforms.advice import makers_way
from ..._platforms.record import Bundle, Task
from ..._platforms.registry import platform_of
from ..._platforms.snapshots import SNAPSHOT_NAME, TOKEN_NAME, delivered_words
from .model import Host, Json, RestoreOptions, Source
from .stored import open_source


def deliver(task: EtcdAction, options: RestoreOptions, play: Sequence[str]) -> None:
    if options.source in ("", SURVIVORS):
        raise RemedyError("remedy_restore_node needs a backup or a snapshot in remedy_restore_from.")
    unpacker, store = Unpacker(options.identity, task.transit, task.report), store_at(options.source)
    # These platforms name their members by variables, so the hosts' names must tell the cluster.
    ours = [backup for backup in (backups_at(store) if store.exists() else []) if set(play) & set(backup.host_files)]
    member, known = _member_on(task, ours)
    platform = platform_of(member)
    if platform.bundle is None:
        way = "Leave out remedy_restore_node." if platform.may(Task.RESTORE) else makers_way(member, Task.RESTORE)
        raise RemedyError(
            f"remedy_restore_node is for OpenShift, k3s, RKE2 and kubespray with Docker, not for {platform.title}.", way
        )
    try:
        source = open_source(options, [replace(known, hostname=task.agent(host_name))], unpacker)
        backup = read_backup(store, source.backup) if source.backup else None
        stamp = time.strftime("%Y-%m-%d_%H%M%S", time.gmtime(source.written_at))
        snapshot, beside = _bundle(platform.bundle, backup, task.host, stamp, unpacker)
        folder = posixpath.join(STATE_FOLDER, f"snapshot-{stamp}")
        _send(task, folder, source, snapshot, beside)
    finally:
        task.transit.clear()
    words = delivered_words(task.host, folder, f"{platform.name.upper()}_TOKEN" if TOKEN_NAME in beside else None)
    task.report.result.update(source=asdict(source), folder=folder, names=[snapshot, *beside], title=platform.title)
    task.report.result["procedure"] = makers_way(member, Task.RESTORE, words=words)


def outcome(run: ClusterRun) -> Outcome:
    node, result = next(iter(run.by_host(DONE).items()), ("", {}))
    if "folder" not in result:
        return Outcome("Nothing was stopped or restored.")
    source, where = result["source"], f"{result['folder']} on {node}"
    facts = [
        f"Source: {source['title']}, at revision {source['revision']}.",
        f"The folder has {', '.join(result['names'])}, decrypted. Delete it once the cluster works.",
        *source["remarks"],
    ]
    if run.check_mode and result["changed"]:
        return Outcome(f"Would make {where}.", done=facts, next_steps=[APPLY_THE_PLAN])
    verdict = f"Not restored yet: {where} is ready for the restore of {result['title']}. Nothing was stopped."
    return Outcome(verdict, done=[*facts, source["loss"]], next_steps=[result["procedure"]], needs_attention=True)


def _member_on(task: EtcdAction, ours: Sequence[Backup]) -> tuple[Json, Host]:
    """As the platform's advice takes it, and as the choice of a backup does. A new host has only the backups' word."""
    members = [member for backup in ours for member in backup.cluster.members]
    if found := hosts.installations(task.agent(survey)):
        one = hosts.choose(found, task.access["endpoints"] or [], True) or found[0]
        known = Host.unexamined(one.name, one.urls("initial-advertise-peer-urls"), members)
        return one.as_result(), replace(known, configured=one.initial_cluster | known.configured)
    if setup := next((setup for backup in ours for setup in backup.setups.values()), None):
        return {**vars(setup), **setup.member, "member": ""}, Host.unexamined("", [], members)
    raise RemedyError(f"No etcd was found on {task.host}, and no backup says what it ran. Name a node of the cluster.")


def _bundle(
    kind: Bundle, backup: Backup | None, node: str, stamp: str, unpacker: Unpacker
) -> tuple[str, dict[str, bytes]]:
    """The snapshot's name, and the files that go beside it."""
    names = sorted(backup.host_files, key=lambda host: host != node) if backup else []
    of_each_host = (files_of(backup, host, unpacker) for host in names if backup)
    if kind is Bundle.WITH_TOKEN:
        tokens = (file for files in of_each_host for file in files if file.path.endswith("/server/token"))
        return SNAPSHOT_NAME, {TOKEN_NAME: token.content} if (token := next(tokens, None)) else {}
    if kind is Bundle.WITH_STATIC_PODS:
        for files in of_each_host:
            if resources := _static_pod_resources(files):
                return f"snapshot_{stamp}.db", {f"static_kuberesources_{stamp}.tar.gz": _packed(resources)}
        raise RemedyError(
            f"{backup.path if backup else 'A snapshot alone'} lacks the static pods' resources, without which "
            "cluster-restore.sh stops half way. A backup has them from release 2.0.0 on, if it is taken with an "
            "inventory of the nodes. Use such a backup, or a folder that cluster-backup.sh wrote."
        )
    return SNAPSHOT_NAME, {}


def _static_pod_resources(files: Sequence[HostFile]) -> list[HostFile]:
    """Empty unless all four folders are there."""
    folders = openshift.resource_folders({file.path: file.text for file in files if file.path in openshift.POD_FILES})
    found = [[file for file in files if file.path.startswith(f"{folder}/")] for folder in folders]
    return [file for one in found for file in one] if len(found) == len(openshift.POD_FILES) and all(found) else []


def _packed(files: Sequence[HostFile]) -> bytes:
    """Always the same bytes, so that a repeat finds its work done."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for file in files:
            entry = tarfile.TarInfo(posixpath.relpath(file.path, openshift.CONFIGURATION))
            entry.mode, entry.size, entry.uname, entry.gname = file.mode, len(file.content), file.user, file.group
            archive.addfile(entry, io.BytesIO(file.content))
    return gzip.compress(packed.getvalue(), mtime=0)


def _send(task: EtcdAction, folder: str, source: Source, snapshot: str, beside: Mapping[str, bytes]) -> None:
    sums = {snapshot: source.sha256, **{name: hashlib.sha256(content).hexdigest() for name, content in beside.items()}}
    task.report.changed = not task.agent(delivery.is_delivered, folder, sums, source.size)
    if not task.report.changed or task.report.check_mode:
        return
    task.report.progress(f"receiving {format_size(source.size)}")
    try:
        inbox = task.agent(delivery.open_inbox, folder, task.transfer.login_uid())
        with task.transit.open(source.path or "") as file:
            task.transfer.send(file, posixpath.join(inbox, snapshot))
        for name, content in beside.items():
            task.transfer.send(io.BytesIO(content), posixpath.join(inbox, name))
        task.agent(delivery.deliver, folder, sums)
    except AnsibleError as error:
        raise RemedyError(f"The files could not be sent to {task.host}: {str(error).strip()[:200]}") from None
    finally:
        task.agent(delivery.close_inbox, folder)
