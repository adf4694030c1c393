"""The collection's one exception family. Messages name the member, the cause and the way out."""

from __future__ import annotations

from typing import Any

_BY_NAME: dict[str, type[RemedyError]] = {}


class RemedyError(Exception):
    """A lasting failure or a refusal. `result` holds what the task should still report."""

    def __init__(self, cause: str, way_out: str = "", **result: Any) -> None:
        super().__init__(f"{cause} {way_out}" if way_out else cause)
        # For a caller that takes another way itself. It is the whole message unless `way_out` was given apart.
        self.cause = cause
        self.result = result

    def __init_subclass__(cls) -> None:
        _BY_NAME[cls.__name__] = cls


class TransientError(RemedyError):
    """Nothing was changed, and the same call may succeed later."""


class ReplyLostError(TransientError):
    """The request may have arrived and may still be running. Only an idempotent call may be sent again."""


class NotListeningError(TransientError):
    """The host refused the connection: no process listens on that port."""


class QuorumLostError(TransientError):
    """A member is up, and has no leader."""


class NotLeaderError(TransientError):
    """The call is for the leader, and this member does not lead."""


class InvalidTokenError(TransientError):
    """The member does not know the token: it has expired, or the member has not yet applied the login."""


class NoSpaceError(RemedyError):
    """etcd refuses writes because a member is over its quota."""


class CorruptError(RemedyError):
    """etcd refuses writes because the CORRUPT alarm is active."""


class WriteRefusedError(RemedyError):
    """A limit in this member's settings refuses the write. Another member may take it."""


class DiskFullError(RemedyError):
    """The filesystem under a member is full."""


class CompactedError(RemedyError):
    """The revision has been compacted away."""


class FutureRevisionError(RemedyError):
    """The member has not reached the revision."""


class MemberNotFoundError(RemedyError):
    """The cluster has no member with that id."""


class LearnerRefusedError(RemedyError):
    """The member is a learner, and learners do not serve this call."""


class LoginFailedError(RemedyError):
    """The user's name or password is wrong."""


class LoginNeededError(RemedyError):
    """Authentication is on, and the call named no user, or carried a token from before a change of users."""


class PermissionDeniedError(RemedyError):
    """etcd knows the user, who lacks the role for this call."""


class CertificateError(RemedyError):
    """One side of a TLS connection did not accept the other's certificate."""


class CertificateExpiredError(CertificateError):
    """The certificate is past its last day."""


class LockLostError(RemedyError):
    """This run no longer holds the lock, so the step was not begun."""

    def __init__(self, message: str = "This run's lock expired or was taken over. Run it again.", **result: Any):
        super().__init__(message, **result)


class GatewayUnavailableError(RemedyError):
    """Something answers at the endpoint, but not as etcd's JSON gateway."""


class DiscoveryNeededError(RemedyError):
    """Options and environment do not say how to connect. `result` holds a survey of the host."""


def encode_error(error: RemedyError) -> dict[str, Any]:
    """Flatten an error for the trip from a host to the controller."""
    kinds = [kind.__name__ for kind in type(error).__mro__ if issubclass(kind, RemedyError)]
    return {"kinds": kinds, "message": str(error), "cause": error.cause, "result": error.result}


def decode_error(encoded: dict[str, Any]) -> RemedyError:
    """The error again, as the most specific of its classes that this side has loaded."""
    kind = next((_BY_NAME[name] for name in encoded["kinds"] if name in _BY_NAME), RemedyError)
    error = kind(encoded["message"], **encoded["result"])
    error.cause = encoded["cause"]
    return error
