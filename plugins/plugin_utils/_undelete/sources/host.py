"""The evidence on the task's host: a snapshot for the history, and its own member's log."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import asdict

from ....module_utils._deletions.deletion import LOG, Deletion
from ....module_utils._deletions.gathering import OwnMember, Request
from ....module_utils._deletions.history import Landmark
from ....module_utils._deletions.keys import Keys, Scope
from ....module_utils._errors import RemedyError
from ....module_utils._etcd.operations import Operations
from ....module_utils._quantities import format_size
from ..._model.cluster import Cluster
from ..._model.installation import paired
from ..._routes.etcd import Etcd
from ..evidence import Evidence


def own_member(etcd: Etcd, cluster: Cluster) -> OwnMember | None:
    """None where the task's host runs no member whose files it can reach."""
    for member, found in paired(cluster.members, etcd.installations(cluster)) if etcd.host else ():
        wal_dir = found.value("wal-dir") or posixpath.join(found.container_data_dir, "member", "wal")
        if found.data_dir and (on_host := found.host_path(wal_dir)):
            return OwnMember(
                cluster.id, member.id, found.data_dir, on_host, member.applied_index, member in cluster.serving
            )
    return None


def from_host(
    etcd: Etcd,
    cluster: Cluster,
    prefixes: Sequence[str],
    sources: Sequence[str],
    scope: Scope | None,
    lists_all: bool,
    scratch_dir: str | None,
) -> Evidence:
    own, report = own_member(etcd, cluster), etcd.report
    source = min(cluster.serving, key=lambda member: (not own or member.id != own.id, member.is_leader))
    sources = [one for one in sources if own or one != LOG]
    if not own:
        report.warn_at_end(
            "No member's files are on this host, so no log was read, and the evidence is not secured: etcd's history "
            "lasts only 5 to 10 minutes. Run this on the etcd hosts, with become."
        )
    report.progress(
        f"reading the history{' and the log' * (LOG in sources)} of {source.name} ({format_size(source.db_size)})"
    )
    wanted = [list(part) for part in scope] if scope else None
    request = Request(list(prefixes), sources, wanted, lists_all, asdict(own) if own else None)
    snapshot = {"endpoint": source.endpoint, "db_size": source.db_size, "scratch_dir": scratch_dir}
    reply = etcd.call(Operations.deletions, snapshot, asdict(request))
    if reply["bad_log"]:
        others = ",".join(one for one in sources if one != LOG) or "history"
        raise RemedyError(
            reply["bad_log"],
            f"Nothing was created. To do without the log, add -e remedy_undelete_sources={others}",
            bad_log=reply["bad_log"],
        )
    for warning in reply["warnings"]:
        report.warn_at_end(warning)
    return Evidence(
        Keys(prefixes),
        [Deletion.from_json(one) for one in reply["deletions"]],
        reply["live"],
        reply["landmark"] and Landmark(*reply["landmark"]),
        {name: since for name, since in reply["since"].items() if name in sources},
        reply["routine"],
        reply["secured_in"],
    )
