"""Where etcd's config file keeps each flag. Most are keys at its top; these are not."""

from __future__ import annotations

_CLIENT, _PEER, _SOCKET = "client-transport-security", "peer-transport-security", "socket-options"
_TLS = (
    "cert-file",
    "key-file",
    "client-cert-file",
    "client-key-file",
    "client-cert-auth",
    "trusted-ca-file",
    "auto-tls",
)

ELSEWHERE: dict[str, tuple[str, ...]] = {
    **{key: (_CLIENT, key) for key in _TLS},
    **{f"peer-{key}": (_PEER, key) for key in _TLS},
    "client-cert-allowed-hostname": (_CLIENT, "allowed-hostname"),
    "peer-cert-allowed-cn": (_PEER, "allowed-cn"),
    "peer-cert-allowed-hostname": (_PEER, "allowed-hostname"),
    "peer-skip-client-san-verification": (_PEER, "skip-client-san-verification"),
    "socket-reuse-port": (_SOCKET, "reuse-port"),
    "socket-reuse-address": (_SOCKET, "reuse-address"),
    "experimental-snapshot-catchup-entries": ("experimental-snapshot-catch-up-entries",),
}
# Flags that no release reads from a config file.
KEYLESS = frozenset({"client-crl-file", "peer-crl-file", "raft-read-timeout", "raft-write-timeout"})


def place_of(flag: str) -> tuple[str, ...]:
    """The key, after its section if it has one."""
    return ELSEWHERE.get(flag, (flag,))
