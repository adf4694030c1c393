"""What earlier releases stored in Kubernetes, beside a data directory and as snapshots still opens."""

import json

from ansible_collections.remedy.etcd.plugins.module_utils._storage import data_dir_mount
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.identity import Identity

from tests.lab.ansible import ROOT, Ansible
from tests.lab.control_plane import ControlPlane
from tests.lab.loopback import Cluster
from tests.lab.workloads import AUTOSCALER, create, url_of, workload

STORED = ROOT / "tests/compatibility/1.0.0"
OF_1_1_0 = ROOT / "tests/compatibility/1.1.0"


def test_its_undo_annotation_brings_back_the_old_settings():
    annotations = json.loads((STORED / "undo-annotation.json").read_text())
    tuned = AUTOSCALER | {"command": [*AUTOSCALER["command"], "--leader-elect-lease-duration=137s"]}
    deployment = workload("Deployment", "live", "stuck", tuned, metadata={"annotations": annotations})
    with Cluster(1) as cluster, ControlPlane(cluster.connection) as plane:
        create(plane, deployment)
        options = {"kind": "Deployment", "namespace": "live", "name": "stuck", "profile": "resilient"}
        # No controller runs here, so the rollout never ends.
        result = Ansible().task("leader_election", options | {"kubeconfig": plane.kubeconfig, "wait_timeout": 0})
        (container,) = plane.request("GET", url_of(deployment))[1]["spec"]["template"]["spec"]["containers"]
    assert container["command"] == AUTOSCALER["command"], result.output


def test_its_units_and_record_count_as_intact(monkeypatch):
    monkeypatch.setattr(data_dir_mount, "read_exact", json.loads((STORED / "units.json").read_text()).get)
    place = data_dir_mount.DataDirMount("/var/lib/etcd", "etcd.service")
    assert (place.backing().kind, place.backing().size) == ("ramdisk", 2**30)
    assert place.is_intact(place.backing())


def test_a_snapshot_of_1_1_0_opens_and_its_name_still_shows_its_cluster():
    (snapshot,) = OF_1_1_0.glob("etcd-*.db")
    result = Ansible().task("keyspace_info", {"snapshot": snapshot})
    assert (result["checksum_verified"], result["revision"], result["keys"]) == (True, 6, 5)
    cluster = json.loads((OF_1_1_0 / "encrypted-backup/manifest.json").read_text())["cluster"]
    assert snapshot.name.endswith(f"-scheduled-{Identity(**cluster).fingerprint}.db")
