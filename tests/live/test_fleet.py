"""One inventory with many clusters."""

import contextlib
import re
import sys

import pytest

from tests.lab.ansible import Ansible
from tests.lab.faults import SlowDefrag
from tests.lab.loopback import Cluster
from tests.lab.server_log import History

EAGER = {"remedy_min_db_size": "1MB", "remedy_settle": 0, "remedy_wait_timeout": "2m", "remedy_snapshot": False}


def inventory(**clusters):
    """A host for each member, which knows only that member's endpoint."""
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    hosts = {
        f"{name}{number}": {**local, "remedy_cluster": name, "remedy_endpoints": [member.url]}
        for name, cluster in clusters.items()
        for number, member in enumerate(cluster.members, 1)
    }
    return {"all": {"hosts": hosts}}


def summaries(run):
    return ["\n".join(result["msg"]) for result in run.results if result.task.endswith("Summary")]


@contextlib.contextmanager
def clones():
    """Two lone members that were started with the same name, token and peer URL, and so have the same ids."""
    flags = {"initial-cluster-token": "same", "initial-advertise-peer-urls": "http://127.0.0.1:1"}
    with Cluster(1, flags=flags) as first, Cluster(1, flags=flags) as second:
        yield first, second


@pytest.fixture(scope="module")
def wounded():
    with Cluster(3) as cluster:
        cluster.fragment(4)
        cluster.followers()[0].kill()
        yield cluster


@pytest.mark.xdist_group("fleet")
def test_clusters_proceed_in_parallel_and_fail_alone(wounded):
    with clones() as (slow, quick):
        assert len({cluster.clients[0].status()["header"]["cluster_id"] for cluster in (slow, quick)}) == 1
        slow.fragment(4)
        quick.fragment(4)
        histories = [History(cluster.members) for cluster in (slow, quick, wounded)]
        hosts = inventory(slow=slow, quick=quick, wounded=wounded)
        for name in ("slow1", "quick1"):
            del hosts["all"]["hosts"][name]["remedy_cluster"]
        with SlowDefrag(slow.clients[0]):
            run = Ansible(hosts).playbook(
                "remedy.etcd.defrag", EAGER | {"remedy_allow_downtime": True}, background=True
            )
            run.wait_until("[slow1] defragmenting")
            run.wait_until("[quick1] etcd-1 is now")
        assert run.wait().rc == 2, run.output
        assert [len(history.defrags()) for history in histories] == [1, 1, 0]

    (summary,) = summaries(run)
    slow_part, quick_part, wounded_part = summary.split("== ")[1:]
    assert all("Reclaimed" in part and "FAILED" not in part for part in (slow_part, quick_part))
    assert "FAILED" in wounded_part
    assert "unreachable" in wounded_part


@pytest.mark.xdist_group("fleet")
def test_limit_does_not_weaken_the_gate(wounded):
    history, (dead,) = History(wounded.members), [member for member in wounded.members if not member.running]
    host = f"wounded{wounded.members.index(wounded.leader()) + 1}"
    run = Ansible(inventory(wounded=wounded)).playbook("remedy.etcd.defrag", EAGER, args=["--limit", host])
    assert run.rc == 2, run.output
    assert f"{dead.name} is unreachable" in run.of("defrag")[-1].msg
    assert history.defrags() == []


@pytest.mark.xdist_group("fleet")
def test_hosts_that_differ_in_become_keep_step(tmp_path):
    """This sudo only leaves a mark."""
    sudo = tmp_path / "sudo"
    sudo.write_text(f'#!/bin/sh\ntouch {tmp_path}/$MARK\nwhile [ "$1" != /bin/sh ]; do shift; done\nexec "$@"\n')
    sudo.chmod(0o755)
    with clones() as (first, second):
        hosts = inventory(plain=first, raised=second)
        for name, variables in hosts["all"]["hosts"].items():
            variables |= {"ansible_become_exe": f"MARK={name} {sudo}"}
        hosts["all"]["hosts"]["raised1"]["remedy_become"] = True
        ansible = Ansible(hosts, env={"ANSIBLE_BECOME_ALLOW_SAME_USER": True})

        (summary,) = summaries(ansible.playbook("remedy.etcd.status").succeeded())
        assert summary.count("Healthy.") == 2
        assert [path.name for path in tmp_path.glob("*1")] == ["raised1"]

        ansible.playbook("remedy.etcd.status", args=["--become", "--limit", "plain1"]).succeeded()
        assert (tmp_path / "plain1").exists()


@pytest.mark.xdist_group("fleet")
def test_a_plays_own_condition_can_leave_hosts_out_of_a_role():
    with clones() as (first, second):
        roles = [{"role": "remedy.etcd.status", "when": f"remedy_cluster == '{name}'"} for name in ("late", "early")]
        play = {"hosts": "all", "gather_facts": False, "roles": roles}
        run = Ansible(inventory(early=first, late=second)).playbook([play]).succeeded()
    assert [re.findall(r"== (\w+)", summary) for summary in summaries(run)] == [["late"], ["early"]]
