"""One look at a cluster, as plain values."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.lock import parse_claim
from ...module_utils._quantities import GIB

DEFAULT_QUOTA = 2 * GIB

# etcd's hash checks raise CORRUPT for the member id 0, and a zero is left out of the text.
_ALARM = re.compile(r"(?:member_?ID:\s*(\d+)\s+)?alarm:\s*(\w+)", re.IGNORECASE)
_NO_MEMBER = "0"
_STRANGER = "{} belongs to another cluster, as after a start on an empty directory; the rejoin playbook replaces it"


@dataclass(frozen=True)
class Alarm:
    # None where etcd does not say which member.
    member_id: str | None
    type: str


@dataclass(frozen=True)
class Member:
    id: str
    name: str
    endpoint: str = ""
    peer_urls: tuple[str, ...] = ()
    client_urls: tuple[str, ...] = ()
    is_learner: bool = False
    reachable: bool = False
    serves_reads: bool = False
    problem: str = ""
    problem_is_lasting: bool = False
    # Nothing listens on its port. One that merely does not answer may be busy.
    is_stopped: bool = False
    # Its address is answered by a member of another cluster.
    member_id_mismatch: bool = False
    # It has no address of its own from here, as on k0s, where each advertises 127.0.0.1. It may be well.
    is_hidden: bool = False
    leader_id: str | None = None
    version: str = ""
    revision: int = 0
    db_size: int = 0
    db_size_in_use: int = 0
    known_quota: int | None = None
    raft_term: int = 0
    raft_index: int = 0
    applied_index: int = 0
    status_errors: tuple[str, ...] = ()
    # These come from metrics, and are None where those cannot be read.
    defragmenting: bool | None = None
    receiving_snapshot: bool | None = None
    defrag_count: int | None = None
    defrag_seconds: float | None = None
    # Those that took 0.8 s or less.
    brief_defrag_count: int | None = None
    compact_revision: int | None = None

    @property
    def is_leader(self) -> bool:
        return self.leader_id == self.id

    @property
    def quota(self) -> int:
        return self.known_quota or DEFAULT_QUOTA

    @property
    def unused_percent(self) -> float:
        return 100 * (1 - self.db_size_in_use / self.db_size) if self.db_size else 0.0

    @property
    def quota_percent(self) -> float:
        return round(100 * self.db_size / self.quota, 1)

    def as_result(self) -> dict[str, Any]:
        measured = {
            "version": self.version,
            "revision": self.revision,
            "db_size": self.db_size,
            "db_size_in_use": self.db_size_in_use,
            "unused_percent": round(self.unused_percent, 1),
            "quota": self.quota,
            "quota_assumed": self.known_quota is None,
            "quota_percent": self.quota_percent,
            "raft_term": self.raft_term,
            "raft_index": self.raft_index,
        }
        return {
            "id": self.id,
            "name": self.name,
            "endpoint": self.endpoint or None,
            "peer_urls": list(self.peer_urls),
            "client_urls": list(self.client_urls),
            "reachable": self.reachable,
            "serves_reads": self.serves_reads,
            "hidden": self.is_hidden,
            "is_leader": self.is_leader,
            "is_learner": self.is_learner,
            **(measured if self.reachable else dict.fromkeys(measured)),
            "errors": [*self.status_errors, *filter(None, [self.problem])],
        }


@dataclass(frozen=True)
class Cluster:
    id: str
    members: tuple[Member, ...]
    lock: dict[str, Any] | None = None

    @property
    def voters(self) -> list[Member]:
        return [member for member in self.members if not member.is_learner]

    @property
    def quorum(self) -> int:
        return len(self.voters) // 2 + 1

    @property
    def serving(self) -> list[Member]:
        return [member for member in self.voters if member.serves_reads]

    @property
    def has_quorum(self) -> bool:
        """A linearizable read needs quorum, so one member that served it is proof."""
        return bool(self.serving)

    @property
    def fault_tolerance(self) -> int:
        return max(0, len(self.serving) - self.quorum)

    @property
    def leader(self) -> Member | None:
        """The leader named by the member with the newest term. One that is cut off may still name an old one."""
        views = [member for member in self.voters if member.leader_id]
        newest = max(views, key=lambda member: (member.serves_reads, member.raft_term), default=None)
        return next((member for member in self.members if newest and member.id == newest.leader_id), None)

    @property
    def alarms(self) -> list[Alarm]:
        # From status, not from the alarm call, which needs quorum and appends to the raft log.
        found = {pair for member in self.members for error in member.status_errors for pair in _ALARM.findall(error)}
        return [
            Alarm(f"{int(member_id):x}" if member_id.strip("0") else None, kind) for member_id, kind in sorted(found)
        ]

    def alarmed(self, kind: str) -> list[str]:
        """The member ids that this alarm is raised for, as etcd wants them in order to clear it."""
        return [alarm.member_id or _NO_MEMBER for alarm in self.alarms if alarm.type == kind]

    def name_of(self, member_id: str | None) -> str:
        if member_id is None or member_id == _NO_MEMBER:
            return "an unknown member"
        return next((member.name for member in self.members if member.id == member_id), member_id)

    def member(self, name_or_id: str) -> Member:
        found = [member for member in self.members if member.id == name_or_id]
        found = found or [member for member in self.members if name_or_id in (member.name, member.endpoint)]
        if len(found) != 1:
            known = ", ".join(f"{member.name} ({member.id})" for member in self.members)
            raise RemedyError(f"{name_or_id!r} does not name one member of this cluster. Its members are {known}.")
        return found[0]


def parse_cluster(observation: dict[str, Any]) -> Cluster:
    probes = [entry["probe"] for entry in observation["members"]]
    ids = [int(probe["status"]["header"]["cluster_id"]) for probe in probes if "status" in probe]
    locks = [probe["lock"] for probe in probes if probe.get("lock") is not None]
    members = sorted(map(_parse_member, observation["members"]), key=lambda member: (member.name, member.id))
    return Cluster(f"{ids[0]:x}" if ids else "", tuple(members), parse_claim(locks[0]) if locks else None)


def _parse_member(entry: dict[str, Any]) -> Member:
    probe = entry["probe"]
    status, metrics = probe.get("status", {}), probe.get("metrics", {})
    member_id = f"{int(entry['ID']):x}"
    member_id_mismatch = "answered_by" in probe
    quota = int(metrics.get("quota") or status.get("dbSizeQuota", 0))

    def metric(name: str, kind: type) -> Any:
        return kind(metrics[name]) if name in metrics else None

    return Member(
        id=member_id,
        name=entry.get("name") or member_id,
        endpoint=probe["endpoint"] or "",
        peer_urls=tuple(entry.get("peerURLs", [])),
        client_urls=tuple(entry.get("clientURLs", [])),
        is_learner=bool(entry.get("isLearner")),
        reachable=bool(status),
        serves_reads=bool(probe.get("serves_reads")),
        problem=_STRANGER.format(probe["endpoint"]) if member_id_mismatch else probe.get("error", ""),
        problem_is_lasting=bool(probe.get("lasting")),
        member_id_mismatch=member_id_mismatch,
        is_hidden=bool(probe.get("hidden")),
        is_stopped=bool(probe.get("refused")),
        leader_id=f"{int(status['leader']):x}" if status.get("leader") else None,
        version=status.get("version", ""),
        revision=int(status.get("header", {}).get("revision", 0)),
        db_size=int(status.get("dbSize", 0)),
        db_size_in_use=int(status.get("dbSizeInUse", status.get("dbSize", 0))),
        # A negative quota means that there is none.
        known_quota=(2**63 - 1 if quota < 0 else quota) or None,
        raft_term=int(status.get("raftTerm", 0)),
        raft_index=int(status.get("raftIndex", 0)),
        applied_index=int(status.get("raftAppliedIndex", status.get("raftIndex", 0))),
        status_errors=tuple(error.strip() for error in status.get("errors", [])),
        defragmenting=metric("defrag_inflight", bool),
        receiving_snapshot=metric("snapshots_inflight", bool),
        defrag_count=metric("defrag_count", int),
        defrag_seconds=metric("defrag_seconds", float),
        brief_defrag_count=metric("brief_defrag_count", int),
        compact_revision=metric("compact_revision", int),
    )
