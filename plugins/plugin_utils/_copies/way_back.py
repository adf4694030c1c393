"""The one command that brings lost data back. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...module_utils._copies.copy import BACKUP, MEMBER, Copy
from ...module_utils._copies.relations import Relation, heads, relation, shares_origin
from .._base.commands import Commands
from .._base.tables import listed
from .holding import Holding
from .table import SURVIVORS, described, source_variables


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
    # False while the cluster serves its data, and only a member or some writes are missing.
    of_the_cluster: bool = True
    # The source is an encrypted backup.
    needs_identity: bool = False

    def next_step(self, commands: Commands) -> str:
        return f"{self.advice}\n{self.command(commands)}"

    def command(self, commands: Commands) -> str:
        if self.to_start:
            return commands.start(self.to_start[0].unit, [one.host for one in self.to_start])
        only_plans = self.playbook == "restore" and "allow_data_loss" not in self.variables
        key = commands.identity_to_fill_in(self.needs_identity)
        return commands.playbook(self.playbook, *(["--check"] if only_plans else []), **self.variables, **key)


def is_intact(holding: Holding, source: Copy | None) -> bool:
    copy = holding.copy
    if not copy or copy.problem or holding.fenced_by or copy.is_learner:
        return False
    if source is None:
        return True
    return copy.has_writes and copy.cluster_id == source.cluster_id and _is_of(copy, source)


def _is_of(copy: Copy, source: Copy) -> bool:
    return relation(copy, source) is not Relation.OTHER_HISTORY or shares_origin(copy, source)


def voters_of(holdings: Sequence[Holding], source: Copy | None) -> set[frozenset[str]]:
    if source and source.kind == MEMBER and source.voters:
        return source.voters
    return {frozenset(urls) for one in holdings for urls in (*one.configured, one.peer_urls) if urls}


def way_back(
    opening: str,
    holdings: Sequence[Holding],
    source: Copy | None,
    copies: list[Copy],
    lost: list[str],
    has_backups: bool,
) -> Loss:
    """`source` is the real one of the `copies`, unless that is in doubt. The hosts in `lost` do not have it."""
    if not copies:
        advice = "No host has any. Give the folder of backups in place of BACKUPS:"
        return Loss(opening, lost, advice, "restore", {"restore_from": "BACKUPS"})
    if source is None:
        summary = f"{opening} {listed([copy.where for copy in heads(copies)])} hold different data."
        advice = "See them side by side, and choose one:"
        return Loss(summary, lost, advice, "restore", {"restore_from": SURVIVORS}, holders=copies)

    summary = f"{opening} The data is {'in' if source.kind == BACKUP else 'on'} {source.where}, at {described(source)}."
    intact = [one for one in holdings if one.host not in lost and is_intact(one, source)]
    stopped = [one for one in intact if not one.running and one.unit]
    if source.kind == MEMBER and 2 * len(intact) > len(voters_of(holdings, source)):
        if not stopped:
            advice = f"{listed([one.host for one in intact])} run, and are a majority. Look again once they serve."
            return Loss(summary, lost, advice, "diagnose", holders=copies)
        advice = f"Start {listed([one.host for one in stopped])}, which makes a majority. Then diagnose again."
        return Loss(summary, lost, advice, to_start=stopped, holders=copies)

    others = [one.copy for one in holdings if one.copy and one.host in lost]
    # Members that restarted empty can be written to, and can gain quorum among themselves, at any moment.
    restarted = [copy for copy in others if copy is not source and not copy.problem]
    has_rival = bool(restarted) or any(copy.has_writes for copy in others)
    is_plain = source.kind == MEMBER and source.host not in lost and not has_rival
    variables: dict[str, object] = {"restore_from": SURVIVORS} if is_plain else source_variables(source)
    variables["allow_data_loss"] = True
    if any(one.serving for one in holdings) or any(2 * len(restarted) > len(copy.voters) for copy in restarted):
        variables["allow_rollback"] = True
    away = [one.host for one in holdings if one.unknown]
    advice = f"If {listed(away)} cannot be brought back, rebuild" if away else "Rebuild"
    advice += " the cluster from it. What is on the hosts now is set aside."
    if source.kind != BACKUP and not has_backups:
        advice += " It may lack the last writes: if you have backups, first diagnose with remedy_backup_dest."
    return Loss(summary, lost, advice, "restore", variables, holders=copies, needs_identity=source.needs_identity)


def finishing_command(unfinished: Sequence[Holding], commands: Commands) -> tuple[str, str]:
    """The source of the restore that these hosts are in, and the command that finishes it."""
    source = next(filter(None, (one.unfinished_restore for one in unfinished)), SURVIVORS)
    given: dict[str, object] = {"restore_from": source, "allow_data_loss": True}
    if source != SURVIVORS:
        identity = "" if commands.knows_identity else max(one.restore_identity for one in unfinished)
        given |= {"restore_files": any(one.awaits_data for one in unfinished), "restore_identity": identity}
    return source, commands.playbook("restore", **{name: value for name, value in given.items() if value})
