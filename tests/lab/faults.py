"""Real faults that need no root: a defrag that lasts, and a network path that fails."""

import contextlib
import math
import os
import socket
import struct
import threading
from pathlib import Path
from urllib.parse import urlsplit

DATA, HEADERS, SETTINGS = 0, 1, 4
END_STREAM, END_HEADERS = 1, 4


class SlowDefrag:
    """Makes the member's next defrag last until `release`, at no cost in processor time. Until then it is healthy.

    A snapshot that nobody reads keeps a transaction open, and a defrag waits for that before it swaps the files.
    The database must be larger than the buffers on the way: 1 MB is enough. Works with the gateway off.
    """

    def __init__(self, client):
        self._socket = client.dial("h2")
        headers = {
            ":method": "POST",
            ":scheme": urlsplit(client.url).scheme,
            ":path": "/etcdserverpb.Maintenance/Snapshot",
            ":authority": "etcd",
            "content-type": "application/grpc",
            "te": "trailers",
        }
        block = b"".join(b"\0%c%s%c%s" % (len(k), k.encode(), len(v), v.encode()) for k, v in headers.items())
        self._socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self._send(SETTINGS, 0, 0, b"")
        self._send(HEADERS, END_HEADERS, 1, block)
        self._send(DATA, END_STREAM, 1, bytes(5))
        with self._socket.makefile("rb") as frames:
            while (header := frames.read(9))[3] != DATA:
                frames.read(int.from_bytes(header[:3]))
                if header[3:5] == bytes([SETTINGS, 0]):
                    self._send(SETTINGS, 1, 0, b"")

    def _send(self, kind, flags, stream, payload):
        self._socket.sendall(len(payload).to_bytes(3) + struct.pack("!BBI", kind, flags, stream) + payload)

    def release(self):
        self._socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.release()


class Proxy:
    """Forwards one loopback port to another, until told to misbehave."""

    def __init__(self, port, target):
        self.port, self._target = port, target
        # How many of the next connections are reset, and how many bytes of reply a connection carries before it drops.
        self.resets_due, self.reply_limit = 0, math.inf
        # How many bytes of request a connection carries before it drops, and all carry before they stand still.
        self.request_limit = self.allowance = math.inf
        self._stalled = ()
        self._changed = threading.Condition()
        self._sockets = set()
        self._listener = None
        self.listen()

    def listen(self):
        self._listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self._accept, args=(self._listener,), daemon=True).start()

    def refuse(self):
        """Refuses new connections until `listen`."""
        _shut(self._listener)

    def cut(self):
        """Drops every open connection."""
        for sock in list(self._sockets):
            _shut(sock)

    def stall(self, *openings):
        """Holds back the traffic of HTTP requests that begin with one of these byte strings, and no other."""
        with self._changed:
            self._stalled = openings
            self._changed.notify_all()

    def close(self):
        self.refuse()
        self.allowance = math.inf
        self.stall()
        self.cut()

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                near = listener.accept()[0]
                if self.resets_due:
                    self.resets_due -= 1
                    near.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    near.close()
                else:
                    threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near):
        with contextlib.suppress(OSError), near, socket.create_connection(("127.0.0.1", self._target)) as far:
            self._sockets |= {near, far}
            request = bytearray()
            threading.Thread(target=self._pump, args=(near, far, request, self.request_limit), daemon=True).start()
            self._pump(far, near, request, self.reply_limit)
            self._sockets -= {near, far}

    def _pump(self, source, sink, request, limit):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(65536)) and (limit := limit - len(data)) >= 0:
                if data.startswith((b"GET /", b"POST /", b"DELETE /")):
                    request[:] = data[:200]
                self.allowance -= len(data)
                self._await_flow(request)
                sink.sendall(data)
        # A hang-up is held back too: a leader that noticed it would send its entries another way.
        self._await_flow(request)
        _shut(source)
        _shut(sink)

    def _await_flow(self, request):
        with self._changed:
            self._changed.wait_for(lambda: self.allowance > 0 and not request.startswith(self._stalled))


def _shut(sock):
    with contextlib.suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)
    sock.close()


@contextlib.contextmanager
def lagging(member):
    """Keeps new entries from a follower of a proxied cluster. Heartbeats still arrive, so it knows its leader."""
    proxies = [peer.peer_proxy for peer in member.cluster.members]
    for proxy in proxies:
        proxy.stall(f"GET /raft/stream/msgapp/{member.hex_id} ".encode())
    member.peer_proxy.stall(b"POST /raft ")
    try:
        yield
    finally:
        for proxy in proxies:
            proxy.stall()


def on_small_disks(cluster):
    """Gives each member of a loopback cluster that has not started yet a filesystem of its own. Needs root."""
    for member in cluster.members:
        member.data_dir.mkdir()
        mount = 'mount -t tmpfs -o size=200M,mode=700 small "$0" && exec "$@"'
        member.prefix = ["unshare", "--mount", "sh", "-c", mount, member.data_dir]
    return cluster


def fill_disk(member):
    disk = Path(f"/proc/{member.process.pid}/root{member.data_dir}")
    free = os.statvfs(disk)
    (disk / "other-data").write_bytes(bytes(free.f_bavail * free.f_frsize - 1_000_000))
