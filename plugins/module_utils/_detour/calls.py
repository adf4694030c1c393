"""A defrag behind a detour, as three processes of which any can be killed.

The job defragments. The forwarder carries the connections, and sends them back when the job has ended in any way. Its
parent, the standby, takes its place if it dies. The rule and the port go with the last of those two.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import signal
import socket
from collections.abc import Callable, Iterator
from typing import Any

from .._errors import CertificateError, RemedyError, TransientError, decode_error, encode_error
from .._etcd import on_host
from .._etcd.observe import in_background
from .._etcd.operations import Operations
from .._jobs.runner import detached, host_lock
from .._wire import repeatable
from . import sockets
from .apiserver import Apiserver, address_of
from .descriptors import make_room
from .detour import Detour, DetourRequest
from .redirect import Redirect

_PR_SET_NAME = 15
# After a defrag that failed, the detour may outlast the job: it waits for the member.
_WAIT_AFTER_FAILURE = 15.0


class DetourError(RemedyError):
    """The apiserver cannot be diverted, so no defrag was sent. The message is a clause about the member."""


@repeatable
def check_detour(request: DetourRequest) -> int:
    """Refuse what cannot work, without any change. Returns the number of the apiserver's connections."""
    with _as_refusal():
        if os.geteuid() != 0:
            raise RemedyError("that needs root (use become)")
        _require_closable_sockets()
        apiserver = Apiserver(request["apiserver_url"])
        connections = len(apiserver.connections())
        make_room(connections)
        Redirect(apiserver.user_id, dry_run=True).install(dict.fromkeys(apiserver.targets, 1))
        for peer in request["peers"]:
            try:
                apiserver.require_accepted_by(peer)
            except CertificateError as error:
                name = address_of(request["apiserver_url"])[0]
                raise RemedyError(
                    f"{peer} must accept the apiserver's certificate, and its own must name {name} "
                    f"({error.cause.rstrip('.')})"
                ) from None
        return connections


def defragment_on_detour(request: DetourRequest, defrag: dict[str, Any], access: dict[str, Any]) -> dict[str, Any]:
    """`defrag` holds the arguments of `Operations.defragment`. Adds `cut_short` and `is_back` to its result."""

    def job() -> dict[str, Any]:
        try:
            return _job(request, defrag, access)
        except RemedyError as error:
            # With its class, which tells a lost reply from a refusal.
            return {"error": encode_error(error)}

    with host_lock():
        reply = detached(job)
    if "error" in reply:
        raise decode_error(reply["error"])
    return reply


def _job(request: DetourRequest, defrag: dict[str, Any], access: dict[str, Any]) -> dict[str, Any]:
    released, release = os.pipe()
    news, tell = os.pipe()
    if os.fork() == 0:
        # Of the job's pipes, that to the controller too: held open here, they would hide the job's death.
        _close_pipes(but=(released, tell))
        _as_process("remedy-standby", lambda: _stand_by(request, access, released, tell))
    os.close(tell)
    _name_process("remedy-detour")
    reports = map(json.loads, os.fdopen(news))
    diverted = next(reports, {"error": "its forwarder was killed"})
    timeout: float | None = _WAIT_AFTER_FAILURE
    try:
        if "error" in diverted or diverted.get("is_back"):
            cause = next((report["error"] for report in (diverted, *reports) if "error" in report), "it timed out")
            raise DetourError(cause)
        reply = on_host.call(Operations.defragment.__name__, defrag, **access)["value"]
        timeout = None
    finally:
        os.close(release)
        rest = in_background(lambda: list(reports))
        with contextlib.suppress(Exception):
            rest.result(timeout)
    return {
        **reply,
        "cut_short": sum(report.get("cut_short", 0) for report in (diverted, *rest.result())),
        "is_back": any(report.get("is_back") for report in rest.result()),
    }


def _stand_by(request: DetourRequest, access: dict[str, Any], released: int, pipe: int) -> None:
    def tell(report: dict[str, Any]) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(pipe, json.dumps(report).encode() + b"\n")

    def reporting_errors(action: Callable[[], None]) -> None:
        try:
            action()
        except (RemedyError, OSError) as error:
            tell({"error": str(error)})

    def supervise() -> None:
        detour = Detour(request, access, released)
        forwarder = os.fork()
        if forwarder == 0:
            _as_process("remedy-forward", lambda: reporting_errors(lambda: detour.run(tell)))
        status = os.waitpid(forwarder, os.WUNTRACED)[1]
        if os.WIFSTOPPED(status):
            os.kill(forwarder, signal.SIGKILL)
            os.waitpid(forwarder, 0)
        if status:
            detour.run(tell)

    reporting_errors(supervise)


def _as_process(name: str, action: Callable[[], None]) -> None:
    """The whole life of a forked child."""
    try:
        _name_process(name)
        action()
    finally:
        os._exit(0)


def _name_process(name: str) -> None:
    """For `ps` and `pgrep`."""
    ctypes.CDLL(None).prctl(_PR_SET_NAME, name.encode(), 0, 0, 0)


def _close_pipes(but: tuple[int, ...]) -> None:
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - set(but):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/self/fd/{descriptor}").startswith("pipe:"):
                os.close(descriptor)


def _require_closable_sockets() -> None:
    """Tried on a connection of our own."""
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        try:
            (trial,) = sockets.connected_to(server.getsockname())
            sockets.close(trial)
        except OSError as error:
            raise RemedyError(
                f"its host's kernel cannot close another process's socket, which needs CONFIG_INET_DIAG_DESTROY "
                f"({error.strerror})"
            ) from None


@contextlib.contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except TransientError:
        raise
    except (RemedyError, OSError) as error:
        raise DetourError(str(error)) from None
