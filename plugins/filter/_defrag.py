"""Private filters of the defrag role."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..plugin_utils._defrag.agreement import share_of, takes_turns
from ..plugin_utils._fleet.state import HostVars, Place


def defrag_share(place: Place, hostvars: HostVars, host: str, turns: Sequence[str]) -> list[str]:
    own = {name: facts["member_id"] for name, facts in zip(place["order"], place["discoveries"], strict=True)}
    members = hostvars[place["coordinator"]]["_remedy_located"].get("members", [])
    return share_of(host, turns, own, [member["id"] for member in members])


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_takes_turns": takes_turns, "_defrag_share": defrag_share}
