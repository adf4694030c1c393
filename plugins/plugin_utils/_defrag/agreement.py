"""How a cluster's hosts share a defrag. Under `auto`, each host's plan names the strategy for its own member. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._model.outcome import Result


def takes_turns(plans: Sequence[Result], asked_for: str) -> bool:
    """Whether each member's host has a turn. Otherwise one host defragments them all online."""
    if asked_for != "auto":
        return asked_for != "online"
    return any(plan.get("strategy", "online") != "online" for plan in plans)


def share_of(host: str, turns: Sequence[str], own: Mapping[str, str], members: Sequence[str]) -> list[str]:
    """The ids of the members that a host works on under `auto`. `own` has the id of each host's member.

    Those whose host is not in the play fall to the last turn. That keeps the leader last, wherever it is.
    """
    if host != turns[-1]:
        return [own[host]] if host in own else []
    taken = {own.get(other) for other in turns[:-1]}
    return [member for member in members if member not in taken]
