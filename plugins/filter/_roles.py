"""Private filters of the cluster role."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ansible import context

from ..plugin_utils._fleet import state
from ..plugin_utils._fleet.places import places
from ..plugin_utils._fleet.state import HostVars, Place
from ..plugin_utils._model.outcome import Result


def becomes_by_default(connection: str | None) -> bool:
    """On the controller itself, only --become asks for root. `connection` is the host's own, if it names one."""
    command_line: Any = context.CLIARGS
    is_local = (connection or command_line.get("connection")) in ("local", "ansible.builtin.local")
    return not is_local or bool(command_line.get("become"))


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """Without the options that are null or empty. Zero and false are values."""
    return {name: value for name, value in options.items() if value not in (None, "", [])}


def places_of(hosts: Sequence[str], hostvars: HostVars, run: str) -> dict[str, Place]:
    """A play's own `when` can leave hosts out of a role. Those have no look, or one from an earlier run."""
    looks = {host: look for host in hosts if (look := hostvars[host].get("_remedy_located", {})).get("run") == run}
    found = places(looks, {host: look["variables"].get("cluster", "") for host, look in looks.items()})
    judged = {host: state.before_work(place, looks) for host, place in found.items() if place["coordinates"]}
    return {host: found[host] | judged[found[host]["coordinator"]] if host in found else {} for host in looks}


def proceeds(place: Place, hostvars: HostVars, play_hosts: Sequence[str]) -> bool:
    return bool(place) and not state.failures(place, hostvars, play_hosts)


def results(place: Place, hostvars: HostVars, name: str) -> list[Result]:
    return list(state.by_host(place, hostvars, name).values())


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "_becomes_by_default": becomes_by_default,
            "_given": given,
            "_places": places_of,
            "_proceeds": proceeds,
            "_by_host": state.by_host,
            "_results": results,
        }
