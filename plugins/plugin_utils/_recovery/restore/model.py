"""The plain values that pass between the tasks of a restore."""

from __future__ import annotations

import functools
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ....module_utils._copies.copy import Copy
from ....module_utils._errors import RemedyError
from ..._copies.holding import Holding

Json = dict[str, Any]


@dataclass(frozen=True)
class RestoreOptions:
    # `survivors`, or a path on the controller or in a bucket.
    source: str
    identity: str | None = None
    survivor: str | None = None
    files: bool = False
    allow_data_loss: bool = False
    allow_rollback: bool = False
    allow_other_cluster: bool = False
    allow_unreadable_secrets: bool = False


class ChoiceNeededError(RemedyError):
    """The user must say which copy is the real one. The summary shows them, each with its command."""

    def __init__(self, message: str, choices: Sequence[Copy] = (), **result: Any) -> None:
        super().__init__(message, choices=[copy.as_json() for copy in choices], **result)


@dataclass(frozen=True)
class Host:
    """A host that has an etcd member, running or not."""

    host: str
    hostname: str
    name: str
    peer_urls: list[str]
    endpoint: str
    # Peer URLs by name, from its initial-cluster.
    configured: dict[str, list[str]]
    # What the host's calls need in order to find the member again.
    site: Json
    version: str
    can_bump: bool
    authority: str | None
    running: bool
    # The endpoints that it asked for a linearizable read, those that served one, and why its own could not be asked.
    asked: list[str]
    serving: list[str]
    unknown: str
    # The fields of Copy, for its member's data and for what was set aside; and the size of each, by path.
    data: Json | None
    set_aside: list[Json]
    bytes: dict[str, int]
    # The last restore that touched its data, from its journal. Empty if there was none.
    restore: Json
    fenced_by: str | None
    fenced_by_other: bool
    staged_for: str | None
    # Each with path, device and free.
    disk: Json
    inbox: Json
    ramdisk_size: int | None
    # A restore that has not touched its data: `id`, `owner`, and for how long it has been `idle`.
    attempt: Json = field(default_factory=dict)
    # Its member is known only from a backup; or an earlier run has put files back, and it has no data since.
    is_bare: bool = False
    awaits_data: bool = False

    @classmethod
    def unexamined(cls, name: str, peer_urls: list[str], members: Iterable[Json]) -> Host:
        """Only its place among these members is known."""
        return cls(
            name=name,
            peer_urls=peer_urls,
            configured={member["name"]: member["peer_urls"] for member in members},
            host="",
            hostname="",
            endpoint="",
            site={},
            version="",
            can_bump=False,
            authority=None,
            running=False,
            asked=[],
            serving=[],
            unknown="",
            data=None,
            set_aside=[],
            bytes={},
            restore={},
            fenced_by=None,
            fenced_by_other=False,
            staged_for=None,
            disk={},
            inbox={},
            ramdisk_size=None,
        )

    @property
    def lacks_files(self) -> bool:
        return self.is_bare or self.awaits_data

    @property
    def has_writes(self) -> bool:
        return bool(self.copy and self.copy.has_writes)

    @functools.cached_property
    def copy(self) -> Copy | None:
        return replace(Copy.from_json(self.data), host=self.host) if self.data else None

    @functools.cached_property
    def old_copies(self) -> list[Copy]:
        return [replace(Copy.from_json(one), host=self.host) for one in self.set_aside]

    @property
    def copies(self) -> list[Copy]:
        return [*filter(None, [self.copy]), *self.old_copies]

    @property
    def cluster_id(self) -> str:
        return self.copy.cluster_id if self.copy else ""

    @property
    def members(self) -> list[Json]:
        return self.copy.members if self.copy else []

    @property
    def known_peers(self) -> set[str]:
        listed = [*self.configured.values(), *self.restore.get("members", {}).values()]
        return {url for urls in [self.peer_urls, *listed] for url in urls} | peers_of(self.members)

    def as_holding(self) -> Holding:
        return Holding(
            self.host,
            name=self.name,
            peer_urls=self.peer_urls,
            configured=list(self.configured.values()),
            running=self.running,
            serving=self.endpoint in self.serving,
            copy=self.copy,
            # A member that runs beside a cluster with quorum is taken to follow it.
            read_at=time.time(),
            written_at=time.time() if self.running else 0.0,
            set_aside=self.old_copies,
            fenced_by="another playbook" if self.fenced_by_other else "",
        )


@dataclass(frozen=True)
class Source:
    # For people, such as "the backup /srv/x, taken 2 h ago".
    title: str
    revision: int
    # The term and index of its last raft entry.
    position: list[int]
    size: int
    # The lowest series that can run it.
    version: str
    alarms: list[str]
    members: list[Json]
    # What a restore from it loses.
    loss: str
    cluster_id: str | None = None
    # The host of a survivor and the folder there, or else the plain snapshot's path on the controller.
    host: str | None = None
    path: str | None = None
    # The survivor's log is of no use.
    database_only: bool = False
    encryption_keys: list[str] = field(default_factory=list)
    # The highest revision among the backups beside it, and what else the user should know of those.
    highest_revision: int = 0
    remarks: list[str] = field(default_factory=list)
    # Of a stored one: the backup that it is part of, its checksum, and its date.
    backup: str = ""
    sha256: str = ""
    written_at: float = 0.0
    # The hosts whose members have later writes of its history.
    newer_on: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    """It is stored in each host's journal, from which a later run takes it to finish the work."""

    id: str
    # The `source` of the options.
    origin: str
    source: Json
    # The new cluster: peer URLs by name, and the revision that it starts at.
    members: dict[str, list[str]]
    revision: int
    tool_bumps: bool
    # The ids of the clusters that it and earlier restores replaced.
    replaces: list[str]
    # Old members that are not in the new cluster, and whether they are a majority of the old one.
    left_out: list[str] = field(default_factory=list)
    left_out_can_elect: bool = False
    made_at: float = 0.0


def peers_of(members: Iterable[Json]) -> set[str]:
    return {url.rstrip("/") for member in members for url in member["peer_urls"]}


def names(hosts: Iterable[Host]) -> str:
    return ", ".join(host.host for host in hosts)
