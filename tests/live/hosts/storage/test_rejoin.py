"""The rejoin playbook on systemd hosts."""

import pytest

from tests.lab.hosts.disasters import commands_in
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.interruptions import job_held_at
from tests.lab.hosts.machine import eventually
from tests.lab.hosts.storage import MoveJob, member_ids, our_files, serving_from, state_of, wait_blocked

pytestmark = pytest.mark.xdist_group("storage")


def rejoin(lab, name="node1", wait="10m", **options):
    variables = {"remedy_replace_member": name, "remedy_wait_timeout": wait}
    return lab.ansible.playbook("remedy.etcd.rejoin", variables, **options)


def kill_rejoin_at(lab, step):
    with job_held_at(lab["node1"], step) as job:
        run = rejoin(lab, background=True)
        pid = run.wait_until(job)
        run.kill()
        lab["node1"].signal("KILL", pid)


def check_replaced(lab, before):
    first, *others = member_ids(lab)
    assert others == [first, first]
    assert (first[0][0], first[0][2], first[1:]) == ("node1", None, before[1:])
    assert first[0][1] != before[0][1]


@pytest.mark.long
def test_a_killed_ramdisk_host_stays_stopped_until_it_is_rejoined(lab):
    host, members = lab["node1"], member_ids(lab)[0]
    assert MoveJob(host).move("ramdisk")["applied"]
    # The save of this clean reboot is stale from then on, and must not be used after the crash.
    host.reboot()
    lab.wait_healthy()
    with lab.write_load() as load:
        host.cut_power()
        host.boot()
        assert "ramdisk was not saved" in wait_blocked(host)

        before = state_of(host)
        unnamed = rejoin(lab, "")
        assert (unnamed.rc, "does not answer: node1" in unnamed.output) == (2, True), unnamed.output
        assert "Would rejoin node1: stop, remove, add" in rejoin(lab, check=True).succeeded().output
        assert state_of(host) == before

        assert "Rejoined node1" in rejoin(lab).succeeded().output
        before = state_of(host)
        assert not rejoin(lab).succeeded().changed
        assert state_of(host) == before
        host.reboot()
        lab.wait_healthy()
    check_replaced(lab, members)
    assert serving_from(host) == ("tmpfs", "tmpfs")
    load.verify()


@pytest.mark.long
def test_a_killed_rejoin_is_run_again(lab):
    host, members = lab["node1"], member_ids(lab)[0]
    # Like kubeadm's first node, it knows of no other member.
    host.run(r"sed -i 's/^\(ETCD_INITIAL_CLUSTER=[^,]*\),.*/\1/' /etc/etcd.env")
    host.stop_etcd()
    host.run(f"rm -r {DATA_DIR}")
    with lab.write_load() as load:
        # The removal and the new start are too close together to kill it between them, so the test does the removal.
        kill_rejoin_at(lab, "held")
        eventually("the removal", lambda: lab.client(lab["node3"]).call("cluster/member/remove", ID=members[0][1]))
        host.reboot()
        wait_blocked(host)
        move = lab.ansible.playbook("remedy.etcd.storage", {"remedy_backing": "original"})
        assert (move.rc, move.output.count("\n== "), "allow_downtime" in move.output) == (2, 1, False), move.output
        assert "remedy.etcd.rejoin -e remedy_replace_member=node1" in move.output

        kill_rejoin_at(lab, "start")
        host.start_etcd()
        eventually("the learner", lambda: lab.client(host).status().get("leader"))
        assert "Rejoined node1: promote, compare" in rejoin(lab).succeeded().output
    check_replaced(lab, members)
    assert our_files(host) == []
    load.verify()


@pytest.mark.long
def test_a_member_that_founded_its_own_cluster_is_replaced_but_not_without_quorum(lab):
    host, members = lab["node1"], member_ids(lab)[0]
    for stopped in (host, lab["node2"]):
        stopped.stop_etcd()
    before = state_of(host)
    refused = rejoin(lab, wait="1s")
    assert (refused.changed, "restore" in refused.output, state_of(host)) == (False, True, before), refused.output
    lab["node2"].start_etcd()

    # With another token it has another id, so the others' messages do not bring it down.
    host.run(rf"sed -i 's/^\(ETCD_INITIAL_CLUSTER=[^,]*\),.*/\1/; s/k8s_etcd/lone/' /etc/etcd.env; rm -r {DATA_DIR}/*")
    host.start_etcd()
    eventually("a write to the lone member", lambda: lab.client(host).put("/stray", b"") or True)
    before = state_of(host)
    refused = rejoin(lab)
    assert (refused.rc, "that the cluster lacks" in refused.output, state_of(host)) == (2, True, before), refused.output
    run = lab.ansible.as_typed(commands_in(refused["Summary"]["msg"])[-1]).succeeded()
    check_replaced(lab, members)
    assert not lab.client(host).items("/stray")
    assert host.exists(f"{run.of('rejoin')[0]['old_data']}/member/snap/db")
