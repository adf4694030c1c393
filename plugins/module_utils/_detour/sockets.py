"""See and close TCP sockets of other processes, through the kernel's sock_diag, as `ss` does but without its delay."""

from __future__ import annotations

import contextlib
import errno
import os
import socket
import struct
from collections.abc import Iterator
from dataclasses import dataclass

Address = tuple[str, int]

_NETLINK_SOCK_DIAG = 4
_QUERY, _DESTROY = 20, 21
_REQUEST, _ACK, _DUMP = 0x1, 0x4, 0x300
_ERROR, _DONE = 2, 3
_ESTABLISHED = 1
_TCP_INFO = 2
_ANY_COOKIE = b"\xff" * 8
_HEADER = struct.Struct("=IHHII")
# struct inet_diag_req_v2 and inet_diag_msg. The 48 bytes name one socket.
_QUESTION = struct.Struct("=BBBxI48s")
_ANSWER = struct.Struct("=xBxx48s4xI8xI")
# data_segs_out and bytes_sent of struct tcp_info, which has both from Linux 4.19 on.
_SENT = struct.Struct("=156xI40xQ")


@dataclass(frozen=True)
class Socket:
    """One established connection, at one moment."""

    family: int
    identity: bytes
    inode: int
    unread_bytes: int
    sent_segments: int
    sent_bytes: int

    @property
    def local_port(self) -> int:
        return int.from_bytes(self.identity[:2], "big")


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def resolve(address: Address) -> list[Address]:
    """A name, such as localhost, can stand for addresses of both families."""
    found = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)
    return list(dict.fromkeys((str(info[4][0]), address[1]) for info in found))


def connected_to(address: Address) -> list[Socket]:
    """The sockets that dialled this address, wherever a rule has sent them since."""
    found = _ask(_QUERY, _DUMP, family_of(address[0]), struct.pack("!HH", 0, address[1]))
    return [one for one in found if one.identity[20:36] == _packed(address)]


def between(origin: Address, address: Address) -> Socket | None:
    """The socket at `origin` that dialled this address. Unlike a listing, it costs the same among thousands."""
    identity = struct.pack("!HH16s16s4x8s", origin[1], address[1], _packed(origin), _packed(address), _ANY_COOKIE)
    with _unless_gone():
        return next(iter(_ask(_QUERY, _ACK, family_of(address[0]), identity)), None)
    return None


def look_again(seen: Socket) -> Socket | None:
    """None once it has closed."""
    with _unless_gone():
        return next(iter(_ask(_QUERY, _ACK, seen.family, seen.identity)), None)
    return None


def close(seen: Socket) -> None:
    """Its owner sees the connection aborted. The identity holds the kernel's cookie, so no later socket is hit."""
    with _unless_gone():
        _ask(_DESTROY, _ACK, seen.family, seen.identity)


def inodes_of(pid: int) -> Iterator[int]:
    """The sockets that a process has open."""
    with contextlib.suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
        for descriptor in descriptors:
            with contextlib.suppress(OSError):
                if (link := os.readlink(descriptor.path)).startswith("socket:["):
                    yield int(link[8:-1])


def _packed(address: Address) -> bytes:
    return socket.inet_pton(family_of(address[0]), address[0].partition("%")[0]).ljust(16, b"\0")


@contextlib.contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ESTALE):
            raise


def _ask(kind: int, flags: int, family: int, identity: bytes) -> list[Socket]:
    question = _QUESTION.pack(family, socket.IPPROTO_TCP, 1 << (_TCP_INFO - 1), 1 << _ESTABLISHED, identity)
    found: list[Socket] = []
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(question), kind, _REQUEST | flags, 0, 0) + question)
        while True:
            for reply_kind, body in _records(kernel.recv(2**16), _HEADER):
                if reply_kind in (_ERROR, _DONE):
                    if code := -struct.unpack_from("=i", body)[0]:
                        raise OSError(code, os.strerror(code))
                    return found
                state, name, unread, inode = _ANSWER.unpack_from(body)
                if state == _ESTABLISHED:
                    info = dict(_records(body[_ANSWER.size :], struct.Struct("=HH")))[_TCP_INFO]
                    if len(info) < _SENT.size:
                        raise OSError(errno.EOPNOTSUPP, "the kernel is older than 4.19")
                    found.append(Socket(family, name, inode, unread, *_SENT.unpack_from(info)))


def _records(data: bytes, header: struct.Struct) -> Iterator[tuple[int, bytes]]:
    """Netlink's messages and their attributes both begin with a length and a type, and are padded to four bytes."""
    offset = 0
    while offset < len(data):
        length, kind = header.unpack_from(data, offset)[:2]
        yield kind, data[offset + header.size : offset + length]
        offset += (length + 3) & ~3
