"""An application to delete, and ways in which its evidence expires."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

from tests.lab.client import encode
from tests.lab.hosts.images import PAUSE_IMAGE
from tests.lab.workloads import resource, workload

GROUP = "example.com"
KINDS = "configmaps,secrets,deployments,statefulsets,services,serviceaccounts,roles,rolebindings,pvc,widgets"
_RBAC = "rbac.authorization.k8s.io"
_ANYWHERE = {"hostNetwork": True, "tolerations": [{"operator": "Exists"}], "terminationGracePeriodSeconds": 0}


def definition(kind="Widget"):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    columns = [{"name": "Size", "type": "integer", "jsonPath": ".spec.size"}]
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "additionalPrinterColumns": columns}
    spec = {"group": GROUP, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]}
    return resource("CustomResourceDefinition", None, f"{plural}.{GROUP}", spec=spec) | {
        "apiVersion": "apiextensions.k8s.io/v1"
    }


def custom(namespace, name, kind="Widget", metadata=None, **spec):
    return resource(kind, namespace, name, metadata, spec=spec) | {"apiVersion": f"{GROUP}/v1"}


def config_map(namespace, name, metadata=None, **data):
    return resource("ConfigMap", namespace, name, metadata, data=data)


def secret(namespace, name, value, metadata=None):
    return resource("Secret", namespace, name, metadata, data={"value": base64.b64encode(value.encode()).decode()})


def volume(name, policy="Retain", **spec):
    spec |= {"capacity": {"storage": "1Mi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": name}
    spec |= {"persistentVolumeReclaimPolicy": policy, "hostPath": {"path": f"/srv/{name}", "type": "DirectoryOrCreate"}}
    return resource("PersistentVolume", None, name, spec=spec)


def claim_spec(volume_name):
    wanted = {"requests": {"storage": "1Mi"}}
    return {"accessModes": ["ReadWriteOnce"], "storageClassName": volume_name, "resources": wanted}


def shop(namespace, password):
    """It needs `definition()`. Its volume has the namespace's name."""
    container = {"name": "main", "image": PAUSE_IMAGE, "imagePullPolicy": "Never"}
    with_data = container | {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    claims = [{"metadata": {"name": "data"}, "spec": claim_spec(namespace)}]
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]
    subjects = [{"kind": "ServiceAccount", "name": "web", "namespace": namespace}]
    role = {"apiGroup": _RBAC, "kind": "Role", "name": "reader"}
    return [
        resource("Namespace", None, namespace, {"labels": {"team": "shop"}}),
        volume(namespace),
        config_map(namespace, "settings", colour="grün", answer="no", port="0755", exponent="1e3", text="a\n b\n"),
        config_map(namespace, "prices", tea="3"),
        secret(namespace, "database", password),
        resource("ServiceAccount", namespace, "web"),
        resource("Role", namespace, "reader", rules=rules) | {"apiVersion": f"{_RBAC}/v1"},
        resource("RoleBinding", namespace, "reader", roleRef=role, subjects=subjects) | {"apiVersion": f"{_RBAC}/v1"},
        resource(
            "Service", namespace, "web", spec={"type": "NodePort", "selector": {"app": "web"}, "ports": [{"port": 80}]}
        ),
        workload("Deployment", namespace, "web", container, pod_spec=_ANYWHERE | {"serviceAccountName": "web"}),
        workload("StatefulSet", namespace, "db", with_data, pod_spec=_ANYWHERE, volumeClaimTemplates=claims),
        custom(namespace, "blue", size=3),
    ]


def as_list(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})


def essence(listing):
    """Of kubectl's JSON: by kind and name, all but the status and what Kubernetes sets in the metadata."""
    return {
        f"{one['kind']}/{one['metadata']['name']}": {
            **{field: value for field, value in one.items() if field not in ("metadata", "status")},
            "labels": one["metadata"].get("labels"),
            "owners": [owner["name"] for owner in one["metadata"].get("ownerReferences", [])],
        }
        for one in json.loads(listing)["items"]
    }


def actions(result):
    """By object, of the `undelete` module."""
    return {one["object"]: one["action"] for one in result["objects"]}


def expire_history(client):
    """The defrag takes the values out of the file too."""
    client.put("/expired", "x")
    client.compact()
    client.defragment()


def outgrow_log(client, entries=0, files=5):
    """Writes enough for etcd to purge the files that it has now, once it has taken a raft snapshot."""
    for number in range(65 * files):
        client.put("/filler", b"x" * 1_000_000)
        if number % 30 == 0:
            client.compact()

    def write(count):
        own = client.copy()
        for _entry in range(count):
            own.call("kv/put", key=encode("/filler"), value="")

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, [entries // 16] * 16))
