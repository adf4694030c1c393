"""What the collection asks of one etcd endpoint. Replies have the gateway's JSON shape on every route."""

from __future__ import annotations

from typing import Any, Protocol

from .._errors import NoSpaceError, RemedyError, ReplyLostError, TransientError

Reply = dict[str, Any]

SNAPSHOT_CHECKSUM_SIZE = 32
QUORUM_LOST = "is up with no leader, so quorum is lost"

_NOT_STARTED = ("no leader", "not leader", "too many requests", "unhealthy cluster", "in sync with leader")
_OUTCOME_UNKNOWN = (
    "timed out",
    "deadline exceeded",
    "context canceled",
    "leader changed",
    "server stopped",
    "transport is closing",
    "connection",
    "eof",
)


class Client(Protocol):
    endpoint: str

    def status(self) -> Reply: ...

    def members(self) -> list[Reply]: ...

    def metrics(self) -> str:
        """The metrics page; empty where it cannot be read."""

    def read(self, key: str) -> Reply:
        """A linearizable read."""

    def swap(self, key: str, mod_revision: int, value: str, lease: int) -> bool:
        """Write the key if it still has that revision (0: absent)."""

    def grant(self, ttl: int) -> int: ...

    def revoke(self, lease: int) -> None: ...

    def defragment(self, timeout: float) -> None: ...

    def compact(self, revision: int, timeout: float) -> None: ...

    def disarm_nospace(self, member_ids: list[int]) -> None: ...

    def move_leader(self, member_id: int, timeout: float) -> None: ...

    def hash_kv(self, revision: int, timeout: float) -> Reply: ...

    def save_snapshot(self, path: str, timeout: float) -> None: ...

    def add_learner(self, name: str, peer_urls: list[str]) -> Reply: ...

    def promote(self, member_id: int) -> None: ...

    def remove(self, member_id: int) -> None: ...


def server_error(endpoint: str, message: str) -> RemedyError:
    """Sort one of etcd's error messages. Its gRPC codes differ between versions; the wording does not."""
    text, lowered = f"{endpoint}: {message}", message.lower()
    if "database space exceeded" in lowered:
        return NoSpaceError(text)
    if "authentication failed" in lowered or "user name is empty" in lowered:
        return RemedyError(f"{text}. Check username and password.")
    if "permission denied" in lowered:
        return RemedyError(f"{text}. Maintenance needs a user with etcd's root role.")
    if "x509:" in lowered or "tls:" in lowered:
        return RemedyError(f"{text}. Check ca_cert, client_cert and that no certificate has expired.")
    if any(words in lowered for words in _NOT_STARTED):
        return TransientError(text)
    if any(words in lowered for words in _OUTCOME_UNKNOWN):
        return ReplyLostError(text)
    return RemedyError(text)
