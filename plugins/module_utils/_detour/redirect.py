"""The one firewall rule of a detour. Its table belongs to our netlink socket, so the kernel removes it when we end."""

from __future__ import annotations

import ctypes
import socket

from .._errors import RemedyError
from .sockets import Address, family_of

TABLE = "remedy-etcd-detour"
# The rule passes over sockets with this SO_PRIORITY. Unlike a packet mark, it means nothing to any routing rule.
EXEMPT = 0x7E7D0001


class Redirect:
    """Sends this host's new connections to `target`, by root or by the apiserver's user, to a loopback port."""

    def __init__(self, target: Address, user_id: int, dry_run: bool = False) -> None:
        self._target, self._user_id = target, user_id
        self._family = "ip6" if family_of(target[0]) == socket.AF_INET6 else "ip"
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

    def install(self, to_port: int) -> None:
        """Only a first packet matches: a connection that is older than connection tracking also looks new to it."""
        host, port = self._target
        users = ", ".join(map(str, sorted({0, self._user_id})))
        self._run(f"""
            table {self._family} {self._table} {{
                flags owner
                set diverted {{ type inet_service; elements = {{ {port} }}; }}
                chain output {{
                    type nat hook output priority -110;
                    {self._family} daddr {host} tcp dport @diverted tcp flags & (syn | ack) == syn \
                        meta skuid {{ {users} }} meta priority != {EXEMPT >> 16:x}:{EXEMPT & 0xFFFF:x} \
                        redirect to :{to_port}
                }}
            }}
        """)

    def stop_diverting(self) -> None:
        """The rule itself stays: without it, the kernel may stop translating the connections that it has diverted."""
        self._run(f"flush set {self._family} {self._table} diverted")

    def _run(self, commands: str) -> None:
        if self._library.nft_run_cmd_from_buffer(self._context, commands.encode()):
            cause = self._library.nft_ctx_get_error_buffer(self._context).decode().strip().partition("\n")[0]
            raise RemedyError(
                f"its host refuses a firewall rule that ends with its owner, which needs Linux 5.13 and "
                f"nftables 0.9.9 ({cause})"
            )
