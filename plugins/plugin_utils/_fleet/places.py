"""Group a play's hosts into clusters, and give each host its place in its cluster's work. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

# A host's first look.
Look = Mapping[str, Any]


def places(looks: Mapping[str, Look], names: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """`looks` is in inventory order, and `names` holds each host's remedy_cluster. A host of no cluster gets none."""
    by_key = any("key" in look for look in looks.values())
    groups = _by_key(looks) if by_key else _reunited(_by_members(looks, names), looks, names) or [list(looks)]
    coordinators = [min(hosts, key=lambda host: _rank_as_coordinator(looks[host])) for hosts in groups]
    titles = Counter(looks[host].get("title") for host in coordinators)
    result = {}
    for hosts, coordinator in zip(groups, coordinators, strict=True):
        order = sorted((host for host in hosts if member_id(looks[host])), key=lambda host: _leads(looks[host]))
        title = looks[coordinator].get("title")
        # Not the coordinator, or the cluster and its reports would change their name when that host is down.
        first = min(hosts, key=list(looks).index)
        # Every kubeadm cluster's context has the same name.
        title = f"{title} on {first}" if title and titles[title] > 1 else title
        for host in hosts:
            result[host] = {
                "cluster": names.get(coordinator) or title or first,
                "hosts": hosts,
                "coordinates": host == coordinator,
                "coordinator": coordinator,
                "order": order,
                "turn": order.index(host) if host in order else None,
            }
    return result


def member_id(look: Look) -> str | None:
    """The id of the host's own member, if that answers."""
    found: str | None = (look.get("discovery") or {}).get("member_id")
    return found


def _rank_as_coordinator(look: Look) -> tuple[int, ...]:
    """Lowest for a host that sees the cluster healthy. One that founded a cluster of its own sees too few members."""
    return (
        "host_unreachable" in look,
        not look.get("etcd_found", True),
        "error" in look,
        not look.get("key"),
        not look.get("has_quorum"),
        -len(look.get("members", [])),
        not look.get("healthy"),
    )


def _leads(look: Look) -> bool:
    return bool(look["discovery"]["member"] == look["leader"])


def _by_key(looks: Mapping[str, Look]) -> list[list[str]]:
    """For work that needs no etcd. Hosts that could not tell their cluster join it if there is only one."""
    keys = dict.fromkeys(look["key"] for look in looks.values() if look.get("key"))
    if len(keys) < 2:
        return [list(looks)]
    return [[host for host, look in looks.items() if look.get("key") == key] for key in keys]


def _by_members(looks: Mapping[str, Look], names: Mapping[str, str]) -> list[list[str]]:
    identities = {host: _identity(look, names.get(host)) for host, look in looks.items() if look.get("members")}
    claims = Counter((identity, member_id(looks[host])) for host, identity in identities.items())
    # Two hosts that each run the same member belong to clones, which nothing here can tell apart.
    cloned = {identity for (identity, member), count in claims.items() if member and count > 1}
    answering: dict[object, list[str]] = {}
    for host, identity in identities.items():
        answering.setdefault(host if identity in cloned else identity, []).append(host)

    groups, down = list(answering.values()), []
    for host in (host for host in looks if host not in identities):
        if home := _home_of(host, groups, looks, names):
            home.append(host)
        else:
            down.append(host)
    return groups + _by_configuration(down, looks, names)


def _reunited(groups: list[list[str]], looks: Mapping[str, Look], names: Mapping[str, str]) -> list[list[str]]:
    """Members that restarted empty see a cluster of their own, but others still list their addresses."""
    own = {host: _own_urls(look) for host, look in looks.items()}
    listed = {host: _listed_urls(look) for host, look in looks.items()}

    def may_be_one(host: str, other: str) -> bool:
        pairs = [(names.get(host), names.get(other)), (looks[host].get("authority"), looks[other].get("authority"))]
        return not any(ours and theirs and ours != theirs for ours, theirs in pairs)

    def lists(host: str, other: str) -> bool:
        clones = (third for third in looks if third != other and own[other] & own[third] and may_be_one(other, third))
        return bool(own[other] & listed[host]) and not any(clones)

    merged: list[list[str]] = []
    for group in groups:
        for earlier in list(merged):
            pairs = [(host, other) for host in group for other in earlier]
            if all(may_be_one(*pair) for pair in pairs) and any(lists(*pair) or lists(*pair[::-1]) for pair in pairs):
                merged.remove(earlier)
                group = sorted([*earlier, *group], key=list(looks).index)
        merged.append(group)
    return merged


def _own_urls(look: Look) -> set[str]:
    listed = (member["peer_urls"] for member in look.get("members", []) if member["id"] == member_id(look))
    # With endpoints, a host can have a member's files without being that member's host in the inventory.
    return set(next(listed, look.get("holding", {}).get("peer_urls", []) if look.get("discovery") else []))


def _listed_urls(look: Look) -> set[str]:
    stored = (look.get("holding", {}).get("copy") or {}).get("members", [])
    return {url for member in [*look.get("members", []), *stored] for url in member["peer_urls"]}


def _identity(look: Look, name: str | None) -> object:
    """A cluster id alone is not one: every cluster that was started with the same flags has the same."""
    members = sorted(
        (member["id"], member["name"], *member["peer_urls"], *member["client_urls"]) for member in look["members"]
    )
    return (name, look["cluster_id"], look.get("authority"), *members)


def _home_of(host: str, groups: list[list[str]], looks: Mapping[str, Look], names: Mapping[str, str]) -> list[str]:
    """The one answering cluster that a silent host belongs to, by the strongest sign that any cluster shows."""
    look, name = looks[host], names.get(host)

    def signs(hosts: list[str]) -> tuple[bool, ...]:
        members = looks[hosts[0]]["members"]
        elsewhere = {member_id(looks[peer]) for peer in hosts}
        vacant = {member["name"]: member["peer_urls"] for member in members if member["id"] not in elsewhere}
        # A member that a rejoin has removed is not listed, but its configuration names the others.
        others = {url for peer, urls in look.get("peers", {}).items() if peer != member_name(look) for url in urls}
        return (
            bool(name) and name == names.get(hosts[0]) and look.get("etcd_found", True),
            any(others.intersection(member["peer_urls"]) for member in members),
            _is_listed(host, look, vacant),
        )

    candidates = [hosts for hosts in groups if not name or names.get(hosts[0]) in (name, "", None)]
    ranked = [(signs(hosts), hosts) for hosts in candidates]
    best = max((rank for rank, _hosts in ranked), default=())
    homes = [hosts for rank, hosts in ranked if rank == best and any(rank)]
    return homes[0] if len(homes) == 1 else []


def _by_configuration(hosts: list[str], looks: Mapping[str, Look], names: Mapping[str, str]) -> list[list[str]]:
    """The clusters in which no member answers: hosts with one remedy_cluster, or that list each other as peers."""

    def lists(host: str, other: str) -> bool:
        if names.get(host) and names.get(other) and looks[other].get("etcd_found", True):
            return names[host] == names[other] and looks[host].get("etcd_found", True)
        peers = {name: urls for name, urls in looks[host].get("peers", {}).items() if name != member_name(looks[host])}
        if own := looks[other].get("peers", {}).get(member_name(looks[other])):
            return any(set(own) & set(urls) for urls in peers.values())
        return _is_listed(other, looks[other], peers)

    groups: list[list[str]] = []
    for host in hosts:
        linked = [group for group in groups if any(lists(host, peer) or lists(peer, host) for peer in group)]
        merged = sorted([host, *(peer for group in linked for peer in group)], key=hosts.index)
        groups = [*(group for group in groups if group not in linked), merged]
    result = []
    for group in groups:
        members = [name for host in group if (name := member_name(looks[host]))]
        are_clones = len(set(members)) < len(members)
        result += [[host] for host in group] if are_clones else [group]
    return [group for group in result if any(looks[host].get("etcd_found", True) for host in group)]


def member_name(look: Look) -> str | None:
    name: str | None = (look.get("discovery") or {}).get("member")
    return name


def _is_listed(host: str, look: Look, peers: Mapping[str, list[str]]) -> bool:
    """Whether one of these members has the host's name or address."""
    addresses = [f"//{address}:" for address in (host, look.get("address"), f"[{look.get('address')}]")]
    return any(
        name in (host, member_name(look)) or any(address in url for address in addresses for url in urls)
        for name, urls in peers.items()
    )
