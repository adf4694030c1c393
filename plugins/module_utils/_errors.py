"""The collection's one exception family. Messages name the member, the cause and the way out."""

from __future__ import annotations

from typing import Any


class RemedyError(Exception):
    """A lasting failure or a refusal. `result` holds what the task should still report."""

    def __init__(self, message: str, **result: Any) -> None:
        super().__init__(message)
        self.result = result


class TransientError(RemedyError):
    """Nothing was changed, and the same call may succeed later."""


class ReplyLostError(TransientError):
    """The request may have arrived and may still be running. Only an idempotent call may be sent again."""


class NoSpaceError(RemedyError):
    """etcd refuses writes because a member is over its quota."""


class GatewayUnavailableError(RemedyError):
    """Something answers at the endpoint, but not as etcd's JSON gateway."""


class DiscoveryNeededError(RemedyError):
    """Options and environment do not say how to connect. `result` holds a survey of the host."""


_KINDS: list[type[RemedyError]] = [ReplyLostError, *RemedyError.__subclasses__()]
_BY_NAME = {kind.__name__: kind for kind in _KINDS}


def encode_error(error: RemedyError) -> dict[str, Any]:
    """Flatten an error for the trip from a host to the controller."""
    kind = next(kind.__name__ for kind in type(error).__mro__ if kind in (*_KINDS, RemedyError))
    return {"kind": kind, "message": str(error), "result": error.result}


def decode_error(encoded: dict[str, Any]) -> RemedyError:
    return _BY_NAME.get(encoded["kind"], RemedyError)(encoded["message"], **encoded["result"])
