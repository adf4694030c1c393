"""The restore playbook under a real control plane, with etcd's tools only in its image."""

import json
import uuid

import pytest

from tests.lab.hosts.disasters import forget_restores, leftovers, lose_quorum, restore, summary
from tests.lab.hosts.images import CONTROL_PLANE, PAUSE_IMAGE
from tests.lab.hosts.machine import eventually
from tests.lab.hosts.storage import task_on
from tests.lab.waiting import wait_for

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


@pytest.fixture
def lab(kubeadm_lab):
    yield kubeadm_lab
    forget_restores(kubeadm_lab)


def create_config_map(lab):
    name = f"restore-{uuid.uuid4().hex[:8]}"
    return json.loads(lab.kubectl("create", "configmap", name, "--output=json"))["metadata"]


def config_maps(lab, via=None):
    return {item["metadata"]["name"] for item in json.loads(lab.kubectl("get", "--raw", CONFIG_MAPS, via=via))["items"]}


def control_plane_pids(lab):
    return {(host.name, pid) for host in lab.hosts for name in (*CONTROL_PLANE, "kubelet") for pid in host.pids(name)}


def assert_kubernetes_works(lab, watched_from):
    # What a client does when its watch breaks: it asks to go on from the last version that it saw.
    resumed = lab.kubectl("get", "--raw", f"{CONFIG_MAPS}?watch=1&timeoutSeconds=5&resourceVersion={watched_from}")
    assert json.loads(resumed.splitlines()[0])["object"]["code"] == 410
    name = f"restore-{uuid.uuid4().hex[:8]}"
    lab.kubectl("create", "deployment", name, f"--image={PAUSE_IMAGE}", "--replicas=0")
    eventually("its ReplicaSet", lambda: lab.kubectl("get", "replicasets", f"--selector=app={name}", "--output=name"))
    lab.kubectl("delete", "deployment", name)
    assert [leftovers(host) for host in lab.hosts] == [[], [], []]


@pytest.mark.long
def test_a_lone_survivor_brings_back_kubernetes(lab):
    kept, survivor, before = create_config_map(lab), lab.leader(), control_plane_pids(lab)
    with lab.write_load(interval=0.05) as load:
        wait_for(lambda: len(load.acknowledged) > 30, "writes")
        lose_quorum(lab, survivor)

    run = restore(lab, "survivors").succeeded()

    assert "its apiserver answers, on node1, node2, node3" in summary(run), run.output
    assert all(kept["name"] in config_maps(lab, host) for host in lab.hosts)
    assert load.verify() > 30
    assert not before & control_plane_pids(lab)
    assert_kubernetes_works(lab, kept["resourceVersion"])
    lab.kubectl("delete", "configmap", kept["name"])
    lab.etcd.delete(load.prefix)


@pytest.mark.long
@pytest.mark.parametrize("wiped", [True, False], ids=["wiped", "running"])
def test_a_backup_brings_back_kubernetes(lab, tmp_path, wiped):
    kept = create_config_map(lab)
    backup = task_on(lab["node1"], "backup", {"dest": str(tmp_path)})
    assert not backup.failed, backup.output
    later = create_config_map(lab)
    if wiped:
        lose_quorum(lab)

    restore(lab, backup["path"], {"allow_rollback": not wiped}).succeeded()

    assert all(config_maps(lab, host) & {kept["name"], later["name"]} == {kept["name"]} for host in lab.hosts)
    assert_kubernetes_works(lab, later["resourceVersion"])
    lab.kubectl("delete", "configmap", kept["name"])
