"""Evidence from a real apiserver and controller manager. What kubelet and OpenShift would write, the test writes."""

from datetime import UTC, datetime

import pytest

from tests.lab.ansible import Ansible
from tests.lab.control_plane import ControlPlane
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for
from tests.unit.diagnosis.helpers import diagnose, finding, severities, warnings

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
OPERATORS = "/apis/config.openshift.io/v1/clusteroperators"
SHORT = {"leader-elect-lease-duration": "8s", "leader-elect-renew-deadline": "6s", "leader-elect-retry-period": "1s"}


@pytest.fixture(scope="module")
def site():
    with Cluster(1) as cluster, ControlPlane(cluster.connection) as plane:
        yield cluster, plane


def look(cluster, plane, **options):
    result = Ansible().task("diagnose", cluster.connection | {"kubeconfig": plane.kubeconfig, "sample": 1} | options)
    assert not result.failed, result.output
    return result


def create(plane, path, body):
    wait_for(lambda: plane.request("POST", path, body)[0] == 201, f"{path} to take {body}")


def test_a_lease_lost_to_a_stall(site):
    cluster, plane = site
    manager = plane.controller_manager(SHORT)
    wait_for(lambda: "acquired lease" in manager.log(), "the lease", timeout=300)
    assert severities(diagnose(manager.log())) == {}

    cluster.members[0].freeze()
    try:
        wait_for(lambda: not manager.running, "the controller manager to give up")
        readiness = plane.request("GET", "/readyz?verbose")[1]
    finally:
        cluster.heal()
    assert "kube-system/kube-controller-manager" in finding(diagnose(manager.log()), "lease_lost")["summary"]
    assert warnings(diagnose(plane.apiserver.log())) == warnings(diagnose(readiness)) == {"apiserver_etcd_unavailable"}

    def run_out():
        renewed = {
            lease["metadata"]["name"]: datetime.fromisoformat(lease["spec"]["renewTime"])
            for lease in plane.request("GET", LEASES)[1]["items"]
        }
        return (max(renewed.values()) - renewed["kube-controller-manager"]).total_seconds() > 8

    wait_for(run_out, "the lease to run out")
    lost = finding(look(cluster, plane), "lease_lost")
    assert (lost["severity"], lost["treatment"]) == ("warning", "leases")
    assert "stopped renewing Lease kube-system/kube-controller-manager" in lost["evidence"][0]["text"]
    assert f"remedy_kubeconfig={plane.kubeconfig}" in lost["remedy"]


def test_a_probe_kill_and_a_stale_condition(site):
    cluster, plane = site
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    version = {"name": "v1", "served": True, "storage": True}
    version["schema"] = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {"group": "config.openshift.io", "scope": "Cluster", "versions": [version]}
    spec["names"] = {"plural": "clusteroperators", "kind": "ClusterOperator"}
    definition = {"metadata": {"name": "clusteroperators.config.openshift.io"}, "spec": spec}
    create(plane, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    message = "DefragControllerDegraded: failed to dial endpoint https://10.0.0.7:2379: context canceled"
    operator = {"apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator", "metadata": {"name": "etcd"}}
    operator["status"] = {"conditions": [{"type": "Degraded", "status": "True", "message": message}]}
    create(plane, OPERATORS, operator)
    pod = {"kind": "Pod", "namespace": "kube-system", "name": "etcd-a", "fieldPath": "spec.containers{etcd}"}
    event = {"metadata": {"name": "killed"}, "involvedObject": pod, "reason": "Killing", "lastTimestamp": now}
    event["message"] = "Container etcd failed liveness probe, will be restarted"
    create(plane, "/api/v1/namespaces/kube-system/events", event)

    result = look(cluster, plane)
    assert "stale" in finding(result, "operator_degraded")["summary"]
    assert (severities(result)["operator_degraded"], result["figures"]["degraded_operators"]) == ("info", 1)
    assert "The only member was told to stop" in finding(result, "member_restarted")["summary"]
    assert "failed liveness probe" in finding(result, "member_restarted")["summary"]


def test_a_user_without_rights_gets_unknowns(site):
    cluster, plane = site
    guest = plane.write_kubeconfig("guest", plane.authority.issue("guest", hosts=(), usages=("client",)))
    result = look(cluster, plane, kubeconfig=guest)
    assert any(text.startswith("Leases in Kubernetes") and "403" in text for text in result["unknown"])
