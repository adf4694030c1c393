"""From a Lease's holder to its pod, and from a container to its configuration file. Pure."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from .._discovery.settings import load_mapping
from .._kubernetes.objects import Object
from .command import Command

_HOSTNAME_LIMIT = 63
_ELECTION_SECTIONS = ("leaderElection", "leaderElectionConfig")


def holder_of(lease: Mapping[str, Any]) -> str:
    return str((lease.get("spec") or {}).get("holderIdentity") or "")


def names_in(holder: str) -> list[str]:
    """The host names that an identity can begin with, the longest first. Most append `_` and a random id."""
    name = holder.rpartition("/")[2].lower()
    return [name[: match.start()] for match in re.finditer(r"[-_.:@]|$", name)][::-1]


def is_on_node(holder: str, node: str) -> bool:
    """A pod on the host's network goes by the node's host name, which may lack the node name's domain, or add one."""
    host = holder.partition("_")[0].lower()
    return bool(host) and (host == node or f"{node}.".startswith(f"{host}.") or host.startswith(f"{node}."))


class PodIndex:
    """Keeps only the pods that could hold one of the leases, since a large cluster's would not fit in memory."""

    def __init__(self, leases: Iterable[Object]) -> None:
        self._wanted = {name for lease in leases for name in names_in(holder_of(lease))}
        self._by_hostname: dict[str, list[Object]] = defaultdict(list)
        self._by_lease: dict[str, list[Object]] = defaultdict(list)
        self._on_host_network: list[Object] = []

    def add(self, pods: Iterable[Object]) -> None:
        for pod in pods:
            name, spec = pod["metadata"]["name"], pod["spec"]
            pod["metadata"].pop("managedFields", None)
            for hostname in self._wanted & {name, name[:_HOSTNAME_LIMIT].rstrip("-."), spec.get("hostname")}:
                self._by_hostname[hostname].append(pod)
            if spec.get("hostNetwork"):
                self._on_host_network.append(pod)
                for container in spec["containers"]:
                    self._by_lease[Command(container).lease_name or ""].append(pod)

    def find(self, lease: Object) -> Object | None:
        holder, name, namespace = holder_of(lease), lease["metadata"]["name"], lease["metadata"]["namespace"]
        electing = [pod for pod in self._by_lease.get(name, []) if is_on_node(holder, pod["spec"].get("nodeName", ""))]
        for hostname in [] if electing else names_in(holder):
            named = self._by_hostname.get(hostname, [])
            near = [pod for pod in named if pod["metadata"]["namespace"] == namespace]
            # The same name in several other namespaces would be a guess.
            if near or len(named) == 1:
                return (near or named)[0]
        electing = electing or [
            pod
            for pod in self._on_host_network
            if pod["metadata"]["name"].startswith(f"{name}-") and is_on_node(holder, pod["spec"].get("nodeName", ""))
        ]
        # A second scheduler on that node may have renamed its lease in a file that cannot be read from here.
        return max(electing, key=lambda pod: pod["metadata"]["name"].startswith(name), default=None)


def electing_container(pod: Object, lease_name: str) -> Command | None:
    """The container that takes this lease. Sidecars can hold leases of their own."""
    commands = [Command(container) for container in pod["spec"]["containers"]]
    choices = (
        [command for command in commands if command.lease_name == lease_name],
        commands,
        [command for command in commands if command.name.removeprefix("csi-") in lease_name],
        [command for command in commands if command.program or command.flags],
    )
    return next((choice[0] for choice in choices if len(choice) == 1), None)


def config_volume(pod_spec: Mapping[str, Any], command: Command) -> tuple[Mapping[str, Any], str] | None:
    """The volume that holds the --config file, and the file's path in it."""
    path = posixpath.normpath(command.value("config") or "")
    volumes = {volume.get("name"): volume for volume in pod_spec.get("volumes") or []}
    mounts = sorted(command.container.get("volumeMounts") or [], key=lambda mount: -len(mount["mountPath"]))
    for mount in mounts:
        point = mount["mountPath"].rstrip("/")
        if f"{path}/".startswith(f"{point}/") and mount.get("name") in volumes:
            return volumes[mount["name"]], (mount.get("subPath", "") + path[len(point) :]).strip("/")
    return None


def election_section(config_text: str | None) -> Mapping[str, Any] | None:
    """None if the file is missing or is no mapping."""
    config = load_mapping(config_text or "")
    sections = (config[key] for key in _ELECTION_SECTIONS if isinstance(config.get(key), dict))
    return next(sections, {}) if config else None
