"""What a restore asks of running members: whether they have quorum before, and whether they work afterwards."""

from __future__ import annotations

import contextlib
import functools
import os
import socket
import time
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from .._errors import CompactedError, NoSpaceError, RemedyError, TransientError
from .._etcd.client import Client
from .._etcd.connection import Connection, resolve
from .._etcd.etcdctl import Etcdctl, HostRunner
from .._etcd.gateway import Gateway, Login
from .._etcd.observe import in_background
from .._polling import attempts
from .tools import Tools

CHECK_KEY = "/remedy.etcd/restore-check"
_SHRINK_ATTEMPTS = 3


class Members:
    def __init__(self, tools: Tools, options: Mapping[str, Any], discovered: Mapping[str, Any]) -> None:
        self.connection: Connection = resolve(options, os.environ, discovered)
        # etcdctl first: the gateway may be off, and gives no key hash before 3.5.10.
        self._connect: Callable[[str], Client] = (
            functools.partial(Etcdctl, HostRunner(self.connection, tools.etcdctl), self.connection.timeout)
            if tools.etcdctl
            else functools.partial(Gateway, self.connection, Login())
        )

    def serving(self, own: str, others: list[str], timeout: float) -> dict[str, Any]:
        """Who serves a linearizable read. `unknown` says why the host's own member could not be asked."""
        endpoints = list(dict.fromkeys([own, *others]))
        dials = {url: in_background(functools.partial(self._listens, url)) for url in endpoints}
        listening = [url for url, dial in dials.items() if dial.result()]
        for _attempt in attempts(timeout, 0.5):
            reads = {url: in_background(functools.partial(self._read_error, url)) for url in listening}
            errors = {url: read.result() for url, read in reads.items()}
            serving = [url for url, error in errors.items() if error is None]
            unknown = "" if isinstance(errors.get(own), (TransientError, type(None))) else str(errors[own])
            # With a majority up, this may be no more than an election.
            if serving or unknown or 2 * len(listening) <= len(endpoints):
                break
        return {"asked": endpoints, "serving": serving, "unknown": unknown}

    def wait_for(self, endpoint: str, timeout: float, gave_up: Callable[[], bool]) -> None:
        for _attempt in attempts(timeout, 0.2):
            if not (error := self._read_error(endpoint)):
                return
            if not isinstance(error, TransientError):
                raise error
            if gave_up():
                break
        raise RemedyError(str(error))

    def prove(self, endpoints: list[str], cluster_id: str, revision: int, timeout: float) -> dict[str, Any]:
        """Write through each member, then compare them all. `over_quota` if etcd can take no write."""
        clients = [self._connect(url) for url in endpoints]
        for _attempt in attempts(timeout, 0.5):
            try:
                over_quota = not self._write_or_shrink(clients, timeout)
                self._compare(clients, cluster_id, revision, timeout)
                return {"over_quota": over_quota}
            except (TransientError, CompactedError) as error:
                cause = str(error)
        raise RemedyError(f"The restored cluster did not pass its check: {cause}.")

    def _write_or_shrink(self, clients: list[Client], timeout: float) -> bool:
        """A snapshot from a cluster that was over its quota is over it too, until its history is gone."""
        for attempt in range(_SHRINK_ATTEMPTS + 1):
            if attempt:
                _shrink(clients, timeout)
            with contextlib.suppress(NoSpaceError):
                for client in clients:
                    _write(client)
                return True
        return False

    def _compare(self, clients: list[Client], cluster_id: str, least_revision: int, timeout: float) -> None:
        revision = int(clients[0].read(CHECK_KEY)["header"]["revision"])

        def fingerprint(client: Client) -> object:
            header = client.read(CHECK_KEY)["header"]
            if f"{int(header['cluster_id']):x}" != cluster_id or int(header["revision"]) < least_revision:
                raise RemedyError(f"{client.endpoint} is not serving the restored data.")
            # Revision 0 is the latest: one that is itself compacted cannot be named.
            hashed = client.hash_kv(revision if revision > least_revision else 0, timeout)
            return hashed.get("hash"), hashed.get("compact_revision"), *sorted(one["ID"] for one in client.members())

        pending = [in_background(functools.partial(fingerprint, client)) for client in clients]
        if len({future.result() for future in pending}) > 1:
            raise TransientError("the members' key hashes or member lists differ")

    def _listens(self, endpoint: str) -> bool:
        address = urlsplit(endpoint)
        with contextlib.suppress(OSError), socket.create_connection((address.hostname, address.port or 2379), 3):
            return True
        return False

    def _read_error(self, endpoint: str) -> RemedyError | None:
        try:
            self._connect(endpoint).read(CHECK_KEY)
        except RemedyError as error:
            return error
        return None


def _write(client: Client) -> None:
    """On a lease, so that nothing stays behind."""
    lease = client.grant(60)
    entry = client.read(CHECK_KEY).get("kvs", [{}])[0]
    if not client.swap(CHECK_KEY, int(entry.get("mod_revision", 0)), "restored", lease):
        raise TransientError("the test key was changed meanwhile")
    client.revoke(lease)


def _shrink(clients: list[Client], timeout: float) -> None:
    with contextlib.suppress(CompactedError):
        clients[0].compact(int(clients[0].read(CHECK_KEY)["header"]["revision"]), timeout)
    # The compaction that the restore marked runs in the background.
    time.sleep(2)
    for client in clients:
        client.defragment(timeout)
    clients[0].disarm("NOSPACE", [int(member["ID"]) for member in clients[0].members()])
