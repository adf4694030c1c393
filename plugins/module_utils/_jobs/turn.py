"""The host's own check, just before it stops a member. The controller may have been asleep since it passed the gate."""

from __future__ import annotations

from typing import Any, TypedDict

from .._errors import CorruptError, LockLostError, NoSpaceError, RemedyError, TransientError, WriteRefusedError
from .._etcd import on_host
from .._etcd.lock import hold_through_any
from .._etcd.operations import Operations
from .._polling import attempts

_TIMEOUT = 5.0
_UNDO_SECONDS = 90.0


class Turn(TypedDict):
    # The endpoint of each other voter, by name. All must serve reads.
    peers: dict[str, str]
    # The arguments of `Operations.hold_lock`.
    lock: dict[str, Any] | None


def require_turn(member: str, turn: Turn, access: dict[str, Any]) -> None:
    for _attempt in attempts(_TIMEOUT, 0.5):
        if not (trouble := _peer_trouble(turn, access) or _lock_trouble(member, turn, access)):
            return
    raise RemedyError(f"{trouble}, so {member} was not stopped. Run this again.")


def require_turn_to_undo(member: str, turn: Turn | None, access: dict[str, Any]) -> None:
    """Before a running member is stopped in order to put it back. It may be serving, and quorum may rest on it."""
    troubles = []
    for name, endpoint in turn["peers"].items() if turn else ():
        try:
            check_health(endpoint, True, access)
        except TransientError as error:
            troubles.append(f"{name} does not serve reads ({error})")
        except RemedyError as error:
            raise RemedyError(
                f"{name} cannot be asked ({str(error).rstrip('.')}), so {member} was not stopped."
            ) from None
    if not turn or len(troubles) == len(turn["peers"]):
        # There is no quorum to lose, and no lock to be had.
        return
    if troubles:
        raise RemedyError(f"{troubles[0]}, so {member} was not stopped.")
    # The job's lock may have expired. It is then taken again, for about as long as a restart takes.
    lock = turn["lock"]
    if lock:
        claim = {**lock["claim"], "ttl": min(lock["claim"]["ttl"], _UNDO_SECONDS)}
        lock = {**lock, "claim": claim, "replaces": [None, claim["token"]]}
    require_turn(member, {"peers": turn["peers"], "lock": lock}, access)


def check_health(endpoint: str, serving_reads: bool, access: dict[str, Any]) -> None:
    on_host.call(Operations.check_health.__name__, {"endpoint": endpoint, "serving_reads": serving_reads}, **access)


def check_write(endpoint: str, turn: Turn | None, access: dict[str, Any]) -> None:
    peers = list(turn["peers"].values()) if turn else []
    on_host.call(Operations.check_write.__name__, {"endpoint": endpoint, "peers": peers}, **access)


def _peer_trouble(turn: Turn, access: dict[str, Any]) -> str | None:
    for name, endpoint in turn["peers"].items():
        try:
            check_health(endpoint, True, access)
        except RemedyError as error:
            return f"{name} no longer serves reads ({error})"
    return None


def _lock_trouble(member: str, turn: Turn, access: dict[str, Any]) -> str | None:
    if not (lock := turn["lock"]):
        return None

    def hold_at(endpoint: str) -> bool:
        return bool(on_host.call(Operations.hold_lock.__name__, {**lock, "endpoint": endpoint}, **access)["value"])

    try:
        if hold_through_any(dict.fromkeys([lock["endpoint"], *turn["peers"].values()]), hold_at):
            return None
    except (NoSpaceError, CorruptError, WriteRefusedError):
        # An alarm or a setting refuses the renewal, which comes only after the holder was found to be right.
        return None
    except RemedyError as error:
        return f"The lock cannot be checked ({error})"
    raise LockLostError(f"This run's lock expired or was taken over, so {member} was not stopped. Run this again.")
