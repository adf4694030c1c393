"""k3s holds its leases in the server's own process. No pod shows their timings, and losing one ends etcd too. Pure."""

from __future__ import annotations

from collections.abc import Collection

from .programs import KUBERNETES_FLAGS
from .timings import PROFILES, for_outage, go_duration

# By `namespace/name`, with the duration that each has unless it is tuned.
_BY_FLAGS = {
    "kube-system/kube-controller-manager": 15,
    "kube-system/kube-scheduler": 15,
    "kube-system/k3s-cloud-controller-manager": 15,
}
_BY_VARIABLES = {"kube-system/k3s": 45, "kube-system/k3s-etcd": 45}
LEASES = _BY_FLAGS | _BY_VARIABLES


def is_seen_in(names: Collection[str]) -> bool:
    return any("/k3s" in name and name in LEASES for name in names)


def tolerated_outage(lease_duration: float) -> float:
    """A Lease shows only its duration. The other two timings are taken to be in the proportion of the defaults."""
    return lease_duration * PROFILES["default"].tolerated_outage / PROFILES["default"].lease_duration


def advice(names: Collection[str], stall: float = 0.0) -> str:
    """How to make these leases outlast the stall. It holds no quotes, so that it can stand in a shell's comment."""
    resilient = PROFILES["resilient"]
    timings = (resilient if stall <= tolerated_outage(resilient.lease_duration) else for_outage(2 * stall)).as_dict()
    ways = []
    if not _BY_FLAGS.keys().isdisjoint(names):
        flags = ", ".join(f"{KUBERNETES_FLAGS[name]}={go_duration(value)}" for name, value in timings.items())
        ways.append(
            f"add [{flags}] to each of kube-controller-manager-arg, kube-scheduler-arg and "
            "kube-cloud-controller-manager-arg in /etc/rancher/k3s/config.yaml"
        )
    if not _BY_VARIABLES.keys().isdisjoint(names):
        lines = ", ".join(f"CATTLE_ELECTION_{name.upper()}={go_duration(value)}" for name, value in timings.items())
        ways.append(f"add the lines {lines} to /etc/default/k3s")
    return f"To lengthen the leases, on one server at a time, {', and '.join(ways)}. Then run: systemctl restart k3s."
