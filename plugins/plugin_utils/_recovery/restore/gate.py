"""May these hosts be restored? Recovery works without quorum, so the usual gate does not apply. Pure."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ....module_utils._errors import RemedyError
from ....module_utils._quantities import format_size
from ....module_utils._recovery.tools import series_of
from ....module_utils._storage.layout import LOG_SEGMENT
from ..._base.tables import listed
from ..._copies.loss import find_loss
from ..._copies.table import SURVIVORS
from .model import ChoiceNeededError, Host, RestoreOptions, Source, names
from .progress import REJOIN
from .survivors import choices, replaced_clusters

_ONE_CLUSTER = "A restore makes one cluster of all hosts of the play: choose them with --limit."
# A new member's log, and the next segment that etcd prepares.
_LOG_ROOM = 2 * LOG_SEGMENT


def known_clusters(hosts: Sequence[Host]) -> set[str]:
    """Every id that this cluster is known to have had. Each restore gives it a new one."""
    present = {host.cluster_id for host in hosts} | {host.restore.get("cluster_id", "") for host in hosts}
    earlier = {cluster_id for host in hosts if host.copy for cluster_id in host.copy.replaced_clusters}
    return (present | earlier | replaced_clusters(hosts)) - {""}


def require_one_cluster(hosts: Sequence[Host]) -> None:
    if not hosts:
        raise RemedyError("No host of this play that can be reached has etcd set up. Run this on etcd's hosts.")
    claims = Counter(claim for host in hosts for claim in (host.name, *host.peer_urls))
    if twice := [claim for claim, count in claims.items() if count > 1]:
        raise RemedyError(f"Several hosts run a member with the name or address {twice[0]}. {_ONE_CLUSTER}")
    linked, peers = [hosts[0]], hosts[0].known_peers
    while more := [host for host in hosts if host not in linked and host.known_peers & peers]:
        linked += more
        peers = peers.union(*(host.known_peers for host in more))
    if apart := [host for host in hosts if host not in linked]:
        raise RemedyError(
            f"{names(linked)} and {names(apart)} do not know each other as peers. {_ONE_CLUSTER} "
            "On a host that is new to the cluster, list the others in etcd's initial-cluster."
        )


def require_no_quorum(hosts: Sequence[Host], options: RestoreOptions) -> None:
    if options.allow_rollback:
        return
    if serving := sorted({endpoint for host in hosts for endpoint in host.serving}):
        loss = find_loss([host.as_holding() for host in hosts], [], set())
        if loss and loss.of_the_cluster:
            message = f"{loss.summary} To replace what has quorum now, set remedy_allow_rollback=true."
            raise ChoiceNeededError(message, choices(hosts) if options.source == SURVIVORS else [], again=True)
        raise RemedyError(
            f"The cluster has quorum: it answers reads at {', '.join(serving)}. A single lost member is replaced "
            "with the rejoin playbook, and deleted objects come back with the undelete playbook. To replace the "
            "cluster's data all the same, set remedy_allow_rollback=true."
        )
    for host in hosts:
        if host.unknown:
            raise RemedyError(f"It is not known whether the cluster has quorum: {host.unknown.rstrip('.')}.")


def require_no_quorum_outside(
    outside: Sequence[Host], options: RestoreOptions, left_out_can_elect: bool = False
) -> None:
    """No consent lets a restore found a second cluster beside one that goes on serving."""
    if options.allow_rollback and not left_out_can_elect:
        return
    if serving := [host for host in outside if host.endpoint in host.serving]:
        raise RemedyError(
            f"The cluster has quorum on {names(serving)}, outside this play, so a restore would found a second cluster "
            "beside it. Mend the network, or replace a lost member with the rejoin playbook. To restore all the same, "
            "run this without --limit."
        )
    for host in outside:
        if host.unknown:
            raise RemedyError(f"It is not known whether {host.host} has quorum: {host.unknown.rstrip('.')}.")


def way_to_better_data(hosts: Sequence[Host], outside: Sequence[Host], source: Source, options: RestoreOptions) -> str:
    """Where hosts lack their files and the cluster has more than the backup, only the files are taken from it."""
    if options.allow_rollback or not any(host.lacks_files for host in hosts):
        return ""
    if any(host.serving for host in hosts) or any(host.endpoint in host.serving for host in outside):
        return REJOIN
    return SURVIVORS if source.newer_on and not any(host.unknown for host in hosts) else ""


def require_encryption_keys(source: Source, configured: Mapping[str, list[str]], options: RestoreOptions) -> None:
    """`configured` has the keys of each host's apiserver."""
    for host, keys in configured.items():
        if (missing := sorted(set(source.encryption_keys) - set(keys))) and not options.allow_unreadable_secrets:
            raise RemedyError(
                f"The data has objects that are encrypted with the key {listed(missing)}, which the apiserver on "
                f"{host} does not have, so nobody could read them. Add that key to its encryption configuration, or "
                "take a backup's with remedy_restore_files=true. To go on without it, set "
                "remedy_allow_unreadable_secrets=true."
            )


def require_fit(hosts: Sequence[Host], source: Source) -> None:
    for host in hosts:
        if series_of(source.version) > series_of(host.version):
            raise RemedyError(
                f"The data is from etcd {source.version}, and {host.host} has {host.version}. Upgrade its etcd first."
            )
        _require_room(host, source)


def _require_room(host: Host, source: Source) -> None:
    old = host.bytes.get(host.copy.path, 0) if host.copy else 0
    # A survivor's copy is gone before its new data is made.
    on_disk = max(source.size, host.bytes.get(source.path or "", 0) if host.host == source.host else 0) + _LOG_ROOM
    if host.ramdisk_size is not None:
        # The ramdisk's save, and the old data that is set aside.
        on_disk += 2 * old
        if host.ramdisk_size < source.size + _LOG_ROOM:
            raise RemedyError(
                f"The ramdisk of {host.host} holds {format_size(host.ramdisk_size)}, and the restored data needs "
                f"{format_size(source.size + _LOG_ROOM)}. Enlarge it, or leave that host out with --limit."
            )
    needs: dict[int, int] = defaultdict(int)
    needs[host.disk["device"]] += on_disk
    needs[host.inbox["device"]] += source.size
    for room in (host.disk, host.inbox):
        if room["free"] < needs[room["device"]]:
            raise RemedyError(
                f"{room['path']} on {host.host} has {format_size(room['free'])} free, and the restore needs "
                f"{format_size(needs[room['device']])}, since the old data is kept. Free some space there."
            )


def require_consent(options: RestoreOptions) -> None:
    if not options.allow_data_loss:
        what = (
            "can lose the last writes" if options.source == SURVIVORS else "loses what was written after the snapshot"
        )
        raise RemedyError(f"A restore {what}. To go ahead, set remedy_allow_data_loss=true.", again=True)
