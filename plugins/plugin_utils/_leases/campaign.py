"""The plan of the leases role: which host speaks for each cluster, and what is tuned in which order. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._discovery.settings import load_mapping
from .._kubernetes.objects import WORKLOAD_KINDS
from .command import Command
from .pods import is_on_node
from .programs import PROGRAMS

Located = Mapping[str, Any]

_TUNED_UNASKED = {program.name for program in PROGRAMS if not program.caution}


def tunable_manifests(manifests: Mapping[str, str]) -> dict[str, str]:
    """The program in each static pod manifest that runs one worth tuning."""
    found = {}
    for path, text in manifests.items():
        for container in (load_mapping(text).get("spec") or {}).get("containers") or []:
            program = Command(container).program
            if program and program.name in _TUNED_UNASKED:
                found[path] = program.name
    return found


def clusters(located: Mapping[str, Located]) -> dict[str, list[str]]:
    """Each cluster's hosts, under the one that speaks for it."""
    groups: dict[str, list[str]] = {}
    for host, look in sorted(located.items(), key=lambda item: "error" in item[1]):
        if look.get("cluster"):
            groups.setdefault(look["cluster"], []).append(host)
    strays = [host for host, look in located.items() if not look.get("cluster")]
    if not groups:
        # The controller's default kubeconfig is left. A host with an error goes first, to report it.
        groups[""] = sorted(strays, key=lambda host: "error" not in located[host])
    elif len(groups) == 1:
        next(iter(groups.values())).extend(strays)
    return {hosts[0]: hosts for hosts in groups.values()}


def steps(
    nodes: Mapping[str, Located], leases: Sequence[Mapping[str, Any]], workloads: Sequence[Mapping[str, Any]] | None
) -> list[dict[str, Any]]:
    """Static pods, a node at a time and the leases' holders last, so that each lease moves once. Then workloads."""

    def held(host: str) -> int:
        return sum(is_on_node(lease["holder"] or "", nodes[host].get("hostname", "")) for lease in leases)

    planned = [
        {"host": host, "label": f"{program} on {host}", "program": program, "target": {"path": path}}
        for host in sorted(nodes, key=held)
        for path, program in nodes[host].get("manifests", {}).items()
    ]
    if workloads is None:
        workloads = [{**lease["workload"], "container": lease["container"]} for lease in leases if _is_ours(lease)]
    labelled = {f"{one['kind']} {one['namespace']}/{one['name']} {one.get('container')}": one for one in workloads}
    return planned + [{"label": label.rpartition(" ")[0], "target": dict(one)} for label, one in labelled.items()]


def why_left_alone(lease: Mapping[str, Any], planned: Sequence[Mapping[str, Any]]) -> str | None:
    """None if one of the steps tunes this lease."""
    workload = lease["workload"] or {}
    for step in planned:
        if workload.get("kind") == "StaticPod" and step.get("program", "") == lease["program"]:
            return None
        if workload and all(step["target"].get(key) == workload[key] for key in workload):
            return None
    caution = next((program.caution for program in PROGRAMS if program.name == lease["program"]), "")
    if lease["managed_by"] not in (None, "kubeadm") or caution:
        return str(caution or lease["advice"])
    if not workload:
        return "Its holder is no pod that can be seen from here."
    if not lease["program"]:
        return "Its program is not recognised. If it has flags for this, name them in remedy_leases_workloads."
    if workload["kind"] == "StaticPod":
        return "A static pod is tuned on its node. Run this with an inventory of the control plane."
    return "It is not in remedy_leases_workloads."


def _is_ours(lease: Mapping[str, Any]) -> bool:
    kind = (lease["workload"] or {}).get("kind")
    return kind in WORKLOAD_KINDS and lease["program"] in _TUNED_UNASKED and not lease["managed_by"]
