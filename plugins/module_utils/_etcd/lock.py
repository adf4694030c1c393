"""The expiring lock in etcd: one key on a lease, whose JSON value names the holder and the member in work."""

from __future__ import annotations

import base64
import contextlib
import json
import math
from collections.abc import Callable, Iterable
from typing import Any

from .._errors import (
    CorruptError,
    LockLostError,
    NoSpaceError,
    PermissionDeniedError,
    RemedyError,
    ReplyLostError,
    TransientError,
    WriteRefusedError,
)
from .client import Client, Reply

LOCK_KEY = "/remedy.etcd/lock"
LOCK_FORMAT = 1
_PROBE_KEY = "/remedy.etcd/probe"
# Longer than any claim.
_PADDING = "x" * 1024
_PROBE_TTL = 60


def parse_claim(value: str) -> dict[str, Any]:
    """A value that we cannot read is still somebody's lock."""
    with contextlib.suppress(ValueError):
        claim = json.loads(value)
        if isinstance(claim, dict):
            return claim
    return {"holder": value[:100]}


def hold(client: Client, claim: dict[str, Any], replaces: list[str | None]) -> bool:
    """Write the claim if the present token is in `replaces`, where None stands for a free lock."""
    entry = _entry(client)
    if (_token(entry) if entry else None) not in replaces:
        return False
    lease = client.grant(math.ceil(claim["ttl"]))
    value = json.dumps({"format": LOCK_FORMAT, **claim})
    try:
        held = client.swap(LOCK_KEY, int(entry.get("mod_revision", 0)), value, lease)
    except WriteRefusedError:
        _drop(client, lease)
        raise
    _drop(client, int(entry.get("lease", 0)) if held else lease)
    return held


def hold_through_any(endpoints: Iterable[str], hold_at: Callable[[str], bool]) -> bool:
    """Through the first member whose settings let it take the write."""
    *others, last = endpoints
    for endpoint in others:
        with contextlib.suppress(WriteRefusedError):
            return hold_at(endpoint)
    return hold_at(last)


def check_writable(client: Client) -> None:
    """Raise unless this member takes a write like the lock's, whoever holds that. Nothing is left behind."""
    # etcd checks a user's permission after the member's limits.
    with contextlib.suppress(PermissionDeniedError):
        try:
            lease = client.grant(_PROBE_TTL)
            try:
                client.swap(f"{_PROBE_KEY}/{lease:x}", 0, _PADDING, lease)
            finally:
                _drop(client, lease)
        except NoSpaceError:
            # A member with room checks its limit on operations before it meets the alarm.
            with contextlib.suppress(NoSpaceError):
                client.swap(_PROBE_KEY, 1, "x", 0)
            # A deletion is the one write that NOSPACE lets through the log.
            client.delete(f"{_PROBE_KEY}/{_PADDING}")


def confirm(client: Client, claim: dict[str, Any] | None) -> None:
    """Renew the lock just before a step, or raise LockLostError. Where writes are refused, it is only checked."""
    try:
        with contextlib.suppress(NoSpaceError, CorruptError, WriteRefusedError):
            if claim and not hold(client, claim, [claim["token"]]):
                raise LockLostError
    except ReplyLostError as error:
        # The step itself has not been sent, so it is safe to try again.
        raise TransientError(str(error)) from None


def require_free(client: Client) -> None:
    """For a run that could take no lock, as under NOSPACE: another run's still counts."""
    if _entry(client):
        raise LockLostError("Another run has taken the lock meanwhile. Run this again when it has ended.")


def release(client: Client, token: str) -> None:
    entry = _entry(client)
    if entry and _token(entry) == token:
        client.revoke(int(entry["lease"]))


def _drop(client: Client, lease: int) -> None:
    if lease:
        with contextlib.suppress(RemedyError):
            client.revoke(lease)


def _entry(client: Client) -> Reply:
    return dict(client.read(LOCK_KEY).get("kvs", [{}])[0])


def _token(entry: Reply) -> str:
    return str(parse_claim(base64.b64decode(entry.get("value", "")).decode(errors="replace")).get("token", ""))
