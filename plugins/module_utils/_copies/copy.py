"""One copy of a cluster's data, as plain values: a member's, one that was set aside, or a backup."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .witness import Witness

MEMBER, SET_ASIDE, BACKUP = "member", "set_aside", "backup"


class Position(NamedTuple):
    """Of a raft entry. Raft compares logs by term, then index. The term is 0 where it is not known."""

    term: int = 0
    entry: int = 0

    def reaches(self, other: Position) -> bool:
        return self >= other if self.term and other.term else self.entry >= other.entry


@dataclass(frozen=True)
class Log:
    """A member's write-ahead log."""

    end: Position
    commit: int
    # The first entry of each term, as far back as the log was read.
    terms: tuple[Position, ...] = ()
    # The term, index and request id of some entries. A request id is never given twice.
    requests: tuple[tuple[int, int, int], ...] = ()

    def term_at(self, index: int) -> int | None:
        earlier = [start.term for start in self.terms if start.entry <= index]
        return earlier[-1] if earlier and index <= self.end.entry else None


@dataclass(frozen=True)
class Branch:
    """A restore: the data that it began from, and the ids of the clusters that it replaced."""

    # Empty for a snapshot file, which holds no id.
    cluster_id: str
    revision: int
    position: Position
    replaces: tuple[str, ...]
    # By the controller's clock, like a backup's date. 0 where it was not recorded.
    restored_at: float = 0.0
    # The user chose an earlier state. One who restores from survivors means to lose nothing that can be had.
    is_rollback: bool = True


@dataclass(frozen=True)
class Copy:
    kind: str = MEMBER
    host: str = ""
    path: str = ""
    cluster_id: str = ""
    member_id: str = ""
    # Each with id, name, peer_urls, client_urls and is_learner.
    members: list[dict[str, Any]] = field(default_factory=list)
    removed_members: list[str] = field(default_factory=list)
    # Of its database. 0 if that cannot be read.
    revision: int = 0
    applied: Position = Position()  # noqa: RUF009
    # None where the data cannot be sampled, as in an encrypted backup of release 1.1.0.
    witness: Witness | None = None
    branches: tuple[Branch, ...] = ()
    log: Log | None = None
    # The newest write that is in the log, and not yet in the database.
    pending: Position | None = None
    # Why it is damaged, and how far its log is known to have gone before that.
    problem: str = ""
    lost_until: Position | None = None
    # Its member wrote too fast for it to be read, which is the `problem`.
    in_flux: bool = False
    # It was set aside by a rejoin that showed it to be of no use, or had the user's consent.
    given_up: bool = False
    keys: int | None = None
    # PROVIDER:NAME of each key that its Kubernetes objects are encrypted with.
    encryption_keys: list[str] = field(default_factory=list)
    # An encrypted backup.
    needs_identity: bool = False
    size: int = 0
    version: str = ""
    alarms: list[str] = field(default_factory=list)
    # When its data directory was made, if that is recorded, and last written, by its host's clock.
    # For a backup, when it was taken.
    began_at: float | None = None
    written_at: float = 0.0

    @property
    def where(self) -> str:
        """As the user names it."""
        return {MEMBER: self.host, SET_ASIDE: f"{self.host}:{self.path}", BACKUP: self.path}[self.kind]

    @property
    def label(self) -> str:
        """As a manifest names it. A host comes to hold other data, so its name is not enough."""
        return posixpath.basename(self.path) if self.kind == BACKUP else f"{self.where}@{self.revision}"

    @property
    def end(self) -> Position:
        return self.log.end if self.log else self.applied

    @property
    def is_empty(self) -> bool:
        """It has never taken a write."""
        return self.revision == 1 and not self.pending

    @property
    def has_writes(self) -> bool:
        return self.revision > 1 or bool(self.pending)

    @property
    def voters(self) -> set[frozenset[str]]:
        """Each by its peer URLs, which outlast a rejoin and a restore."""
        return {urls_of(member) for member in self.members if not member["is_learner"]}

    @property
    def is_learner(self) -> bool:
        return any(member["is_learner"] and member["id"] == self.member_id for member in self.members)

    @property
    def replaced_clusters(self) -> set[str]:
        return {cluster_id for branch in self.branches for cluster_id in branch.replaces}

    def as_json(self) -> dict[str, Any]:
        described = {**vars(self), "witness": self.witness and self.witness.as_json()}
        return dict(json.loads(json.dumps(described, default=vars)))

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Copy:
        # Ansible's own lists cannot be copied or encoded.
        data = json.loads(json.dumps(data, default=dict))
        log = data.get("log")
        parts = {
            "witness": data.get("witness") and Witness.from_json(data["witness"]),
            "branches": tuple(map(branch_from_json, data.get("branches", ()))),
            "log": log
            and Log(
                Position(*log["end"]),
                log["commit"],
                tuple(Position(*start) for start in log["terms"]),
                tuple(map(tuple, log["requests"])),
            ),
            **{name: Position(*data[name]) for name in ("applied", "pending", "lost_until") if data.get(name)},
        }
        return cls(**{**data, **parts})


def branch_from_json(data: Mapping[str, Any]) -> Branch:
    return Branch(**{**data, "position": Position(*data["position"]), "replaces": tuple(data["replaces"])})


def urls_of(member: Mapping[str, Any]) -> frozenset[str]:
    return frozenset(url.rstrip("/") for url in member["peer_urls"])
