"""The cluster's hosts that `--limit` has left out of the play. They may have quorum, or newer data. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .model import Host


def hosts_to_ask(
    reached: Sequence[Host], in_play: Sequence[str], inventory: Mapping[str, Mapping[str, Any]]
) -> list[str]:
    """`inventory` has each host's variables."""
    peers = {tuple(urls): name for host in reached for name, urls in host.configured.items()}
    peers |= {tuple(member["peer_urls"]): member["name"] for host in reached for member in host.members}
    own = {url for host in reached for url in host.peer_urls}
    missing = {urls: name for urls, name in peers.items() if not own.intersection(urls)}
    if not missing:
        return []

    def runs(host: str, urls: Sequence[str], name: str) -> bool:
        address = inventory[host].get("ansible_host")
        marks = [f"//{one}:" for one in (host, address, f"[{address}]")]
        return name in (host, host.partition(".")[0]) or any(mark in url for mark in marks for url in urls)

    found = {urls: [host for host in inventory if runs(host, urls, name)] for urls, name in missing.items()}
    hosts = [host for matches in found.values() for host in matches]
    if 2 * len(missing) > len(peers) and not all(found.values()):
        # They could have quorum, and the inventory does not say which hosts they are.
        first = inventory[reached[0].host]
        cluster, group = first.get("remedy_cluster"), first["groups"].get("etcd", [])
        hosts += [host for host in group if inventory[host].get("remedy_cluster") == cluster]
    return [host for host in dict.fromkeys(hosts) if host not in in_play]


def of_this_cluster(asked: Sequence[Host], reached: Sequence[Host]) -> list[Host]:
    peers = {url for host in reached for url in host.known_peers} - {url for host in reached for url in host.peer_urls}
    authorities = {host.authority for host in reached}
    return [host for host in asked if peers.intersection(host.peer_urls) and host.authority in authorities]
