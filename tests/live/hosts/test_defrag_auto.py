"""What the defrag and remediate playbooks do when no strategy is given. The kubeadm case is in test_detour.py."""

import contextlib

import pytest

from tests.lab.control_plane import ControlPlane
from tests.lab.past_defrags import slow_defrag
from tests.lab.server_log import History
from tests.lab.workloads import create, lease
from tests.live.hosts.sites import summary
from tests.live.hosts.test_detour import VARIABLES, foreign_rule
from tests.live.hosts.test_detour_limits import LOOPBACK, crowd_on

AUTO = VARIABLES | {"remedy_defrag_strategy": "auto"}


@pytest.fixture
def lab(systemd_lab):
    """With no past: a member forgets its defrags when it restarts."""
    for host in systemd_lab.hosts:
        host.run("systemctl restart etcd")
    systemd_lab.wait_healthy()
    systemd_lab.etcd.delete("/remedy.etcd/")
    systemd_lab.fragment(4)
    return systemd_lab


@contextlib.contextmanager
def apiservers(lab, servers=LOOPBACK):
    with contextlib.ExitStack() as stack:
        for host in lab.hosts:
            stack.enter_context(crowd_on(host, 2, servers))
        yield


def detoured(lab, run):
    return [host.name for host in lab.hosts if f"sending the apiserver of {host.name}" in run.output]


def etcd_pids(lab):
    return [host.etcd_pid() for host in lab.hosts]


@pytest.mark.parametrize("given", ["follower", "leader and follower"])
@pytest.mark.long_cases("leader and follower")
def test_a_play_without_some_hosts_covers_every_member_and_spares_those_it_has(lab, given):
    leader, history = lab.leader(), History(lab.hosts)
    hosts = sorted(host.name for host in [lab.followers()[0], *[leader] * ("leader" in given)])
    with apiservers(lab):
        plan = lab.ansible.playbook("remedy.etcd.defrag", AUTO, check=True, args=["--limit", ",".join(hosts)])
        assert "Planned: defragment 3 of 3 members" in summary(plan.succeeded())
        assert history.defrags() == []
        run = lab.ansible.playbook("remedy.etcd.defrag", VARIABLES, args=["--limit", ",".join(hosts)]).succeeded()
    assert sorted(history.defragmented()) == [host.name for host in lab.hosts]
    assert (history.defragmented()[-1], history.overlaps(), detoured(lab, run)) == (leader.name, [], hosts)
    assert "the strategy is online: a gentler one needs its host in the play" in summary(run)


@pytest.mark.long
def test_remediate_takes_the_detour_until_defrags_are_known_to_be_brief(lab, tmp_path):
    variables = {"remedy_snapshot": False, "remedy_settle": 0, "remedy_min_db_size": "2MB", "remedy_sample": "1"}
    with apiservers(lab):
        first = lab.ansible.playbook("remedy.etcd.remediate", variables | {"remedy_report_dir": tmp_path}).succeeded()
        assert detoured(lab, first) == [host.name for host in lab.hosts]
        lab.fragment(4)
        second = lab.ansible.playbook("remedy.etcd.defrag", VARIABLES).succeeded()
    assert detoured(lab, second) == []
    assert "Defragmented 3 of 3" in summary(second)
    assert "The strategy is online: past defrags took under a second." in summary(second)


@pytest.mark.long
def test_a_detour_that_fails_only_when_tried_does_not_leave_its_member_fragmented(lab):
    host, history = lab.followers()[0], History(lab.hosts)
    with apiservers(lab), foreign_rule(host, "ct status dnat drop;"):
        run = lab.ansible.playbook("remedy.etcd.defrag", AUTO).wait()
    assert sorted(history.defragmented()) == [host.name for host in lab.hosts], run.output
    assert f"{host.name} is defragmented online: its detour was given up" in run.output
    assert f"For {host.name}, the strategy is online" in summary(run.succeeded())


@pytest.mark.long
def test_a_member_is_stopped_only_to_spare_a_lease(lab):
    endpoints = [host.endpoint for host in lab.hosts]
    files = {"ca_cert": "ca.crt", "client_cert": "client.crt", "client_key": "client.key"}
    etcd = {"endpoints": endpoints} | {option: lab.pki / name for option, name in files.items()}
    with (
        ControlPlane(etcd, prefix=lab.network.enter(), connect=lab.network.connect) as plane,
        apiservers(lab, ",".join(endpoints)),
    ):
        variables, pids = AUTO | {"remedy_kubeconfig": plane.kubeconfig}, etcd_pids(lab)
        for client in lab.clients:
            slow_defrag(client, 2.5)
        lab.fragment(8)
        run = lab.ansible.playbook("remedy.etcd.defrag", variables).succeeded()
        assert etcd_pids(lab) == pids
        assert "Defragmented 3 of 3" in summary(run)

        create(plane, lease("kube-system", "hasty", "somebody", 1))
        lab.fragment(8)
        run = lab.ansible.playbook("remedy.etcd.defrag", variables).succeeded()
        assert "strategy is drain: a stall would put leases at risk" in summary(run)
        assert set(etcd_pids(lab)).isdisjoint(pids)
    lab.etcd.delete("/registry/")
