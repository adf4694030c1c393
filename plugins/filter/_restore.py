"""Private filter of the restore role."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..plugin_utils._fleet import state
from ..plugin_utils._fleet.state import HostVars, Place


def hosts_outside(place: Place, hostvars: HostVars, groups: Mapping[str, Sequence[str]]) -> list[str]:
    # Imported late: each task that uses one of our filters compiles all of their files and imports.
    from ..plugin_utils._recovery.restore.outside import hosts_to_ask
    from ..plugin_utils._recovery.restore.progress import Progress

    reached = Progress(functools.partial(state.by_host, place, hostvars)).reached
    return hosts_to_ask(reached, place["hosts"], hostvars, groups.get("etcd", []))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_hosts_outside": hosts_outside}
