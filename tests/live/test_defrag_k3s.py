"""A defrag on k3s, whose server ends when it loses a lease. k3s cannot run here: these are its files and leases."""

from pathlib import Path

import pytest

from tests.lab.ansible import Ansible, step
from tests.lab.control_plane import ControlPlane
from tests.lab.loopback import Cluster
from tests.lab.past_defrags import slow_defrag
from tests.lab.server_log import History
from tests.lab.workloads import create, lease
from tests.live.scenarios import EAGER
from tests.live.test_layouts import Layout

VARIABLES = {"remedy_snapshot": False, "remedy_allow_downtime": True} | {f"remedy_{k}": v for k, v in EAGER.items()}
WAYS = ("kube-controller-manager-arg", "kube-scheduler-arg", "kube-cloud-controller-manager-arg")


def summary(run):
    return "\n".join(run["Summary"]["msg"])


@pytest.mark.root
@pytest.mark.long
def test_a_stall_that_would_end_the_server_is_refused_except_under_nospace(tmp_path):
    with Cluster(1, tls="mutual") as cluster:
        layout, client = Layout(tmp_path, cluster), cluster.members[0].client
        layout.rancher("k3s", "/var/lib/rancher/k3s", **{"listen-client-http-urls": ""})
        ansible = Ansible(prefix=layout.prefix, path=[cluster.bin])
        cluster.fragment(4)
        assert ansible.playbook("remedy.etcd.defrag", VARIABLES, check=True).succeeded().changed
        slow_defrag(client, 9)
        cluster.fragment(4)
        history = History(cluster.members)

        for check in (True, False):
            refused = ansible.playbook("remedy.etcd.defrag", VARIABLES, check=check)
            assert (refused.rc, refused.changed, history.defrags()) == (2, False, []), refused.output
            assert all(way in summary(refused) for way in WAYS)
            assert "remedy.etcd.defrag -e remedy_defrag_strategy=online" in summary(refused)
            assert "remedy.etcd.leases" not in refused.output

        accepted = ansible.playbook("remedy.etcd.defrag", VARIABLES | {"remedy_defrag_strategy": "online"}, check=True)
        assert all(way in accepted.succeeded().of("defrag")[-1].warnings for way in WAYS)

        client.alarm("ACTIVATE", cluster.members[0].id, "NOSPACE")
        ansible.playbook("remedy.etcd.defrag", VARIABLES).succeeded()
        assert (len(history.defrags()), client.alarms()) == (1, [])


@pytest.mark.long
def test_k3s_is_known_by_its_leases_and_longer_ones_let_the_defrag_go_on():
    with Cluster(1) as store, ControlPlane(store.connection) as plane, Cluster(1) as cluster:
        cluster.fragment(4)
        slow_defrag(cluster.clients[0], 1.5)
        cluster.fragment(4)
        options = {**cluster.connection, **EAGER, "strategy": "auto", "allow_downtime": True}
        defrag = step("defrag", options | {"kubeconfig": plane.kubeconfig}, name="defrag", check_mode=True)
        create(plane, lease("kube-system", "k3s", "server-1", 45), lease("kube-system", "kube-scheduler", "s", 137))
        assert not Ansible().tasks([defrag])["defrag"].failed

        create(plane, lease("kube-system", "kube-controller-manager", "server-1_0", 2))
        refused = Ansible().tasks([defrag])["defrag"]
        assert (refused.failed, refused.changed) == (True, False), refused.output
        assert all(way in refused.msg for way in WAYS)
        variables = {"remedy_kubeconfig": plane.kubeconfig}
        audit = Ansible().playbook("remedy.etcd.leases", variables, args=["-c", "local"]).succeeded()
        assert all(way in summary(audit) for way in WAYS)


def test_a_lease_that_k3s_lost_gets_k3ss_own_remedy():
    journal = Path(__file__).parents[1] / "cases/03-k3s-journal.log"
    findings = Ansible().task("diagnose", {"paths": [journal]})["findings"]
    (remedy,) = [finding["remedy"] for finding in findings if finding["id"] == "lease_lost"]
    assert all(way in remedy for way in WAYS)
    assert "remedy_leases_apply" not in remedy
