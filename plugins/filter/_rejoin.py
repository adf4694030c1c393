"""Private filter of the rejoin role."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..plugin_utils._fleet.state import HostVars, Place
from ..plugin_utils._recovery.rejoin_target import find_target


def rejoin_target(places: Mapping[str, Place], hostvars: HostVars, variables: Mapping[str, Any]) -> dict[str, Any]:
    looks = {host: hostvars[host]["_remedy_located"] for host in places}
    discard = [name.strip() for name in variables["discard_data_of"]]
    return find_target(looks, places, variables["replace_member"], variables["remove_member"], discard)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_rejoin_target": rejoin_target}
