"""Run one operation from a host: over the gateway, or with etcdctl where the gateway is off or refuses."""

from __future__ import annotations

import functools
import os
import shutil
from collections.abc import Callable
from typing import Any

from .._errors import DiscoveryNeededError, GatewayUnavailableError, RemedyError, TransientError, decode_error
from . import http
from .client import Client
from .connection import Connection, resolve
from .etcdctl import Etcdctl, HostRunner
from .gateway import Gateway, Login
from .operations import Operations

# The gateway sends a snapshot as base64 in JSON, which takes etcd over twice as long.
_DOWNLOADS = (Operations.snapshot.__name__, Operations.keyspace.__name__, Operations.deletions.__name__)


def call(
    operation: str, arguments: dict[str, Any], options: dict[str, Any], discovered: dict[str, Any] | None, route: str
) -> dict[str, Any]:
    connection = resolve(options, os.environ, discovered or {})
    if connection.needs_discovery and discovered is None:
        raise _discovery_needed(connection)
    if not connection.endpoints:
        raise RemedyError("No endpoint is known for etcd. Give endpoints.")
    http.check_files(connection)

    def run(route: str, connect: Callable[[str], Client]) -> dict[str, Any]:
        value = getattr(Operations(connect, connection.endpoints), operation)(**arguments)
        origin = {"endpoints": connection.endpoints, "sources": connection.sources}
        return {"value": value, "route": route, "authority": http.authority_digest(connection), **origin}

    program = _find_etcdctl((discovered or {}).get("etcdctl"))
    etcdctl = program and functools.partial(Etcdctl, HostRunner(connection, program), connection.timeout)
    if etcdctl and route == "auto" and operation in _DOWNLOADS:
        try:
            return run("etcdctl", etcdctl)
        except TransientError:
            raise
        except RemedyError:
            # It may be too old, or not fit for this host. Any other cause shows again below.
            pass

    reason, partial = "route is etcdctl", None
    if route != "etcdctl":
        try:
            partial = run("gateway", functools.partial(Gateway, connection, Login()))
            if route == "gateway" or not _gateway_missing(operation, partial["value"]):
                return partial
        except GatewayUnavailableError as error:
            if route == "gateway":
                raise
            reason = str(error)
    if etcdctl:
        return run("etcdctl", etcdctl)
    if discovered is None:
        raise _discovery_needed(connection)
    if partial:
        return partial
    raise GatewayUnavailableError(f"etcdctl is needed, because {reason}. Install it on the task's host, on the PATH.")


def _gateway_missing(operation: str, value: Any) -> bool:
    """The operations that ask several members report each one's failure instead of raising it."""
    if operation == Operations.observe.__name__:
        return any(member["probe"].get("gateway_unavailable") for member in value["members"])
    if operation == Operations.fingerprints.__name__:
        failures = [decode_error(entry["error"]) for entry in value if "error" in entry]
        return any(isinstance(failure, GatewayUnavailableError) for failure in failures)
    return False


def _find_etcdctl(discovered: str | None) -> str | None:
    # sudo's PATH often leaves out /usr/local/bin, where installers put it.
    search = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/local/bin"])
    return shutil.which("etcdctl", path=search) or (discovered if discovered and os.path.exists(discovered) else None)


def _discovery_needed(connection: Connection) -> RemedyError:
    # Imported here: on a host, every import is compiled again for every call.
    from .._host.survey import survey

    return DiscoveryNeededError("", survey=survey(), endpoints=connection.endpoints)
