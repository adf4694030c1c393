"""The life of one detour: divert the apiserver, keep it on a working member, and send it back."""

from __future__ import annotations

import contextlib
import select
import socket
import time
from collections.abc import Callable
from typing import Any, TypedDict

from .._errors import RemedyError
from .._etcd import on_host
from .._etcd.operations import Operations
from .._jobs.turn import check_health
from .._polling import comes_true
from . import sockets
from .apiserver import Apiserver, address_of
from .descriptors import make_room
from .forwarder import Forwarder
from .redirect import Redirect
from .sockets import Address, Socket
from .switching import close_between_requests

_HEALTH_TIMEOUT = 2.0
_HEALTH_INTERVAL = 0.5
# For a connection to arrive at the forwarder.
_TRIAL_TIMEOUT = 1.5
# At the end, for other clients' calls to finish.
_TIMEOUT = 5.0
_ROUNDS = 8
_BACKLOG = 4096


class DetourRequest(TypedDict):
    endpoint: str
    # The one entry of the apiserver's --etcd-servers.
    apiserver_url: str
    # The other voters' endpoints, in order of preference.
    peers: list[str]
    # The longest that the apiserver is kept away.
    seconds: float


class Detour:
    def __init__(self, request: DetourRequest, access: dict[str, Any], released: int) -> None:
        """`released` is a pipe that closes when the job has finished, or has died."""
        self._request, self._released = request, released
        self._access = {**access, "options": {**access["options"], "timeout": _HEALTH_TIMEOUT}}
        self._deadline = time.monotonic() + request["seconds"]
        # Resolved once: the names may be served by the very cluster whose apiserver waits for us.
        self._peers = {url: sockets.resolve(address_of(url)) for url in request["peers"]}
        self._apiserver = Apiserver(request["apiserver_url"])
        self._capacity = make_room(len(self._apiserver.connections()))
        self._listeners = {target: _listener_for(target) for target in self._apiserver.targets}
        self._redirect = Redirect(self._apiserver.user_id)
        self._redirect.install({target: listener.getsockname()[1] for target, listener in self._listeners.items()})

    def run(self, tell: Callable[[dict[str, Any]], None]) -> None:
        """Can take over from a run that was killed at any point."""
        forwarder = Forwarder(self._listeners, self._apiserver, self._peers, self._capacity)
        try:
            if not self._is_released(0):
                tell({"cut_short": self._divert(forwarder)})
            self._hold(forwarder)
        finally:
            tell({"cut_short": self._send_back(forwarder), "is_back": True})

    def _divert(self, forwarder: Forwarder) -> int:
        for target in self._listeners:
            self._require_arrival(forwarder, target)
        self._keep_peer_working(forwarder)
        if not self._serves(forwarder.peers[0]):
            raise RemedyError("no other member serves reads")
        cut_short = 0
        # A new connection passes the rule by if connection tracking still remembers an old one from the same port.
        for _round in range(_ROUNDS):
            direct = self._direct(forwarder)
            cut_short += close_between_requests(direct, lambda: self._barrier(self._request["endpoint"]))
            if comes_true(lambda: not self._direct(forwarder), timeout=1.0):
                return cut_short
        raise RemedyError("the apiserver's connections did not follow the firewall rule")

    def _hold(self, forwarder: Forwarder) -> None:
        """A linearizable read shows both that the defrag is over and that the member has caught up."""
        while time.monotonic() < self._deadline:
            if self._is_released(_HEALTH_INTERVAL):
                if self._serves(self._request["endpoint"]):
                    return
                time.sleep(_HEALTH_INTERVAL)
            self._keep_peer_working(forwarder)

    def _send_back(self, forwarder: Forwarder) -> int:
        self._redirect.stop_diverting()
        cut_short = 0
        # Connection tracking can divert a new connection too, as it can pass one by on the way out.
        for _round in range(_ROUNDS):
            diverted = self._diverted(forwarder)
            cut_short += close_between_requests(diverted, lambda: self._barrier(forwarder.peers[0]))
            if comes_true(lambda: not self._diverted(forwarder), timeout=1.0):
                break
        comes_true(lambda: not forwarder.relays, _TIMEOUT)
        return cut_short

    def _require_arrival(self, forwarder: Forwarder, target: Address) -> None:
        """Try the way with a connection of our own, before any of the apiserver's is closed."""
        # Connection tracking can pass this one by too, most of all after a detour of thousands.
        if not any(_arrives(forwarder, target) for _round in range(_ROUNDS)):
            raise RemedyError("another firewall rule on its host keeps connections from the forwarder")

    def _keep_peer_working(self, forwarder: Forwarder) -> None:
        """A member that is frozen or cut off closes no connection, so it has to be asked."""
        current, *others = forwarder.peers
        # Asked twice: leaving it fails the writes in flight.
        if not self._serves(current) and any(map(self._serves, others)) and not self._serves(current):
            forwarder.leave(current)

    def _direct(self, forwarder: Forwarder) -> list[Socket]:
        return [one for key, one in self._apiserver.connections().items() if key not in forwarder.relays]

    def _diverted(self, forwarder: Forwarder) -> list[Socket]:
        return [one for key, one in self._apiserver.connections().items() if key in forwarder.relays]

    def _is_released(self, within: float) -> bool:
        return bool(select.select([self._released], [], [], within)[0])

    def _serves(self, endpoint: str) -> bool:
        with contextlib.suppress(RemedyError):
            check_health(endpoint, True, self._access)
            return True
        return False

    def _barrier(self, endpoint: str) -> None:
        # Where this write fails, so do the apiserver's, and there is nothing to wait for.
        with contextlib.suppress(RemedyError):
            on_host.call(Operations.await_writes.__name__, {"endpoint": endpoint}, **self._access)


def _listener_for(target: Address) -> socket.socket:
    """The kernel redirects to the loopback address of the family that was dialled."""
    family = sockets.family_of(target[0])
    loopback = "::1" if family == socket.AF_INET6 else "127.0.0.1"
    return socket.create_server((loopback, 0), family=family, backlog=_BACKLOG)


def _arrives(forwarder: Forwarder, target: Address) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(target, _TRIAL_TIMEOUT) as trial:
        return comes_true(lambda: (target, trial.getsockname()[1]) in forwarder.relays, _TRIAL_TIMEOUT)
    return False
