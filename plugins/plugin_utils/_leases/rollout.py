"""How far a workload's controller has got with its pods. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._kubernetes.objects import Object, is_ready
from .tuning import pod_spec_of

_CRASHES = 2
_OPERATORS = {
    "In": "{key} in ({values})",
    "NotIn": "{key} notin ({values})",
    "Exists": "{key}",
    "DoesNotExist": "!{key}",
}


def wanted_replicas(workload: Object) -> int:
    if workload["kind"] == "DaemonSet":
        return int(workload.get("status", {}).get("desiredNumberScheduled", 0))
    return int(workload["spec"].get("replicas", 1))


def why_manual(workload: Object) -> str | None:
    """Why the controller will not replace every pod by itself, if it will not."""
    strategy = workload["spec"].get("updateStrategy", {})
    if workload["spec"].get("paused"):
        return "its rollout is paused"
    if strategy.get("type") == "OnDelete":
        return "its update strategy is OnDelete"
    return "its rollout has a partition" if strategy.get("rollingUpdate", {}).get("partition") else None


def obstacle(workload: Object) -> str | None:
    status, wanted = workload.get("status", {}), wanted_replicas(workload)
    if status.get("observedGeneration", 0) < workload["metadata"]["generation"]:
        return "not been taken up by its controller"
    keys = ("updatedReplicas", "availableReplicas", "replicas")
    if workload["kind"] == "DaemonSet":
        keys = ("updatedNumberScheduled", "numberAvailable", "currentNumberScheduled")
    updated, available, existing = (status.get(key, 0) for key in keys)
    if min(updated, available) < wanted or existing > updated:
        return f"{updated} of {wanted} replicas updated, {available} available and {existing - updated} old"
    return None


def is_current(pod: Object, workload: Object) -> bool:
    """Whether the pod has the template's commands. Admission may have added containers and variables."""
    running = {container["name"]: container for container in pod["spec"]["containers"]}
    return "deletionTimestamp" not in pod["metadata"] and all(
        all(container.get(key) == running.get(container["name"], {}).get(key) for key in ("command", "args"))
        and all(entry in running[container["name"]].get("env", []) for entry in container.get("env") or [])
        for container in pod_spec_of(workload)["containers"]
    )


def restarts(pod: Object) -> int:
    return sum(status["restartCount"] for status in pod.get("status", {}).get("containerStatuses", []))


def is_crashing(pod: Object) -> bool:
    return restarts(pod) >= _CRASHES and not is_ready(pod)


def label_selector(selector: Mapping[str, Any]) -> str:
    terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
    for rule in selector.get("matchExpressions", []):
        terms.append(_OPERATORS[rule["operator"]].format(key=rule["key"], values=",".join(rule.get("values", []))))
    return ",".join(terms)
