"""How two copies of a cluster's data stand to each other. Pure, and the only place that decides it.

Ids prove nothing: a wiped cluster comes back with the same ones, and its revision can overtake the old one.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import replace

from .copy import BACKUP, Branch, Copy, Log
from .witness import Evidence, compare


class Relation(enum.Enum):
    SAME = "the same"
    AHEAD = "ahead"
    BEHIND = "behind"
    OTHER_HISTORY = "another history"
    UNKNOWN = "unknown"


def relation(copy: Copy, other: Copy) -> Relation:
    """What `copy` is, beside `other`."""
    # A request in one's log can have changed nothing. Where they began as one, their logs tell.
    is_told_by_logs = copy.revision == other.revision and copy.pending != other.pending and shares_origin(copy, other)
    if (copy.is_empty or other.is_empty) and not is_told_by_logs:
        is_known = copy.revision and other.revision
        return _order(other.is_empty, copy.is_empty) if is_known else Relation.UNKNOWN
    evidence = evidence_of(copy, other)
    if evidence.conflicts:
        return Relation.OTHER_HISTORY
    if not _is_one_line(copy, other):
        return _across_a_restore(copy, other, evidence)
    if not evidence.agreements:
        never_met = _began_anew(copy, other) or _began_anew(other, copy)
        return Relation.OTHER_HISTORY if never_met else Relation.UNKNOWN
    return _order(_has_reached(copy, other), _has_reached(other, copy))


def holds(copy: Copy, other: Copy) -> bool:
    """It is shown to have every write of the other."""
    return relation(copy, other) in (Relation.SAME, Relation.AHEAD)


def lacks(copy: Copy, other: Copy) -> bool:
    """It is shown not to have some write of the other."""
    found = relation(copy, other)
    if found is Relation.UNKNOWN:
        return 0 < copy.revision < other.revision and not copy.pending
    return found in (Relation.BEHIND, Relation.OTHER_HISTORY)


def shares_origin(copy: Copy, other: Copy) -> bool:
    """They began as one, though they may have parted since. Two new clusters can agree on their first few writes."""
    evidence = evidence_of(copy, other)
    return evidence.agreements > evidence.conflicts


def is_superseded(copy: Copy, by: Copy) -> bool:
    """A restore, which had the user's consent, has put the other in its place."""
    restore = next((branch for branch in by.branches if copy.cluster_id in branch.replaces), None)
    if restore is None or copy.cluster_id == by.cluster_id:
        return False
    if copy.kind != BACKUP:
        return True
    # Members that it left out can have gone on as a cluster, and that can have been backed up.
    return restore.is_rollback and not 0 < restore.restored_at < copy.written_at


def is_stray(copy: Copy, cluster: Copy) -> bool:
    """It is a cluster of one, founded on an empty directory by a member of the other."""
    return len(copy.voters) == 1 and copy.voters < cluster.voters and not shares_origin(copy, cluster)


def is_younger(copy: Copy, other: Copy) -> bool:
    """It is shown to have begun no earlier than the other."""
    return copy.began_at is not None and other.began_at is not None and copy.began_at >= other.began_at


def heads(copies: Sequence[Copy]) -> list[Copy]:
    """Those that no other is shown to hold. Of equal ones, the first."""
    found: list[Copy] = []
    for copy in copies:
        if not any(holds(head, copy) for head in found):
            found = [*(head for head in found if not holds(copy, head)), copy]
    return found


def evidence_of(copy: Copy, other: Copy) -> Evidence:
    evidence = compare(copy.witness, other.witness) if copy.witness and other.witness else Evidence()
    if copy.log and other.log and copy.cluster_id == other.cluster_id:
        _add_logs(copy.log, other.log, evidence)
    return evidence


def _add_logs(first: Log, second: Log, evidence: Evidence) -> None:
    """Entries count by their negated index, which no revision can be taken for."""
    theirs = {(term, index): request for term, index, request in second.requests}
    for term, index, request in first.requests:
        if (term, index) in theirs:
            (evidence.equal if theirs[term, index] == request else evidence.other_write).add(-index)
    older, newer = sorted((first, second), key=lambda log: log.end)
    # Within one history, the newest log has all that any member knows to be committed.
    terms = {log.term_at(older.commit) for log in (older, newer)} - {None}
    if older.commit > newer.end.entry or len(terms) > 1:
        evidence.other_write.add(-older.commit)


def _order(first_holds_second: bool, second_holds_first: bool) -> Relation:
    if first_holds_second:
        return Relation.SAME if second_holds_first else Relation.AHEAD
    return Relation.BEHIND if second_holds_first else Relation.OTHER_HISTORY


def _is_one_line(copy: Copy, other: Copy) -> bool:
    """No restore lies between them, as far as they show."""
    if copy.cluster_id and other.cluster_id:
        return copy.cluster_id == other.cluster_id
    return copy.branches == other.branches


def _has_reached(ours: Copy, theirs: Copy) -> bool:
    """For two copies of one history."""
    if theirs.revision > ours.revision and not (ours.pending and ours.end.reaches(theirs.end)):
        return False
    return not theirs.pending or ours.end.reaches(theirs.pending)


def _began_anew(later: Copy, earlier: Copy) -> bool:
    """Weaker signs, for where no write can be compared."""
    if not (later.witness and earlier.witness) or later.kind == BACKUP:
        return False
    # A member that is replaced gets a new id. One that keeps its id on a younger directory has restarted empty.
    has_kept_its_id = any(member["id"] == later.member_id for member in earlier.members)
    if has_kept_its_id and (later.began_at or 0) > earlier.written_at > 0:
        return True
    known = {*(member["id"] for member in later.members), *later.removed_members}
    return later.revision > earlier.revision and bool(earlier.member_id) and earlier.member_id not in known


def _across_a_restore(copy: Copy, other: Copy, evidence: Evidence) -> Relation:
    for child, parent, if_held in ((copy, other, Relation.AHEAD), (other, copy, Relation.BEHIND)):
        if branch := _branch_from(parent, child):
            at_the_branch = replace(child, revision=branch.revision, applied=branch.position, log=None, pending=None)
            if not _has_reached(at_the_branch, parent):
                return Relation.OTHER_HISTORY
            return if_held if evidence.agreements else Relation.UNKNOWN
    # A restore of which there is no record, or which began from yet another copy.
    older, newer = sorted((copy, other), key=lambda one: one.revision)
    if older.revision in evidence.equal and not older.pending:
        return _order(newer is copy or copy.revision == other.revision, older is copy)
    is_replaced = copy.cluster_id in other.replaced_clusters or other.cluster_id in copy.replaced_clusters
    are_siblings = set(copy.branches) - set(other.branches) and set(other.branches) - set(copy.branches)
    return Relation.OTHER_HISTORY if is_replaced or are_siblings else Relation.UNKNOWN


def _branch_from(parent: Copy, child: Copy) -> Branch | None:
    later = [branch for branch in child.branches if branch not in parent.branches]
    by_id = [branch for branch in later if branch.cluster_id == parent.cluster_id]
    if by_id or not later or not set(parent.branches) <= set(child.branches):
        return next(iter(by_id), None)
    # A snapshot file has no id to go by.
    return None if later[0].cluster_id and parent.cluster_id else later[0]
