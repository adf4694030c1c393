"""What was true when a run made its plan need not be true at its step."""

import json

import pytest

from tests.lab.hosts.certificates import redated
from tests.lab.hosts.disasters import (
    crash,
    cut_off,
    diagnose,
    leftovers,
    lose_quorum,
    restore,
    restore_held_at,
    summary,
)
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.interruptions import job_held_at
from tests.lab.hosts.lab import HostLab
from tests.lab.hosts.machine import eventually, on_each
from tests.lab.hosts.storage import member_ids, state_of, task_on
from tests.lab.hosts.systemd_form import SSL

pytestmark = pytest.mark.long
ETCDCTL = "set -a; . /etc/etcd.env; etcdctl"
SLOW_RELOAD = """#!/bin/sh
[ "$1" = daemon-reload ] && [ ! -e /run/reloading ] && touch /run/reloading && sleep 12
exec /usr/bin/systemctl.real "$@"
"""


@pytest.fixture
def lab():
    with HostLab("systemd") as made:
        made.etcd.put("/state", "saved")
        yield made


def back_up(lab, folder, **options):
    result = task_on(lab["node1"], "backup", {"dest": str(folder), **options})
    assert not result.failed, result.output


@pytest.mark.parametrize("meanwhile", ["another restore", "the members come back"])
def test_a_paused_restore_does_not_replace_a_cluster_that_serves_again(lab, tmp_path, meanwhile):
    back_up(lab, tmp_path)
    on_each(lab.hosts, crash)
    paused = restore(lab, tmp_path, background=True)
    paused.wait_until("Choose and check the source")
    paused.wait_until(lambda: any("plan" in result for result in paused.results), interval=0.01)
    wake = paused.pause()
    if meanwhile == "another restore":
        restore(lab, "survivors").succeeded()
    else:
        on_each(lab.hosts, lambda host: host.start_etcd())
    lab.wait_healthy()
    lab.etcd.put("/state", "written meanwhile")
    pids = [host.etcd_pid() for host in lab.hosts]

    wake()

    assert paused.wait().rc == 2, paused.output
    assert ([host.etcd_pid() for host in lab.hosts], lab.etcd.get("/state")) == (pids, b"written meanwhile")
    assert [leftovers(host) for host in lab.hosts] == [[], [], []]


@pytest.mark.parametrize("allow_rollback", [False, True])
def test_a_host_that_is_cut_off_founds_no_second_cluster_under_limit(lab, allow_rollback):
    alone = lab["node3"]
    lab.client(alone).revision()
    with cut_off(alone):
        eventually("a write without it", lambda: lab.etcd.put("/later", "x"))
        before = state_of(alone)
        run = restore(lab, "survivors", {"allow_rollback": allow_rollback}, args=["--limit=node3"])

    assert (run.rc, "quorum on node1, node2, outside this play" in summary(run)) == (2, True), run.output
    assert state_of(alone) == before


def test_a_lone_survivor_is_restored_under_limit_and_the_printed_rejoins_work(lab):
    lose_quorum(lab, lab["node1"])
    run = restore(lab, "survivors", args=["--limit=node1"]).succeeded()
    assert "Restored 1 member" in summary(run)
    for name in ("node2", "node3"):
        lab.ansible.playbook("remedy.etcd.rejoin", {"remedy_replace_member": name}).succeeded()
    assert [len(view) for view in member_ids(lab)] == [3, 3, 3]
    assert lab.client(lab["node3"]).get("/state") == b"saved"


def test_a_rollback_after_an_unfinished_restore_rolls_back(lab, tmp_path):
    back_up(lab, tmp_path)
    lose_quorum(lab)
    with restore_held_at(lab["node1"], "start") as job:
        run = restore(lab, tmp_path, background=True)
        run.wait_until(job, "the start", interval=0.3)
        run.kill()
    lab.wait_healthy()
    lab.etcd.put("/state", "a mistake")
    mentioned = [finding["id"] for finding in diagnose(lab)[0]]

    restore(lab, tmp_path, {"allow_rollback": True}).succeeded()

    assert (lab.etcd.get("/state"), "bad_restore" in mentioned) == (b"saved", True)


def test_a_restore_that_brings_back_an_old_password_says_so(lab, tmp_path):
    node = lab["node1"]
    node.run(f"{ETCDCTL} user add root:old && etcdctl user grant-role root root && etcdctl auth enable")
    files = {"ca_cert": f"{SSL}/ca.pem", "client_cert": f"{SSL}/admin.pem", "client_key": f"{SSL}/admin-key.pem"}
    link = "for end in .pem -key.pem; do ln -s admin-$(hostname)$end admin$end; done"
    on_each(lab.hosts, lambda host: host.run(f"cd {SSL}; {link}"))
    back_up(lab, tmp_path, username="root", password="old", **files)
    node.run(f"{ETCDCTL} --user root:old user passwd root --interactive=false", input="new\n")
    login = {"username": "root", "password": "new", **files}

    failed = restore(lab, tmp_path, login | {"allow_rollback": True})

    assert (failed.rc, "Users and passwords are restored too" in summary(failed)) == (2, True), failed.output
    assert "Finished the interrupted" in summary(restore(lab, tmp_path, login | {"password": "old"}).succeeded())


def test_a_rejoin_does_not_stop_its_member_when_another_dies_during_a_slow_reload(lab):
    odd, dying = lab["node1"], lab["node2"]
    lab.make_leader(lab["node3"])
    lab.etcd.put("/altered", "1000 dollars")
    odd.stop_etcd()
    odd.run(f"sed -i 's/1000 dollars/9999 dollars/' {DATA_DIR}/member/snap/db")
    odd.start_etcd()
    lab.wait_healthy()
    odd.run("mv /usr/bin/systemctl /usr/bin/systemctl.real")
    odd.write("/usr/bin/systemctl", SLOW_RELOAD, mode=0o755)
    pid = odd.etcd_pid()

    run = lab.ansible.playbook("remedy.etcd.rejoin", {"remedy_replace_member": odd.name}, background=True)
    run.wait_until(lambda: odd.exists("/run/reloading"), "the reload", interval=0.3)
    crash(dying)
    run.wait_until(lambda: "was not stopped" in run.output or odd.etcd_pid() != pid, interval=0.3)

    assert (odd.etcd_pid(), leftovers(odd)) == (pid, []), run.output
    run.kill()


def test_the_recovery_of_a_killed_job_stops_no_member_that_it_cannot_ask(lab):
    host = lab["node1"]
    with job_held_at(host, "start") as job:
        variables = {"remedy_election_timeout": "6s", "remedy_snapshot": False, "remedy_settle": 0}
        run = lab.ansible.playbook("remedy.etcd.timing", variables, args=["--limit=node1"], background=True)
        pid = run.wait_until(job, "the start", interval=0.3)
        run.kill()
        host.signal("KILL", pid)
    host.start_etcd()
    lab.wait_healthy()
    pid, admin = host.etcd_pid(), f"{SSL}/admin-node1.pem"
    valid = host.read(admin, text=False)
    host.write(admin, redated(valid, (lab.pki / "ca.key").read_bytes(), days=-1), mode=0o600)

    refused = lab.ansible.playbook("remedy.etcd.timing", variables, args=["--limit=node1"])

    assert (refused.rc, host.etcd_pid()) == (2, pid), refused.output
    host.write(admin, valid, mode=0o600)
    lab.ansible.playbook("remedy.etcd.timing", variables, args=["--limit=node1"]).succeeded()
    assert json.loads(host.run("cat /var/lib/remedy-etcd/journal-*.json").stdout)["applied"]
    assert host.etcd_pid() == pid
