"""Whether members hold the same data, by the hash of their keys at one revision."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._errors import (
    CompactedError,
    FutureRevisionError,
    GatewayUnavailableError,
    RemedyError,
    TransientError,
    decode_error,
)
from ...module_utils._etcd.operations import Operations
from .._base.retry import retrying
from .._model.cluster import Cluster, Member
from .._routes.etcd import Etcd

_TIMEOUT = 30.0
_HASH_TIMEOUT = 120.0

# A member's fingerprint, or why it gave none.
Answer = dict[str, Any] | RemedyError


@dataclass(frozen=True)
class Comparison:
    revision: int
    # A majority of all voters, or nobody.
    agreeing: list[Member] = field(default_factory=list)
    # Empty without a majority, since then nobody can be blamed.
    diverged: list[Member] = field(default_factory=list)
    unknown: list[Member] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def compare_hashes(etcd: Etcd, cluster: Cluster) -> Comparison:
    revision, answers = _comparable_answers(etcd, cluster, [member for member in cluster.voters if member.reachable])
    return judge(cluster, revision, answers)


def judge(cluster: Cluster, revision: int, answers: dict[str, Answer]) -> Comparison:
    """`answers` is by member id. Pure."""
    hashes = {key: (one["compact_revision"], one["hash"]) for key, one in answers.items() if isinstance(one, dict)}
    commonest, count = next(iter(Counter(hashes.values()).most_common(1)), ((0, 0), 0))
    agreeing, differing, unknown = [], [], []
    for member in cluster.voters:
        own = hashes.get(member.id)
        if own == commonest:
            agreeing.append(member)
        # It has applied every entry and still lacks the revision, so it has lost writes.
        elif (own and own[0] == commonest[0]) or _lacks_revision(member, answers.get(member.id)):
            differing.append(member)
        else:
            unknown.append(member)
    problems = [
        f"the key hash of {member.name} is unknown ({_why_unknown(answers[member.id])})"
        for member in unknown
        if member.id in answers
    ]
    if count < cluster.quorum:
        cause = "the members' key hashes differ" if differing else "too few members gave a key hash"
        problems.insert(0, f"{cause}, and no majority agrees, so no member can be named as diverged")
        return Comparison(revision, unknown=unknown, problems=problems)
    odd = [f"the data of {member.name} differs from the majority's at revision {revision}" for member in differing]
    return Comparison(revision, agreeing, differing, unknown, [*odd, *problems])


def require_same_data(etcd: Etcd, cluster: Cluster, member: Member, witness: Member) -> None:
    """A member is back when its member list and key hash match another's. A matching cluster id proves nothing."""

    def compare() -> None:
        answers = _comparable_answers(etcd, cluster, [member, witness])[1]
        ours, theirs = answers[member.id], answers[witness.id]
        if not isinstance(ours, dict) or not isinstance(theirs, dict):
            raise next(one for one in (ours, theirs) if isinstance(one, RemedyError))
        if ours != theirs:
            raise TransientError(f"{'member list' if ours['members'] != theirs['members'] else 'key hash'} differs")

    try:
        retrying(compare, _TIMEOUT, etcd.report.waiting)
    except GatewayUnavailableError:
        etcd.report.warn(f"The key hash of {member.name} is unknown: before etcd 3.5.10 only etcdctl can read it.")
    except (TransientError, FutureRevisionError) as error:
        raise RemedyError(
            f"{member.name} could not be shown to match {witness.name}: {error}. The status playbook with "
            "-e remedy_hashes=true names a member that has diverged, and the rejoin playbook replaces it."
        ) from None


def _comparable_answers(etcd: Etcd, cluster: Cluster, members: Sequence[Member]) -> tuple[int, dict[str, Answer]]:
    """Ask again while a compaction or a write makes the answers incomparable. What stays so is judged unknown."""
    revision = 0
    answers: dict[str, Answer] = {}

    def attempt() -> None:
        nonlocal revision, answers, cluster
        now = [one for one in cluster.members if any(one.id == member.id for member in members)]
        # The newest revision that a majority has reached. A diverged member may be far from the others.
        revision = sorted((one.revision for one in now), reverse=True)[: cluster.quorum][-1]
        # At the compacted revision, etcd refuses or gives a hash that it stored earlier. 0 asks for the newest.
        is_compacted = any(revision <= (one.compact_revision or 0) for one in now)
        answers = {} if is_compacted else _ask(etcd, now, revision)
        if any(isinstance(one, FutureRevisionError) for one in answers.values()):
            # Whoever serves a linearizable read now has caught up with that revision's writes.
            cluster = etcd.look_once()
            answers = _ask(etcd, now, revision)
            behind = [one for one in cluster.members if isinstance(answers.get(one.id), FutureRevisionError)]
            answers |= {one.id: RemedyError("it is lagging") for one in behind if not one.serves_reads}
        if answers and _are_comparable(answers):
            return
        newest = _ask(etcd, now, 0)
        cluster = etcd.look_once()
        is_idle = {(one.id, one.revision) for one in now} <= {(one.id, one.revision) for one in cluster.members}
        are_equal = len({one["hash"] for one in newest.values() if isinstance(one, dict)}) == 1
        answers = newest if is_idle or are_equal else dict.fromkeys(newest, TransientError("writes came in between"))
        if answers is not newest or not _are_comparable(answers):
            raise TransientError("the members are not at the same point of a compaction")

    if members:
        with contextlib.suppress(TransientError):
            retrying(attempt, _TIMEOUT / 2, etcd.report.waiting)
    return revision, {member.id: answers.get(member.id, TransientError("it did not answer")) for member in members}


def _ask(etcd: Etcd, members: Sequence[Member], revision: int) -> dict[str, Answer]:
    replies = etcd.call(Operations.fingerprints, [member.endpoint for member in members], revision, _HASH_TIMEOUT)
    return {
        member.id: decode_error(reply["error"]) if "error" in reply else reply
        for member, reply in zip(members, replies, strict=True)
    }


def _are_comparable(answers: dict[str, Answer]) -> bool:
    compactions = {one["compact_revision"] for one in answers.values() if isinstance(one, dict)}
    return len(compactions) <= 1 and not any(isinstance(one, CompactedError) for one in answers.values())


def _lacks_revision(member: Member, answer: Answer | None) -> bool:
    return member.serves_reads and isinstance(answer, FutureRevisionError)


def _why_unknown(answer: Answer) -> str:
    if isinstance(answer, GatewayUnavailableError):
        return "before etcd 3.5.10 only etcdctl can read it"
    return "it is compacted to another revision" if isinstance(answer, dict) else str(answer)
