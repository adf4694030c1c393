"""Private filters that keep the roles' logic out of Jinja."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..plugin_utils import _fleet, _tables

HostVars = Mapping[str, Mapping[str, Any]]


def places(hosts: Sequence[str], hostvars: HostVars) -> dict[str, dict[str, Any]]:
    variables = {host: hostvars[host] for host in hosts}
    located = {host: found["_remedy_located"] for host, found in variables.items()}
    return _fleet.places(located, {host: found.get("remedy_cluster") or "" for host, found in variables.items()})


def unharmed(place: Mapping[str, Any], hostvars: HostVars, play_hosts: Sequence[str]) -> bool:
    """Whether no host of this cluster has failed or dropped out so far."""
    return bool(place) and all(host in play_hosts and not hostvars[host]["_remedy_failure"] for host in place["hosts"])


def results(place: Mapping[str, Any], hostvars: HostVars, name: str) -> list[Mapping[str, Any]]:
    """What a task registered on this cluster's hosts, in the order of their turns, where it ran."""
    registered = (hostvars[host].get(name) for host in dict.fromkeys([*place["order"], *place["hosts"]]))
    return [result for result in registered if result and not result.get("skipped")]


def summary(hosts: Sequence[str], hostvars: HostVars) -> list[str]:
    """Every cluster's lines and failures."""
    lines: list[str] = []
    variables = {host: hostvars[host] for host in hosts}
    for coordinator in (found for found in variables.values() if found["_remedy_place"].get("coordinates")):
        place = coordinator["_remedy_place"]
        peers = {host: variables[host] for host in place["hosts"] if host in variables}
        failures = dict.fromkeys(found["_remedy_failure"] for found in peers.values() if found["_remedy_failure"])
        identity = coordinator["_remedy_located"].get("cluster_id")
        lines += ["", f"== {place['cluster']}" + (f" (cluster {identity})" if identity else "")]
        lines += [*coordinator["_remedy_summary"], *coordinator["_remedy_snapshot_lines"]]
        for host, found in peers.items():
            if host != place["coordinator"] and found["_remedy_located"].get("error"):
                lines += _tables.paragraph(f"Host {host}: {found['_remedy_located']['error']}")
        lines += [line for failure in failures for line in _tables.paragraph(f"FAILED: {failure}")]
    return lines[1:]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "_places": places,
            "_unharmed": unharmed,
            "_results": results,
            "_summary": summary,
            "_status_table": _tables.status_table,
            "_defrag_table": _tables.defrag_table,
        }
