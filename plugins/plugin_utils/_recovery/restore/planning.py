"""The plan of a new restore, or that of an interrupted one which can be finished. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, fields

from ....module_utils._copies.witness import key_digest
from ....module_utils._recovery.proof import CHECK_KEY
from ....module_utils._recovery.site import DONE, START
from ..._base.owners import is_abandoned
from .gate import known_clusters
from .model import Host, Json, Plan, RestoreOptions, Source, peers_of
from .survivors import missed_a_restore

# More than a cluster writes on average, and few enough for the 14 digits that some JSON libraries keep.
_REVISIONS_A_SECOND = 10**4
_LIMIT = 9 * 10**13
# Release 1.1.0 counted microseconds, and a cluster that it restored must go on from there.
_LONG_REVISIONS_A_SECOND = 10**6
# Above what a lost member can have served beyond the newest revision that is known. It must be small while the
# clock is right: a restore that finds no record of this one has only the clock to get past it.
_MARGIN, _MARGIN_WITHOUT_A_CLOCK = 10**6, 10**9


def new_plan(
    restore_id: str,
    options: RestoreOptions,
    hosts: Sequence[Host],
    source: Source,
    now: float,
    outside: Sequence[Host] = (),
) -> Plan:
    peers = {url for host in hosts for url in host.peer_urls}
    old = _old_members(hosts, source)
    left_out = sorted(name for name, urls in old.items() if not peers.intersection(urls))
    return Plan(
        id=restore_id,
        origin=options.source,
        source=asdict(source),
        members={host.name: host.peer_urls for host in hosts},
        revision=_first_revision([*hosts, *outside], source, now),
        # Only one of the two ways adds a row, so mixing them would make the members differ.
        tool_bumps=all(host.can_bump for host in hosts),
        replaces=sorted(known_clusters(hosts) | ({source.cluster_id} if source.cluster_id else set())),
        left_out=left_out,
        left_out_can_elect=2 * len(left_out) > len(old),
        made_at=now,
    )


def _first_revision(hosts: Sequence[Host], source: Source, now: float) -> int:
    """Above every revision ever served. The clock covers restores of which no record is left."""
    known = [copy.revision for host in hosts for copy in host.copies]
    known += [source.revision, source.highest_revision, *(host.restore.get("revision", 0) for host in hosts)]
    highest = max(known)
    if highest >= 10**14:
        return max(int(now * _LONG_REVISIONS_A_SECOND), highest + _MARGIN_WITHOUT_A_CLOCK)
    by_the_clock = int(now * _REVISIONS_A_SECOND)
    if by_the_clock > _LIMIT or highest > by_the_clock + _MARGIN_WITHOUT_A_CLOCK // 10:
        return highest + _MARGIN_WITHOUT_A_CLOCK
    return max(by_the_clock, highest + _MARGIN)


def _old_members(hosts: Sequence[Host], source: Source) -> dict[str, list[str]]:
    """By the best record there is: the hosts' data, else their configuration and the source."""
    # A package's own etcd leaves empty data, in which the host's member is not listed.
    knowing = (host for host in hosts if host.has_writes or peers_of(host.members).intersection(host.peer_urls))
    listed: list[Json] = [one for host in knowing if not missed_a_restore(host, hosts) for one in host.members]
    configured = {name: urls for host in hosts for name, urls in host.configured.items()}
    old = {} if listed else configured
    if not listed and any(host.known_peers.intersection(one["peer_urls"]) for host in hosts for one in source.members):
        listed = source.members
    # The data of etcd 3.5.1 to 3.5.19 can lack a member's name.
    names: dict[tuple[str, ...], str] = {tuple(urls): name for name, urls in configured.items()}
    names |= {tuple(one["peer_urls"]): one["name"] for one in listed if one["name"]}
    return old | {str(one["name"] or names.get(tuple(one["peer_urls"]), one["id"])): one["peer_urls"] for one in listed}


def has_been_written_to(host: Host) -> bool:
    """By a client, since the restore in its journal."""
    copy, restore = host.copy, host.restore
    if not (copy and copy.witness and restore) or copy.cluster_id != restore["cluster_id"]:
        return False
    return any(
        one.revision > restore["revision"] and one.key != key_digest(CHECK_KEY.encode()) for one in copy.witness.writes
    )


def abandoned_attempts(hosts: Sequence[Host]) -> dict[str, str]:
    """By host, the attempts whose run has died before any switch, while the cluster has got quorum without them."""
    if not any(host.endpoint in host.serving for host in hosts):
        return {}
    switched = {host.restore.get("id") for host in hosts}
    attempts = {host.host: host.attempt for host in hosts if host.attempt and host.attempt["id"] not in switched}
    return {host: one["id"] for host, one in attempts.items() if is_abandoned(one["owner"], one["idle"])}


def interrupted(hosts: Sequence[Host], options: RestoreOptions) -> tuple[Plan, list[Host]] | None:
    """The last restore, if it is unfinished and this run can finish it, and the hosts that have its data.

    Before any host has touched its data there is nothing to finish: a new restore drops what was prepared.
    """
    last = max((host.restore for host in hosts), key=lambda restore: restore.get("revision", 0))
    if not last or last["origin"] != options.source:
        return None

    def is_waiting(host: Host) -> bool:
        if host.restore.get("id") == last["id"]:
            return bool(host.fenced_by == last["id"] and host.restore["step"] != DONE)
        return bool(host.fenced_by == host.staged_for == last["id"])

    def has_started(host: Host) -> bool:
        switched = host.restore.get("id") == last["id"] and host.restore["step"] in (START, DONE)
        return switched and host.cluster_id == last["cluster_id"] and not host.fenced_by_other

    ready = [host for host in hosts if is_waiting(host) or has_started(host)]
    finished = all(has_started(host) and host.restore["step"] == DONE for host in ready)
    if finished or 2 * len(ready) <= len(last["members"]):
        return None
    # Once the restored cluster is in use, a rollback means a new one, however the last one ended.
    if options.allow_rollback and (all(map(has_started, ready)) or any(map(has_been_written_to, ready))):
        return None
    return Plan(**{field.name: last[field.name] for field in fields(Plan) if field.name in last}), ready
