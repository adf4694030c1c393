"""The `snapshot` workflow."""

from __future__ import annotations

from dataclasses import asdict

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.operations import Operations
from ...module_utils._etcd.snapshots import SnapshotRequest
from ...module_utils._quantities import format_size
from .._archive.identity import identity_of
from .._model.cluster import Member
from .._routes.etcd import Etcd
from .._routes.pod import PodRoute
from .retention import Retention, announce_pruning
from .source import choose_source

# The longest silence in the stream.
STALL_TIMEOUT = 60.0


def take_snapshot(etcd: Etcd, dest: str, retention: Retention, purpose: str, allow_on_node: bool) -> None:
    report, cluster = etcd.report, etcd.look()
    source = choose_source(etcd, cluster).member
    report.result["member"] = source.name
    if isinstance(etcd.route, PodRoute) and not etcd.route.can_copy_files(source.endpoint):
        _leave_on_node(etcd, etcd.route, source, allow_on_node)
        return
    if not report.check_mode:
        report.progress(f"snapshot of {source.name} ({format_size(source.db_size)}) to {dest}")
    request = SnapshotRequest(
        dest=dest,
        cluster_id=cluster.id,
        fingerprint=identity_of(etcd, cluster).fingerprint,
        purpose=purpose,
        revision=source.revision,
        db_size=source.db_size,
        max_age=retention.max_age,
        keep=retention.keep,
        check_mode=report.check_mode,
    )
    outcome = etcd.call(Operations.snapshot, endpoint=source.endpoint, timeout=STALL_TIMEOUT, request=asdict(request))
    existing, report.changed = outcome.pop("existing"), outcome.pop("changed")
    announce_pruning(report, outcome["removed"], outcome.pop("spared"))
    report.result.update(outcome)
    if report.changed:
        after = sorted({*existing, outcome["path"]} - set(outcome["removed"]))
        report.diff = {"before": {"snapshots": sorted(existing)}, "after": {"snapshots": after}}
        if sorted(existing) == after:
            report.diff["after"]["replaced"] = outcome["path"]


def _leave_on_node(etcd: Etcd, route: PodRoute, source: Member, allowed: bool) -> None:
    report, pod = etcd.report, route.pod_of(source.endpoint)
    path = pod.installation.host_path(pod.snapshot_path)
    if not allowed or not path:
        raise RemedyError(
            "The etcd image has no tool that can copy a file out of the pod, so nothing can be written to dest. "
            f"Run on an etcd host, or set allow_on_node: true to leave the snapshot at {path} on {pod.node}."
        )
    report.warn(
        f"The etcd image cannot copy files out, so the snapshot stays on node {pod.node} at {path}. "
        f"It takes {format_size(source.db_size)} of etcd's own disk, whose free space is unknown."
    )
    report.changed = True
    report.result.update(path=path, node=pod.node, sha256=None, size=None, revision=None, removed=[])
    if not report.check_mode:
        report.result.update(route.snapshot_on_node(source.endpoint))
