"""The firewall rules of a detour. Their table belongs to our netlink socket, so the kernel removes it when we end.

They use no set, not even an anonymous one such as `{ 0, 1000 }`. A set that nftables 1.1.2 or later has made crashes an
older nft on the same host, such as kube-proxy's, whichever table it is in.
"""

from __future__ import annotations

import ctypes
import socket
from collections.abc import Mapping

from .._errors import RemedyError
from .sockets import Address, family_of

TABLE = "remedy-etcd-detour"
# The rule passes over sockets with this SO_PRIORITY. Unlike a packet mark, it means nothing to any routing rule.
EXEMPT = 0x7E7D0001


class Redirect:
    """Sends this host's new connections to some addresses, by root or by the apiserver's user, to loopback ports."""

    def __init__(self, user_id: int, dry_run: bool = False) -> None:
        self._user_id = user_id
        self._families: set[str] = set()
        # Another run's detour may still own the real table, and then the kernel refuses even a dry run on it.
        self._table = f"{TABLE}-trial" if dry_run else TABLE
        try:
            self._library = ctypes.CDLL("libnftables.so.1")
        except OSError:
            raise RemedyError("its host lacks nftables (install the package of that name)") from None
        self._library.nft_ctx_new.restype = ctypes.c_void_p
        self._library.nft_ctx_get_error_buffer.restype = ctypes.c_char_p
        self._context = ctypes.c_void_p(self._library.nft_ctx_new(0))
        self._library.nft_ctx_buffer_error(self._context)
        self._library.nft_ctx_set_dry_run(self._context, dry_run)

    def install(self, ports: Mapping[Address, int]) -> None:
        """Only a first packet matches: a connection that is older than connection tracking also looks new to it."""
        self._families = {_family(target) for target in ports}
        commands = [
            f"table {family} {self._table} {{ flags owner; chain output {{ type nat hook output priority -110; }}; }}"
            for family in sorted(self._families)
        ]
        for number, (target, to_port) in enumerate(ports.items()):
            family, chain = _family(target), f"forwarder{number}"
            commands.append(f"add chain {family} {self._table} {chain}")
            commands.append(f"add rule {family} {self._table} {chain} meta l4proto tcp redirect to :{to_port}")
            commands += [
                f"add rule {family} {self._table} output {family} daddr {target[0]} tcp dport {target[1]} "
                f"tcp flags & (syn | ack) == syn meta skuid {user} "
                f"meta priority != {EXEMPT >> 16:x}:{EXEMPT & 0xFFFF:x} jump {chain}"
                for user in sorted({0, self._user_id})
            ]
        self._run(commands)

    def stop_diverting(self) -> None:
        """The redirects stay: without one, the kernel may stop translating the connections that it has diverted."""
        self._run([f"flush chain {family} {self._table} output" for family in sorted(self._families)])

    def _run(self, commands: list[str]) -> None:
        if self._library.nft_run_cmd_from_buffer(self._context, "\n".join(commands).encode()):
            cause = self._library.nft_ctx_get_error_buffer(self._context).decode().strip().partition("\n")[0]
            raise RemedyError(
                f"its host refuses a firewall rule that ends with its owner, which needs Linux 5.13 and "
                f"nftables 0.9.9 ({cause})"
            )


def _family(target: Address) -> str:
    return "ip6" if family_of(target[0]) == socket.AF_INET6 else "ip"
