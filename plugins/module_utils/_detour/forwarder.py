"""Carry diverted connections: the apiserver's to another member, and anyone else's to the member that they dialled."""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from . import sockets
from .apiserver import Apiserver
from .redirect import EXEMPT
from .sockets import Address

_DIAL_TIMEOUT = 1.0
_CHUNK = 2**16
_BATCH = 128
_AFTER_SHORTAGE = 0.1


@dataclass
class Relay:
    client: socket.socket
    origin: Address
    # The URL of the other member that it leads to, if it does.
    peer: str | None = None


class Forwarder:
    """TLS passes through untouched, so each client still has to convince etcd itself.

    One thread carries all connections: two for each would exceed the tasks that systemd allows a login.
    """

    def __init__(
        self,
        listeners: Mapping[Address, socket.socket],
        apiserver: Apiserver,
        peers: Mapping[str, Sequence[Address]],
        capacity: int,
    ) -> None:
        """`listeners` are by the address that their clients dialled, and `peers` has the addresses of each URL."""
        self._apiserver = apiserver
        self._addresses = peers
        self._capacity = capacity
        self._strangers = 0
        self._tasks: set[asyncio.Future[None]] = set()
        # The first one that takes a connection gets it.
        self.peers = list(peers)
        # By the address that the client dialled, and its own port.
        self.relays: dict[tuple[Address, int], Relay] = {}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._serve, args=(listeners,), daemon=True).start()

    def leave(self, peer: str) -> None:
        """Put a member last, and drop the connections to it."""
        self.peers = [*(other for other in self.peers if other != peer), peer]

        def drop() -> None:
            for relay in self.relays.values():
                if relay.peer == peer:
                    _hang_up(relay.client)

        self._loop.call_soon_threadsafe(drop)

    def _serve(self, listeners: Mapping[Address, socket.socket]) -> None:
        async def accept_all() -> None:
            await asyncio.gather(*(self._accept(*pair) for pair in listeners.items()))

        try:
            self._loop.run_until_complete(accept_all())
        finally:
            # The rule must never lead to a port that nobody serves. The standby takes over, or the rule goes.
            os._exit(1)

    async def _accept(self, target: Address, listener: socket.socket) -> None:
        listener.setblocking(False)
        while True:
            arrivals: list[Relay] = []
            try:
                arrivals.append(Relay(*await self._loop.sock_accept(listener)))
                with contextlib.suppress(OSError):
                    while len(arrivals) < _BATCH:
                        arrivals.append(Relay(*listener.accept()))
                began = time.monotonic()
                owned = await self._loop.run_in_executor(None, self._owners, target, arrivals)
            except OSError:
                # Descriptors or memory ran short. Clients dial again.
                for relay in arrivals:
                    relay.client.close()
                await asyncio.sleep(_AFTER_SHORTAGE)
                continue
            for relay, is_apiservers in zip(arrivals, owned):
                self._admit(target, relay, is_apiservers)
            # Finding owners reads all of the apiserver's descriptors. Resting as long lets arrivals share that.
            await asyncio.sleep(time.monotonic() - began)

    def _owners(self, target: Address, arrivals: list[Relay]) -> list[bool | None]:
        """Whether each is the apiserver's. None for one that dialled our port itself, and so did not pass the rule."""
        diallers = [sockets.between(relay.origin, target) for relay in arrivals]
        owned = self._apiserver.among({dialler.inode for dialler in diallers if dialler})
        return [dialler.inode in owned if dialler else None for dialler in diallers]

    def _admit(self, target: Address, relay: Relay, is_apiservers: bool | None) -> None:
        """Half of the capacity is kept for the apiserver."""
        is_full = len(self._tasks) >= self._capacity or (not is_apiservers and self._strangers >= self._capacity // 2)
        if is_apiservers is None or is_full:
            relay.client.close()
            return
        self._strangers += not is_apiservers
        self.relays[target, relay.origin[1]] = relay
        task = self._loop.create_task(self._relay(target, relay, is_apiservers))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _relay(self, target: Address, relay: Relay, is_apiservers: bool) -> None:
        ways = [(peer, address) for peer in self.peers if is_apiservers for address in self._addresses[peer]]
        try:
            with relay.client as client, contextlib.suppress(OSError):
                client.setblocking(False)
                server, relay.peer = await self._dial([*ways, (None, target)])
                with server:
                    await asyncio.gather(self._copy(client, server), self._copy(server, client))
        finally:
            self._strangers -= not is_apiservers
            if self.relays.get((target, relay.origin[1])) is relay:
                del self.relays[target, relay.origin[1]]

    async def _dial(self, ways: Sequence[tuple[str | None, Address]]) -> tuple[socket.socket, str | None]:
        for peer, address in ways:
            with contextlib.suppress(OSError, asyncio.TimeoutError), contextlib.ExitStack() as closing:
                server = closing.enter_context(socket.socket(sockets.family_of(address[0])))
                server.setsockopt(socket.SOL_SOCKET, socket.SO_PRIORITY, EXEMPT)
                server.setblocking(False)
                await asyncio.wait_for(self._loop.sock_connect(server, address), _DIAL_TIMEOUT)
                closing.pop_all()
                return server, peer
        raise ConnectionRefusedError

    async def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := await self._loop.sock_recv(source, _CHUNK):
                await self._loop.sock_sendall(sink, data)
                # Neither call waits while it can go on, so one long reply would hold up all other connections.
                await asyncio.sleep(0)
        _hang_up(source)
        _hang_up(sink)


def _hang_up(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
