"""The one gate: may a member be disturbed now? Pure policy."""

from __future__ import annotations

from ...module_utils._errors import RemedyError
from .._model.cluster import Cluster, Member

# Members are sampled a moment apart, so a busy cluster always shows some distance.
MAX_LAG = 1000
RESTORE = "run the restore playbook with -e remedy_restore_from=survivors --check"


def member_obstacle(cluster: Cluster, member: Member) -> str | None:
    """Why this voter cannot be counted on, if it cannot."""
    leader = cluster.leader
    lag = leader.raft_index - member.applied_index if leader and leader.reachable else 0
    if member.defragmenting:
        return f"{member.name} is defragmenting"
    if member.receiving_snapshot:
        return f"{member.name} is receiving a snapshot"
    if not member.reachable:
        return f"{member.name} is unreachable ({member.problem})"
    if not member.leader_id:
        return f"{member.name} has no leader"
    if lag > MAX_LAG or (lag > 0 and not member.serves_reads):
        return f"{member.name} is lagging {lag} entries behind the leader"
    if not member.serves_reads:
        return f"{member.name} does not serve reads ({member.problem})"
    if leader and member.leader_id != leader.id:
        return f"{member.name} follows another leader than {leader.name}"
    return None


def obstacles(cluster: Cluster, repairing: str | None = None) -> list[str]:
    """All that closes the gate. `repairing` is the id of a target that may be down while the others have quorum."""
    return corruption(cluster) or voter_obstacles(cluster, repairing)


def corruption(cluster: Cluster) -> list[str]:
    return [f"the CORRUPT alarm is raised for {cluster.name_of(one)}" for one in cluster.alarmed("CORRUPT")]


def voter_obstacles(cluster: Cluster, repairing: str | None = None) -> list[str]:
    """The gate without the CORRUPT alarm, for the work that cures it."""
    excused = [member for member in cluster.voters if member.id == repairing and not member.serves_reads]
    others = [member for member in cluster.voters if member not in excused]
    found = [obstacle for member in others if (obstacle := member_obstacle(cluster, member))]
    found += [f"{member.name} is defragmenting" for member in excused if member.defragmenting]
    if not cluster.leader:
        found.insert(0, "the cluster has no leader")
    elif len(others) < cluster.quorum:
        found.append(f"without {excused[0].name} the other members have no quorum")
    return found


def is_lasting(cluster: Cluster, found: list[str]) -> bool:
    """Whether these obstacles include one that waiting cannot remove."""
    refusing = [member_obstacle(cluster, member) for member in cluster.voters if member.problem_is_lasting]
    return any(obstacle in found for obstacle in [*corruption(cluster), *refusing])


def way_out(cluster: Cluster) -> str:
    if not cluster.has_quorum:
        return (
            f"Quorum needs {cluster.quorum} of {len(cluster.voters)} voters and is lost. "
            f"Bring the members back; if they are gone for good, {RESTORE}."
        )
    if cluster.alarmed("CORRUPT") and not voter_obstacles(cluster):
        return (
            "Do not disarm it. The status playbook with -e remedy_hashes=true names the member whose data differs, "
            "and the rejoin playbook replaces it."
        )
    if any(member.is_hidden for member in cluster.voters):
        return "List every member in endpoints (in playbooks, remedy_endpoints)."
    return "Bring every voter back to health, then run this again. The rejoin playbook replaces one that cannot start."


def require_redundancy(cluster: Cluster, allow_downtime: bool) -> None:
    """With one or two voters, quorum needs each of them."""
    if len(cluster.voters) - 1 >= cluster.quorum or allow_downtime:
        return
    names = " and ".join(member.name for member in cluster.voters)
    subject = "is the only voter" if len(cluster.voters) == 1 else "are the only voters"
    advice = "Set allow_downtime: true (in playbooks, remedy_allow_downtime) to accept that."
    if learners := [member.name for member in cluster.members if member.is_learner]:
        advice = f"The learner {learners[0]} is to be a voter: run the rejoin playbook for it first, which promotes it."
    elif len(cluster.voters) == 2:
        advice = f"If a third is missing, run the rejoin playbook for it first. Otherwise: {advice}"
    raise RemedyError(f"{names} {subject}, so the cluster would be unavailable during the work. {advice}")


def is_healthy(cluster: Cluster) -> bool:
    return not obstacles(cluster) and not cluster.alarms
