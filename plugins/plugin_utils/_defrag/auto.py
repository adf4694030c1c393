"""What `auto` chooses for the member on the task's host."""

from __future__ import annotations

from collections.abc import Callable

from .._model.cluster import Cluster, Member
from . import policy
from .strategies import Strategies


def choose(
    cluster: Cluster, due: list[Member], strategies: Strategies, risks_a_lease: Callable[[float], bool]
) -> tuple[str, str]:
    """A strategy's name, and why it is that one."""
    if cluster.alarmed("NOSPACE"):
        return "online", "writes fail already under NOSPACE"
    if not due:
        return "online", "no member is due"
    if all(map(policy.is_known_to_be_brief, due)):
        return "online", "past defrags took under a second"
    if (no_detour := strategies.obstacle("detour", cluster)) is None:
        return "detour", "each apiserver knows only its own member, and can be sent to another meanwhile"
    # A drain takes a vote away, and on kubeadm an apiserver. Only a lease is worth that.
    if not risks_a_lease(max(policy.forecast_stall(member)[0] for member in due)):
        return "online", f"no lease is known to be at risk, so no member is stopped. {no_detour}".rstrip(".")
    if (no_drain := strategies.obstacle("drain", cluster)) is None:
        return "drain", "a stall would put leases at risk, and the apiservers leave a stopped member at once"
    return "online", f"nothing gentler works here. {no_detour} {no_drain}".rstrip(".")
