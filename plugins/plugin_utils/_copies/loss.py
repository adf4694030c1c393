"""Judge a cluster from all its hosts and backups: is data lost, who has it, and what brings it back? Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._copies.copy import BACKUP, MEMBER, SET_ASIDE, Copy, urls_of
from ...module_utils._copies.relations import (
    Relation,
    evidence_of,
    heads,
    is_stray,
    is_superseded,
    lacks,
    relation,
    shares_origin,
)
from .._base.commands import Commands
from .._base.tables import listed
from .holding import Holding, holdings_of
from .table import SURVIVORS, described, source_variables

# Seconds by which a database can trail what its member serves.
_COMMIT_LAG = 2.0


@dataclass(frozen=True)
class Loss:
    summary: str
    # The hosts whose members do not have the cluster's data.
    hosts: list[str]
    advice: str
    playbook: str = ""
    variables: dict[str, object] = field(default_factory=dict)
    # In place of a playbook: stopped members that have the data, and are enough for quorum.
    to_start: list[Holding] = field(default_factory=list)
    # The copies that have what the serving members lack.
    holders: list[Copy] = field(default_factory=list)
    # False while the cluster serves its data, and only a member is to be replaced.
    of_the_cluster: bool = True

    def next_step(self, commands: Commands) -> str:
        return f"{self.advice}\n{self.command(commands)}"

    def command(self, commands: Commands) -> str:
        if self.to_start:
            return commands.start(self.to_start[0].unit, [one.host for one in self.to_start])
        only_plans = self.playbook == "restore" and "allow_data_loss" not in self.variables
        return commands.playbook(self.playbook, *(["--check"] if only_plans else []), **self.variables)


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


def _backups_in(looks: Mapping[str, Mapping[str, Any]]) -> list[Copy]:
    return list(
        {one["path"]: Copy.from_json(one) for look in looks.values() for one in look.get("backups", [])}.values()
    )


def find_loss(holdings: Sequence[Holding], backups: Sequence[Copy], accepted: set[str]) -> Loss | None:
    """`accepted` has the labels of copies that the user has chosen to do without."""
    if any(one.fenced_by == "restore" for one in holdings):
        return None
    stored = [copy for one in holdings for copy in one.set_aside if not copy.given_up] + list(backups)
    stored = [copy for copy in stored if copy.label not in accepted]
    cluster = _serving_copy(holdings)
    if cluster is None:
        return _without_quorum(holdings, stored)
    members = [one.copy for one in holdings if one.copy and _has_what_is_lost(one, one.copy, cluster, holdings)]
    holders = [copy for copy in members if copy.label not in accepted]
    holders += [copy for copy in stored if _is_earlier_history(copy, cluster)]
    return _of_history(holdings, cluster, holders) if holders else _of_a_member(holdings, cluster)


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
        return _differs(copy, cluster) and copy.began_at < min(other.began_at for other in others)
    # Hosts are read one after the other, so a member that was still being written to can seem to be ahead.
    last_read = max(one.read_at for one in holdings if one.serving)
    return bool(evidence_of(copy, cluster).conflicts) or holding.written_at < last_read - _COMMIT_LAG


def _differs(copy: Copy, cluster: Copy) -> bool:
    """From the start, and by more than an altered value."""
    evidence = evidence_of(copy, cluster)
    return not shares_origin(copy, cluster) and (bool(evidence.other_write) or evidence.conflicts > 1)


def _of_history(holdings: Sequence[Holding], cluster: Copy, holders: list[Copy]) -> Loss:
    serving = [one.host for one in holdings if one.serving and one.copy not in holders]
    source = _the_real_one(holders)
    what = "went back to older data" if all(shares_origin(copy, cluster) for copy in holders) else "restarted empty"
    verb = "is" if len(serving) == 1 else "are"
    state = f"{listed(serving)} {what}, and {verb} at" if cluster.witness else "it has gone back to"
    opening = f"The cluster has lost its data: {state} {described(cluster)}."
    return _way_back(opening, holdings, source, holders, serving)


def _without_quorum(holdings: Sequence[Holding], stored: list[Copy]) -> Loss | None:
    members = [one.copy for one in holdings if one.copy and one.copy.has_writes]
    copies = members + [copy for copy in stored if all(_adds_to(member, copy) for member in members)]
    copies = [copy for copy in copies if not any(_is_left_behind(copy, other) for other in copies)]
    source = _the_real_one(copies)
    lost = [one.host for one in holdings if not one.unknown and not _is_intact(one, source)]
    if not lost or not (copies or any(one.copy is None or one.copy.problem for one in holdings if not one.unknown)):
        return None
    opening = f"Quorum is lost: {listed(lost)} {'has' if len(lost) == 1 else 'have'} no usable data of this cluster."
    loss = _way_back(opening, holdings, source, copies, lost)
    reached = len([one for one in holdings if one.host not in lost and not one.unknown])
    outside = max(0, len(_voters(holdings, source)) - len(holdings))
    # The rest may only be out of this run's sight.
    is_certain = 2 * (reached + outside) <= len(_voters(holdings, source))
    is_shown = is_certain and all(one.unknown in ("", "it was not reached") for one in holdings)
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
        return min(copy.began_at for copy in copies if copy is head or shares_origin(copy, head))

    return min(found, key=began, default=None)


def _is_intact(holding: Holding, source: Copy | None) -> bool:
    copy = holding.copy
    if not copy or copy.problem or holding.fenced_by or copy.is_learner:
        return False
    if source is None:
        return True
    return copy.has_writes and copy.cluster_id == source.cluster_id and _is_of(copy, source)


def _is_of(copy: Copy, source: Copy) -> bool:
    return relation(copy, source) is not Relation.OTHER_HISTORY or shares_origin(copy, source)


def _voters(holdings: Sequence[Holding], source: Copy | None) -> set[frozenset[str]]:
    if source and source.kind == MEMBER and source.voters:
        return source.voters
    return {frozenset(urls) for one in holdings for urls in (*one.configured, one.peer_urls) if urls}


def _way_back(
    opening: str, holdings: Sequence[Holding], source: Copy | None, copies: list[Copy], lost: list[str]
) -> Loss:
    if not copies:
        advice = "No host has any. Give the folder of backups in place of BACKUPS:"
        return Loss(opening, lost, advice, "restore", {"restore_from": "BACKUPS"})
    if source is None:
        summary = f"{opening} {listed([copy.where for copy in heads(copies)])} hold different data."
        advice = "See them side by side, and choose one:"
        return Loss(summary, lost, advice, "restore", {"restore_from": SURVIVORS}, holders=copies)

    summary = f"{opening} The data is {'in' if source.kind == BACKUP else 'on'} {source.where}, at {described(source)}."
    intact = [one for one in holdings if one.host not in lost and _is_intact(one, source)]
    stopped = [one for one in intact if not one.running and one.unit]
    if source.kind == MEMBER and stopped and 2 * len(intact) > len(_voters(holdings, source)):
        advice = f"Start {listed([one.host for one in stopped])}, which makes a majority. Then diagnose again."
        return Loss(summary, lost, advice, to_start=stopped, holders=copies)

    others = [one.copy for one in holdings if one.copy and one.host in lost]
    is_plain = source.kind == MEMBER and source.host not in lost and not any(copy.has_writes for copy in others)
    variables: dict[str, object] = {"restore_from": SURVIVORS} if is_plain else source_variables(source)
    variables["allow_data_loss"] = True
    # Members that restarted empty have quorum among themselves, or can gain it at any moment.
    restarted = [copy for copy in others if copy is not source and not copy.problem]
    if any(one.serving for one in holdings) or any(2 * len(restarted) > len(copy.voters) for copy in restarted):
        variables["allow_rollback"] = True
    away = [one.host for one in holdings if one.unknown]
    advice = f"If {listed(away)} cannot be brought back, rebuild" if away else "Rebuild"
    advice += " the cluster from it. What is on the hosts now is set aside."
    if source.kind == SET_ASIDE:
        advice += " That data is old. To weigh backups against it, diagnose with remedy_backup_dest."
    return Loss(summary, lost, advice, "restore", variables, holders=copies)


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
    has_parted = evidence_of(copy, cluster).other_write and not copy.problem
    return "has writes that the cluster never had" if has_parted else ""
