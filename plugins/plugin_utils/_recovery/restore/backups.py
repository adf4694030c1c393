"""Choose among a folder's backups. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ....module_utils._copies.copy import Copy
from ....module_utils._copies.relations import (
    Relation,
    holds,
    is_stray,
    is_superseded,
    is_younger,
    relation,
    shares_origin,
)
from ....module_utils._errors import RemedyError
from ..._archive.catalogue import Backup
from ..._archive.history import linked
from ..._archive.lineage import Stored, candidates
from ..._base.tables import listed
from ..._copies.table import described
from . import survivors
from .gate import known_clusters
from .model import ChoiceNeededError, Host, Json, peers_of

OTHER_CLUSTER = "If it is meant for these hosts, set remedy_allow_other_cluster=true."
_NAME_ONE = "Name the one to use in remedy_restore_from."


def other_cluster(backup: Backup, hosts: Sequence[Host]) -> str:
    """Why its manifest shows it to be of other hosts, if it does."""
    cluster, authorities = backup.cluster, {host.authority for host in hosts if host.authority}
    if cluster.authority and authorities and cluster.authority not in authorities:
        return "its CA is not the one that these hosts trust"
    if cluster.host and cluster.host not in {host.hostname for host in hosts}:
        return f"it was taken on {cluster.host}"
    is_known = cluster.id in known_clusters(hosts) and cluster.authority in authorities
    return "" if is_known else other_members(cluster.members, hosts)


def other_members(members: list[Json], hosts: Sequence[Host]) -> str:
    if any(peers_of(members) & host.known_peers for host in hosts):
        return ""
    return f"these hosts know none of its members ({', '.join(sorted(peers_of(members))) or 'it lists none'})"


def linked_to(hosts: Sequence[Host], backups: Sequence[Copy]) -> list[Copy]:
    """Those that an id, a restore or their data ties to what the hosts have or had."""
    known = [Copy(cluster_id=cluster_id) for cluster_id in known_clusters(hosts)]
    return linked(backups, [*known, *(copy for host in hosts for copy in host.copies)])


def require_linked(chosen: Copy, backups: Sequence[Copy], hosts: Sequence[Host]) -> None:
    """Hosts that were installed anew have forgotten the cluster's ids, and have nothing to lose."""
    if any(host.has_writes for host in hosts) and chosen not in linked_to(hosts, backups):
        ids = ", ".join(sorted(known_clusters(hosts)))
        reason = f"its cluster id is {chosen.cluster_id}, and these hosts know only {ids}"
        raise RemedyError(f"{chosen.path} is a backup of another cluster: {reason}. {OTHER_CLUSTER}")


def choose(backups: Sequence[Stored], unreadable: Mapping[str, Copy], hosts: Sequence[Host]) -> Stored:
    """By what they hold, since a date can be wrong. `unreadable` has a snapshot for each manifest's fault."""
    # Release 1.1.0 recorded a restore only on the hosts.
    branches = {host.cluster_id: host.copy.branches for host in hosts if host.copy}
    backups = [
        replace(one, copy=replace(one.copy, branches=one.copy.branches or branches.get(one.copy.cluster_id, ())))
        for one in backups
    ]
    best, *rivals = found = candidates(backups)
    if rivals:
        is_other = relation(best.copy, rivals[0].copy) is Relation.OTHER_HISTORY
        how = "hold different histories" if is_other else "cannot be shown to hold one history"
        doubt = f"The backups {listed([one.copy.label for one in found])} {how}."
        raise ChoiceNeededError(f"{doubt} {_NAME_ONE}", list(map(_as_choice, found)))
    if best.lost:
        doubt = f"When {best.copy.path} was taken, the cluster had lost its history."
        on_hosts = [copy for copy in survivors.choices(hosts) if not shares_origin(copy, best.copy)]
        raise ChoiceNeededError(f"{doubt} Name the copy to use.", [*on_hosts, _as_choice(best)])
    for fault, copy in unreadable.items():
        if not (holds(best.copy, copy) and (copy.revision, copy.path) < (best.copy.revision, best.copy.path)):
            doubt = f"{fault} That backup may be the newest."
            raise ChoiceNeededError(f"{doubt} {_NAME_ONE}", [best.copy, *([copy] if copy.witness else [])])
    return best


def _as_choice(backup: Stored) -> Copy:
    return replace(backup.copy, problem="taken after the cluster had lost its history") if backup.lost else backup.copy


def require_same_history(chosen: Copy, hosts: Sequence[Host]) -> None:
    """For a backup that the user has not named. A host that had other data when it was taken may have the real one."""
    for copy in (host.copy for host in hosts if host.copy and host.copy.has_writes):
        is_other = relation(copy, chosen) is Relation.OTHER_HISTORY and not shares_origin(copy, chosen)
        is_outdated = is_stray(copy, chosen) or is_superseded(copy, chosen)
        if (chosen.is_empty or (is_other and not is_younger(copy, chosen))) and not is_outdated:
            what = "is of an empty cluster" if chosen.is_empty else "holds another history"
            doubt = f"The backup {chosen.path} {what}, and {copy.where} has {described(copy)}."
            raise ChoiceNeededError(f"{doubt} Name the one to use.", [copy, chosen])


def remarks(chosen: Stored, backups: Sequence[Stored]) -> list[str]:
    """What a user who expects the newest by date would not know."""
    lines = [] if chosen.confirmed else ["No majority confirmed its data when it was taken."]
    for copy in (one.copy for one in backups if one.copy.path != chosen.copy.path):
        if not holds(chosen.copy, copy):
            lines.append(f"Passed over: {copy.path} ({described(copy)}), of a history that the cluster has left.")
        elif copy.written_at > chosen.copy.written_at:
            lines.append(f"Passed over: {copy.path} ({described(copy)}), which has a later date but no more data.")
    return lines[:5]
