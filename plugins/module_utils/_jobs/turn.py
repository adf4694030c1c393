"""The host's own check, just before it stops a member. The controller may have been asleep since it passed the gate."""

from __future__ import annotations

import contextlib
from typing import Any, TypedDict

from .._errors import CorruptError, LockLostError, NoSpaceError, RemedyError, TransientError, WriteRefusedError
from .._etcd import on_host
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
    is_ours = True
    try:
        # An alarm refuses the renewal, which comes only after the holder was found to be right.
        with contextlib.suppress(NoSpaceError, CorruptError):
            if turn["lock"]:
                is_ours = _hold(turn["lock"], list(turn["peers"].values()), access)
    except RemedyError as error:
        return f"The lock cannot be checked ({error})"
    if not is_ours:
        raise LockLostError(f"This run's lock expired or was taken over, so {member} was not stopped. Run this again.")
    return None


def _hold(lock: dict[str, Any], peers: list[str], access: dict[str, Any]) -> bool:
    """Through the first member that takes the write. A refusal, too, comes only after the holder was found right."""
    for endpoint in dict.fromkeys([lock["endpoint"], *peers]):
        with contextlib.suppress(WriteRefusedError):
            return bool(on_host.call(Operations.hold_lock.__name__, {**lock, "endpoint": endpoint}, **access)["value"])
    return True
