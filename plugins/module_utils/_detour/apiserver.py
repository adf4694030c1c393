"""The kube-apiserver on this host, and its connections to the one etcd member that it knows."""

from __future__ import annotations

import contextlib
import os
import socket
from urllib.parse import urlsplit

from .._errors import RemedyError
from .._etcd import http
from .._etcd.connection import Connection, parse_endpoints
from .._host.processes import Process, find_processes
from . import sockets
from .sockets import Address, Socket


def address_of(url: str) -> Address:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or 0


def _listens(address: Address) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(address, 1):
        return True
    return False


class Apiserver:
    def __init__(self, url: str) -> None:
        """`url` is the value of its --etcd-servers."""
        self._url = url
        self._processes = self._find()
        if not self._processes:
            raise RemedyError(f"no running kube-apiserver on its host uses {url}")
        self.user_id = os.stat(f"/proc/{self._processes[0].pid}").st_uid
        # It can dial any address of the name next time. One that refuses must go on refusing, so it is left out.
        self.targets = [one for one in sockets.resolve(address_of(url)) if sockets.connected_to(one) or _listens(one)]
        if not self.connections():
            raise RemedyError(f"the kube-apiserver on its host has no connection to {url}")

    def connections(self) -> dict[tuple[Address, int], Socket]:
        """By the address that each dialled, and its own port."""
        self._processes = self._find()
        found = {(target, one.local_port): one for target in self.targets for one in sockets.connected_to(target)}
        owned = self.among({one.inode for one in found.values()})
        return {key: one for key, one in found.items() if one.inode in owned}

    def among(self, inodes: set[int]) -> set[int]:
        """Those sockets that are the apiserver's, also after its restart."""
        if not all(os.path.exists(f"/proc/{process.pid}") for process in self._processes) or not self._processes:
            self._processes = self._find()
        return inodes.intersection(inode for process in self._processes for inode in sockets.inodes_of(process.pid))

    def require_accepted_by(self, peer_url: str) -> None:
        """Shake hands with another member as the apiserver would: with its certificate, and expecting its name."""
        process = self._processes[0]
        ca_cert, client_cert, client_key = (
            path and os.path.join(f"/proc/{process.pid}/root", path.lstrip("/"))
            for path in map(process.flag, ("etcd-cafile", "etcd-certfile", "etcd-keyfile"))
        )
        if urlsplit(peer_url).scheme != urlsplit(self._url).scheme:
            raise RemedyError(f"only one of {self._url} and {peer_url} uses TLS")
        connection = Connection([], 5, ca_cert, client_cert, client_key)
        http.check_dial(connection, peer_url, server_name=address_of(self._url)[0])

    def _find(self) -> list[Process]:
        return [
            process
            for process in find_processes("kube-apiserver")
            if parse_endpoints([process.flag("etcd-servers") or ""]) == [self._url]
        ]
