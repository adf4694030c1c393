"""Kubernetes objects for tests, and a short way to create them on a bare control plane."""

import os
from pathlib import Path

import yaml

AUTOSCALER = {
    "name": "main",
    "image": "registry.example/cluster-autoscaler:v1.30.2",
    "command": ["./cluster-autoscaler"],
}
_GROUPS = {"Lease": "coordination.k8s.io/v1"} | dict.fromkeys(
    ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"), "apps/v1"
)


def resource(kind, namespace, name, metadata=None, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
    return {"apiVersion": _GROUPS.get(kind, "v1"), "kind": kind, "metadata": metadata, **fields}


def lease(namespace, name, holder, seconds=15, metadata=None, **spec):
    spec = {"holderIdentity": holder, "leaseDurationSeconds": seconds, **spec}
    return resource("Lease", namespace, name, metadata, spec=spec)


def pod(namespace, name, *containers, metadata=None, **spec):
    return resource("Pod", namespace, name, metadata, spec={"containers": list(containers), **spec})


def workload(kind, namespace, name, *containers, metadata=None, pod_spec=None, **spec):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": list(containers), **(pod_spec or {})}}
    spec = {"selector": {"matchLabels": labels}, "template": template, **spec}
    return resource(kind, namespace, name, metadata, spec=spec)


def owned_by(kind, name):
    return {"ownerReferences": [{"apiVersion": "v1", "kind": kind, "name": name, "uid": name, "controller": True}]}


def elected(namespace, name, container, seconds=15, metadata=None, **pod_spec):
    """A Deployment, its pod, and the lease which that pod holds."""
    of_replica_set = {**owned_by("ReplicaSet", f"{name}-5d9f"), "labels": {"pod-template-hash": "5d9f", "app": name}}
    return [
        workload("Deployment", namespace, name, container, metadata=metadata, pod_spec=pod_spec),
        pod(namespace, f"{name}-5d9f-x2x7q", container, metadata=of_replica_set, **pod_spec),
        lease(namespace, name, f"{name}-5d9f-x2x7q_0c6f7d1e", seconds),
    ]


def openshift_schema(group, kind):
    """A minimal one, or OpenShift's own from the folder that REMEDY_OPENSHIFT_CRDS names."""
    plural = f"{kind.lower()}s"
    if folder := os.environ.get("REMEDY_OPENSHIFT_CRDS"):
        return yaml.safe_load(Path(folder, f"{plural}.yaml").read_text())
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural}, "versions": [version]},
    }


def url_of(one, collection=False):
    version, metadata = one["apiVersion"], one["metadata"]
    scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    name = "" if collection else f"/{metadata['name']}"
    return f"/{'api' if version == 'v1' else 'apis'}/{version}{scope}/{one['kind'].lower()}s{name}"


def create(plane, *objects):
    """Creates their namespaces too."""
    namespaces = dict.fromkeys(one["metadata"]["namespace"] for one in objects if "namespace" in one["metadata"])
    connection = plane.connection()
    try:
        for one in [*(resource("Namespace", None, name) for name in namespaces), *objects]:
            status, reply = plane.request("POST", url_of(one, collection=True), one, connection)
            assert status == 201 or (status == 409 and one["kind"] == "Namespace"), reply
    finally:
        connection.close()
