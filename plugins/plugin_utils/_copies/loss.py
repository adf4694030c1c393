"""Judge a cluster from all its hosts and backups: is data lost, and who has it? Pure."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._copies.copy import BACKUP, MEMBER, SET_ASIDE, Copy, urls_of
from ...module_utils._copies.relations import (
    Relation,
    evidence_of,
    heads,
    is_stray,
    is_superseded,
    is_younger,
    lacks,
    relation,
    shares_origin,
)
from .._base.tables import listed
from .holding import NOT_REACHED, Holding, holdings_of
from .table import described, side_by_side, source_variables
from .way_back import Loss, is_intact, voters_of, way_back

# Seconds by which a database can trail what its member serves.
_COMMIT_LAG = 2.0
_UNDATED = "The cluster has two histories, and the hosts do not record which began first."


def loss_in(looks: Mapping[str, Mapping[str, Any]]) -> Loss | None:
    """From the first look of each of a cluster's hosts."""
    accepted = {label for look in looks.values() for label in look.get("left_behind", [])}
    return find_loss(holdings_of(looks), _backups_in(looks), accepted)


def copies_in(looks: Mapping[str, Mapping[str, Any]]) -> list[Copy]:
    """For a table. A host without data has an empty row."""
    members = [one.copy or Copy(host=one.host, problem=one.unknown or "it has no data") for one in holdings_of(looks)]
    loss = loss_in(looks)
    stored = [copy for copy in (loss.holders if loss else ()) if copy.kind == SET_ASIDE]
    return [*members, *stored, *_backups_in(looks)]


def table_of(looks: Mapping[str, Mapping[str, Any]]) -> list[str]:
    states = {
        one.host: "serving" if one.serving else "running, not serving" if one.running else "stopped"
        for one in holdings_of(looks)
        if not one.unknown
    }
    kinds = {BACKUP: "a backup", SET_ASIDE: "set aside"}

    def note(copy: Copy) -> str:
        return "; ".join(filter(None, [kinds.get(copy.kind) or states.get(copy.host), copy.problem]))

    return side_by_side(copies_in(looks), note)


def _backups_in(looks: Mapping[str, Mapping[str, Any]]) -> list[Copy]:
    by_path = {one["path"]: one for look in looks.values() for one in look.get("backups", [])}
    return list(map(Copy.from_json, by_path.values()))


def find_loss(holdings: Sequence[Holding], backups: Sequence[Copy], accepted: set[str]) -> Loss | None:
    """`accepted` has the labels of copies that the user has chosen to do without."""
    if any(one.fenced_by == "restore" for one in holdings):
        return None
    stored = [copy for one in holdings for copy in one.set_aside if not copy.given_up] + list(backups)
    stored = [copy for copy in stored if copy.label not in accepted]
    cluster = _serving_copy(holdings)
    if cluster is None:
        return _without_quorum(holdings, stored, bool(backups))
    members = [one.copy for one in holdings if one.copy and _has_what_is_lost(one, one.copy, cluster, holdings)]
    holders = [copy for copy in members if copy.label not in accepted]
    holders += [copy for copy in stored if _is_earlier_history(copy, cluster)]
    if holders:
        return _of_history(holdings, cluster, holders, bool(backups))
    return _of_a_member(holdings, cluster) or _of_some_writes(cluster, stored)


def _serving_copy(holdings: Sequence[Holding]) -> Copy | None:
    """Where members serve different data, that of the cluster which the others have left."""
    copies = [one.copy for one in holdings if one.serving and one.copy]

    def rank(copy: Copy) -> tuple[int, ...]:
        is_current = not any(is_superseded(copy, other) for other in copies)
        return is_current, len(copy.voters), sum(shares_origin(copy, other) for other in copies), copy.revision

    return max(copies, key=rank, default=None)


def _is_earlier_history(copy: Copy, cluster: Copy) -> bool:
    """The cluster has begun anew since, or has gone back."""
    if is_stray(copy, cluster) or is_superseded(copy, cluster) or not lacks(cluster, copy):
        return False
    return relation(copy, cluster) is Relation.AHEAD or not shares_origin(copy, cluster)


def _has_what_is_lost(holding: Holding, copy: Copy, cluster: Copy, holdings: Sequence[Holding]) -> bool:
    if holding.fenced_by or not _is_earlier_history(copy, cluster):
        return False
    is_member = any(member["id"] == copy.member_id for member in cluster.members)
    if not is_member or copy.cluster_id != cluster.cluster_id:
        return True
    if holding.serving:
        # Raft takes two logs for one where their terms happen to match. The older directory has the real data.
        others = [one.copy for one in holdings if one.serving and one.copy and not _differs(one.copy, cluster)]
        return _differs(copy, cluster) and not any(is_younger(copy, other) for other in others)
    # Hosts are read one after the other, so a member that was still being written to can seem to be ahead.
    last_read = max(one.read_at for one in holdings if one.serving)
    return bool(evidence_of(copy, cluster).conflicts) or holding.written_at < last_read - _COMMIT_LAG


def _differs(copy: Copy, cluster: Copy) -> bool:
    """From the start, and by more than an altered value."""
    evidence = evidence_of(copy, cluster)
    return not shares_origin(copy, cluster) and (bool(evidence.other_write) or evidence.conflicts > 1)


def _of_history(holdings: Sequence[Holding], cluster: Copy, holders: list[Copy], has_backups: bool) -> Loss:
    serving = [one.host for one in holdings if one.serving and one.copy not in holders]
    # Where both histories are served as one cluster, only their age tells which is the real one.
    joined = [one.copy for one in holdings if one.serving and one.copy and one.copy in holders]
    if _is_undated([cluster, *(copy for copy in joined if copy.cluster_id == cluster.cluster_id)]):
        return way_back(_UNDATED, holdings, None, [cluster, *holders], [], has_backups)
    source = _the_real_one(holders)
    what = "went back to older data" if all(shares_origin(copy, cluster) for copy in holders) else "restarted empty"
    verb = "is" if len(serving) == 1 else "are"
    state = f"{listed(serving)} {what}, and {verb} at" if cluster.witness else "it has gone back to"
    opening = f"The cluster has lost its data: {state} {described(cluster)}."
    return way_back(opening, holdings, source, holders, serving, has_backups)


def _is_undated(copies: Sequence[Copy]) -> bool:
    """Two are of different origins, and it cannot be told which began first."""
    found = heads(copies)
    return any(
        one.began_at is None and not shares_origin(one, other) for one in found for other in found if one is not other
    )


def _without_quorum(holdings: Sequence[Holding], stored: list[Copy], has_backups: bool) -> Loss | None:
    members = [one.copy for one in holdings if one.copy and one.copy.witness and one.copy.has_writes]
    copies = members + [copy for copy in stored if all(_adds_to(member, copy) for member in members)]
    copies = [copy for copy in copies if not any(_is_left_behind(copy, other) for other in copies)]
    if _is_undated(copies):
        return way_back(_UNDATED, holdings, None, copies, [], has_backups)
    source = _the_real_one(copies)
    lost = [one.host for one in holdings if not one.unknown and not is_intact(one, source)]
    if not lost or not (copies or any(one.copy is None or one.copy.problem for one in holdings if not one.unknown)):
        return None
    opening = f"Quorum is lost: {listed(lost)} {'has' if len(lost) == 1 else 'have'} no usable data of this cluster."
    loss = way_back(opening, holdings, source, copies, lost, has_backups)
    reached = len([one for one in holdings if one.host not in lost and not one.unknown])
    outside = max(0, len(voters_of(holdings, source)) - len(holdings))
    # The rest may only be out of this run's sight.
    is_certain = 2 * (reached + outside) <= len(voters_of(holdings, source))
    is_shown = is_certain and all(one.unknown in ("", NOT_REACHED) for one in holdings)
    return loss if is_shown or loss.to_start else None


def _adds_to(member: Copy, stored: Copy) -> bool:
    return lacks(member, stored) and (relation(stored, member) is Relation.AHEAD or not shares_origin(member, stored))


def _is_left_behind(copy: Copy, other: Copy) -> bool:
    return is_stray(copy, other) or (
        is_superseded(copy, other) and (copy.kind == SET_ASIDE or shares_origin(copy, other))
    )


def _the_real_one(copies: Sequence[Copy]) -> Copy | None:
    """The newest copy of the history that began first. None if that is in doubt."""
    found = heads(sorted(copies, key=lambda copy: (copy.kind == MEMBER, not copy.problem, copy.end), reverse=True))
    if any(shares_origin(one, other) for one in found for other in found if one is not other):
        return None

    def began(head: Copy) -> float:
        kin = [copy for copy in copies if copy is head or shares_origin(copy, head)]
        return min((copy.began_at for copy in kin if copy.began_at is not None), default=math.inf)

    return None if _is_undated(found) else min(found, key=began, default=None)


def _of_some_writes(cluster: Copy, stored: list[Copy]) -> Loss | None:
    """As after a restore from a survivor that lagged."""
    for copy in stored:
        if (
            copy.kind == BACKUP
            and not is_stray(copy, cluster)
            and lacks(cluster, copy)
            and not is_superseded(copy, cluster)
        ):
            summary = f"The cluster lacks writes that are in {copy.path}, at {described(copy)}, and has gone on."
            advice = (
                "See what going back to it would cost. To do without them, run the backup playbook, and accept that."
            )
            variables = source_variables(copy) | {"allow_rollback": True}
            return Loss(
                summary, [], advice, "restore", variables, of_the_cluster=False, needs_identity=copy.needs_identity
            )
    return None


def _of_a_member(holdings: Sequence[Holding], cluster: Copy) -> Loss | None:
    """One member at a time, so the first."""
    for holding in holdings:
        if not holding.unknown and (what := _member_trouble(holding, cluster)):
            variables: dict[str, object] = {"replace_member": holding.host}
            advice = "Refill it from the others. If its data is on a disk that is not mounted, mount that instead."
            if holding.copy and holding.copy.has_writes and is_stray(holding.copy, cluster):
                variables["discard_data_of"] = holding.host
                advice = "Refill it from the others. What was written to it alone is set aside."
            elif holding.copy and holding.copy.has_writes:
                advice = "Refill it from the others. If that would drop any writes, this shows both copies instead."
            having = [one.host for one in holdings if one.serving and one.copy and not _member_trouble(one, cluster)]
            summary = f"etcd on {holding.host} {what}. The data is on {listed(having)}."
            return Loss(summary, [holding.host], advice, "rejoin", variables, of_the_cluster=False)
    return None


def _member_trouble(holding: Holding, cluster: Copy) -> str:
    copy, is_listed = holding.copy, any(holding.address & urls_of(member) for member in cluster.members)
    if copy and is_stray(copy, cluster):
        return "has lost its data, and has founded a cluster of its own" if copy.witness or holding.serving else ""
    if copy and copy.has_writes and is_superseded(copy, cluster):
        is_in_the_way = holding.running or is_listed or lacks(cluster, copy)
        return "has data that a restore has replaced" if is_in_the_way else ""
    if holding.serving:
        has_begun_anew = copy and (evidence := evidence_of(copy, cluster)).other_write and not evidence.begins_alike
        return "has lost its data, and has gone on from other data" if has_begun_anew else ""
    if copy is None or (copy.is_empty and cluster.has_writes):
        # One that has just been added has no log until the leader's snapshot is in.
        is_joining = holding.running and copy is not None and not copy.end.entry
        return "has lost its data" if (is_listed or holding.fenced_by) and not is_joining else ""
    evidence = evidence_of(copy, cluster)
    is_damaged = copy.problem or (evidence.other_value and not evidence.other_write)
    has_parted = relation(copy, cluster) is Relation.OTHER_HISTORY and not (
        is_damaged and copy.branches == cluster.branches
    )
    return "has writes that the cluster never had" if has_parted else ""
