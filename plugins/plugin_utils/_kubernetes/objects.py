"""Kubernetes objects as plain JSON: where they are served, and what they say. Pure."""

from __future__ import annotations

from datetime import datetime
from typing import Any
from urllib.parse import quote

Object = dict[str, Any]

WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
NODE_HEARTBEATS = "kube-node-lease"
_GROUPS = {"Lease": "apis/coordination.k8s.io/v1"} | dict.fromkeys((*WORKLOAD_KINDS, "ReplicaSet"), "apis/apps/v1")


def path_of(kind: str, namespace: str | None = None, name: str | None = None) -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"/{_GROUPS.get(kind, 'api/v1')}{scope}/{kind.lower()}s" + (f"/{quote(name, safe='')}" if name else "")


def moment_of(stamp: str | None) -> float:
    """Seconds since the epoch; 0 for a time that is not set."""
    return datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp() if stamp else 0.0


def is_ready(pod: Object) -> bool:
    conditions = pod.get("status", {}).get("conditions", [])
    return any(one["type"] == "Ready" and one["status"] == "True" for one in conditions)


def elects_a_leader(lease: Object) -> bool:
    """Nodes and apiservers also keep Leases, only to show that they are alive."""
    metadata = lease["metadata"]
    labels = metadata.get("labels", {})
    of_apiserver = "apiserver.kubernetes.io/identity" in labels or labels.get("k8s.io/component") == "kube-apiserver"
    owners = [owner["kind"] for owner in metadata.get("ownerReferences", [])]
    return not (of_apiserver or metadata["namespace"] == NODE_HEARTBEATS or "Node" in owners)
