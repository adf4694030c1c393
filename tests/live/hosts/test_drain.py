"""The drained defrag: each member is stopped, defragmented offline and started, whatever interrupts that."""

import json
import re
from itertools import groupby

import pytest

from tests.lab.ansible import step
from tests.lab.client import encode, fill
from tests.lab.hosts.interruptions import job_held_at
from tests.lab.hosts.lab import HostLab
from tests.lab.hosts.machine import eventually
from tests.lab.server_log import History
from tests.live.hosts.sites import summary
from tests.live.scenarios import EAGER, IMPATIENT, actions, assert_refused, assert_says

VARIABLES = {"remedy_defrag_strategy": "drain", **{f"remedy_{name}": value for name, value in EAGER.items()}}
DATABASE = "/var/lib/etcd/member/snap/db"
ETCDUTL = "/usr/local/bin/etcdutl"
STEPS = ("prepare", "stop", "apply", "start", "clean_up")


def start_drain(lab, host, **options):
    task = step("defrag", {**EAGER, "strategy": "drain", **options}, name="drain")
    return lab.ansible.tasks([task], hosts=host.name, background=True)


def drain(lab, host, **options):
    return start_drain(lab, host, **options).wait()["drain"]


def size(lab, host):
    return int(lab.client(host).status()["dbSize"])


def owner_and_mode(host):
    return host.run(["stat", "-c", "%U:%G %a", DATABASE]).stdout


def journal(host):
    return json.loads(host.run("cat /var/lib/remedy-etcd/journal-*.json").stdout)


class Target:
    """A follower with work to do, and what must still be true of it afterwards."""

    def __init__(self, lab):
        self.lab, self.host = lab, lab.followers()[-1]
        lab.fragment(4)
        self._size, self._identity = size(lab, self.host), owner_and_mode(self.host)
        self._others = {host: host.etcd_pid() for host in lab.hosts if host is not self.host}

    def assert_whole(self, defragmented=True):
        self.lab.client(self.host).revision()
        assert (size(self.lab, self.host) < self._size - 3e6) == defragmented
        assert owner_and_mode(self.host) == self._identity
        assert {host: host.etcd_pid() for host in self._others} == self._others
        assert self.host.run(f"ls {DATABASE}*").stdout.split() == [DATABASE]


@pytest.fixture
def target(systemd_lab):
    systemd_lab.etcd.delete("/remedy.etcd/")
    with systemd_lab.write_load(interval=0.5) as load:
        yield Target(systemd_lab)
    systemd_lab.heal()
    load.verify()


def test_check_apply_repeat(systemd_lab):
    lab, hosts = systemd_lab, systemd_lab.hosts
    fill(lab.etcd, "/kept/", 0.2, value_size=20_000)
    lab.fragment(4)
    hosts[1].run(["chmod", "640", DATABASE])
    kept, leader, history = lab.etcd.items("/kept/"), lab.leader(), History(hosts)
    pids, identities = [host.etcd_pid() for host in hosts], [owner_and_mode(host) for host in hosts]
    sizes, revision = [size(lab, host) for host in hosts], lab.etcd.revision()

    assert lab.ansible.playbook("remedy.etcd.defrag", VARIABLES, check=True, diff=True).succeeded().changed
    assert ([host.etcd_pid() for host in hosts], lab.etcd.revision()) == (pids, revision)

    with lab.write_load() as load:
        run = lab.ansible.playbook("remedy.etcd.defrag", VARIABLES).succeeded()
    marks = ("received signal; shutting down", "ready to serve client requests")
    events = sorted((moment, name) for name, moment, message in history.entries() if message in marks)
    turns = [name for name, _events in groupby(name for _moment, name in events)]
    assert sorted(turns) == [host.name for host in hosts], "each is back before the next one stops"
    assert turns[-1] == leader.name
    assert (history.defrags(), history.transfers(), len(history.leaders())) == ([], [leader.name], 1)
    assert all(size(lab, host) < before - 3e6 for host, before in zip(hosts, sizes, strict=True))
    assert [owner_and_mode(host) for host in hosts] == identities
    assert all(client.items("/kept/") == kept for client in lab.clients)
    assert all(host.name in summary(run) for host in hosts)
    load.verify()

    pids, revision = [host.etcd_pid() for host in hosts], lab.etcd.revision()
    floor = {"remedy_min_db_size": max(size(lab, host) for host in hosts) + 1_000_000}
    assert not lab.ansible.playbook("remedy.etcd.defrag", VARIABLES | floor).succeeded().changed
    assert ([host.etcd_pid() for host in hosts], lab.etcd.revision()) == (pids, revision)


@pytest.mark.long
def test_the_summary_tells_of_a_host_that_drops_out(systemd_lab):
    lab, (first, second, third) = systemd_lab, systemd_lab.hosts
    lab.fragment(4)
    lab.make_leader(third)
    pids = [host.etcd_pid() for host in (second, third)]
    try:
        with job_held_at(first, "clean_up") as job:
            run = lab.ansible.playbook("remedy.etcd.defrag", VARIABLES, background=True)
            run.wait_until(job, "the first member's job", interval=0.2)
            second.cut_ssh()
            second.run("systemctl stop ssh")
        assert run.wait().rc != 0, run.output
    finally:
        second.run("systemctl start ssh")
    assert f"FAILED: The host {second.name} dropped out" in summary(run)
    assert re.search(rf"{first.name} +defragmented", summary(run))
    assert [host.etcd_pid() for host in (second, third)] == pids


@pytest.mark.long_cases("prepare", "apply", "start", "clean_up")
@pytest.mark.parametrize("at", STEPS)
def test_with_the_controller_killed_the_job_finishes_by_itself(target, at):
    with job_held_at(target.host, at) as job:
        run = start_drain(target.lab, target.host)
        run.wait_until(job, f"the step {at}", interval=0.2)
        run.kill()
    eventually("the job to end", lambda: journal(target.host)["step"] == "done")
    target.assert_whole()


@pytest.mark.long_cases("prepare", "stop", "start", "clean_up")
@pytest.mark.parametrize("at", STEPS)
def test_with_ssh_cut_the_run_reconnects_and_reports_the_truth(target, at):
    with job_held_at(target.host, at) as job:
        run = start_drain(target.lab, target.host)
        run.wait_until(job, f"the step {at}", interval=0.2)
        target.host.cut_ssh()
        run.wait_until("lost touch")
    result = run.wait()["drain"]
    assert (result.failed, actions(result)[target.host.name]) == (False, "defragmented"), result.output
    target.assert_whole()


@pytest.mark.long
def test_a_power_cut_before_the_defrag_is_not_taken_for_its_success(target):
    """The boot starts the member by itself, so it answers when the run reconnects."""
    with job_held_at(target.host, "apply") as job:
        run = start_drain(target.lab, target.host)
        run.wait_until(job, "the member to stop", interval=0.2)
        target.host.cut_power()
        target.host.boot()
    result = run.wait()["drain"]
    assert (result.failed, actions(result)[target.host.name]) == (True, "failed"), result.output
    assert_says(result, "killed at the step 'apply'", "is running")
    target.assert_whole(defragmented=False)


@pytest.mark.long_cases("prepare", "stop", "apply", "clean_up")
@pytest.mark.parametrize("at", STEPS)
def test_with_the_job_killed_too_the_next_run_brings_the_member_back(target, at):
    with job_held_at(target.host, at) as job:
        run = start_drain(target.lab, target.host)
        pid = run.wait_until(job, f"the step {at}", interval=0.2)
        run.kill()
        target.host.signal("KILL", pid)
    assert (target.host.etcd_pid() is None) == (at in ("apply", "start"))
    result = drain(target.lab, target.host)
    assert (result.failed, result.changed) == (False, True), result.output
    assert "interrupted" in result.warnings
    target.assert_whole()


@pytest.mark.long
def test_the_playbooks_default_strategy_also_recovers_a_killed_drain(target):
    with job_held_at(target.host, "apply") as job:
        run = start_drain(target.lab, target.host)
        pid = run.wait_until(job, "the member to stop", interval=0.2)
        run.kill()
        target.host.signal("KILL", pid)
    assert target.lab.ansible.playbook("remedy.etcd.defrag").succeeded().changed
    target.assert_whole(defragmented=False)


@pytest.mark.long_cases("prepare")
@pytest.mark.parametrize("at", ["prepare", "stop"])
def test_a_member_is_not_stopped_if_another_fails_after_the_gate(target, at):
    other, pid = target.lab.followers()[0], target.host.etcd_pid()
    with job_held_at(target.host, at) as job:
        run = start_drain(target.lab, target.host, timeout=3)
        run.wait_until(job, "the job to begin", interval=0.2)
        other.freeze_etcd()
    result = run.wait()["drain"]
    assert result.failed, result.output
    assert_says(result, other.name, "was not stopped", "has kept running")
    assert target.host.etcd_pid() == pid


def test_a_member_is_not_stopped_if_the_lock_expires_while_the_journal_is_written(target):
    etcd, pid = target.lab.etcd, target.host.etcd_pid()
    with job_held_at(target.host, "stop") as job:
        run = start_drain(target.lab, target.host)
        run.wait_until(job, "the journal's entry for the stop", interval=0.2)
        (lock,) = etcd.call("kv/range", key=encode("/remedy.etcd/lock"))["kvs"]
        etcd.call("lease/revoke", ID=lock["lease"])
    result = run.wait()["drain"]
    assert result.failed, result.output
    assert_says(result, "lock expired or was taken over", "has kept running")
    assert (target.host.etcd_pid(), journal(target.host)["step"]) == (pid, "done")


@pytest.fixture
def etcdutl_set_aside(target):
    target.host.run(f"mv {ETCDUTL} /opt/etcdutl && mv /usr/local/bin/etcdctl /opt/etcdctl")
    yield
    target.host.run("mv /opt/etcdutl /opt/etcdctl /usr/local/bin/")


@pytest.mark.long
@pytest.mark.usefixtures("etcdutl_set_aside")
def test_a_tool_that_dies_half_way_leaves_the_member_as_it_was(target):
    script = f'#!/bin/sh\n[ "$2" = --help ] && exec /opt/etcdutl "$@"\necho half > {DATABASE}.tmp.1\nkill -KILL $$\n'
    target.host.write(ETCDUTL, script, mode=0o755)
    result = drain(target.lab, target.host)
    assert (result.failed, result.changed) == (True, True), result.output
    assert_says(result, target.host.name, "killed", "put back")
    target.assert_whole(defragmented=False)


@pytest.mark.usefixtures("etcdutl_set_aside")
def test_refused_without_an_offline_tool(target):
    pid = target.host.etcd_pid()
    assert_refused(drain(target.lab, target.host), target.host.name, "etcdutl")
    assert target.host.etcd_pid() == pid


def test_refused_with_fewer_than_three_healthy_voters():
    with HostLab("systemd") as lab:
        host, absent = lab.followers()
        lab.fragment(4)
        pid, absent_id = host.etcd_pid(), lab.client(absent).status()["header"]["member_id"]
        absent.stop_etcd()
        assert_refused(drain(lab, host, **IMPATIENT), absent.name)
        eventually("the member's removal", lambda: lab.client(host).call("cluster/member/remove", ID=absent_id))
        assert_refused(drain(lab, host, allow_downtime=True), "three healthy voters")
        assert host.etcd_pid() == pid


def test_refused_where_an_apiserver_knows_only_its_own_member(kubeadm_lab):
    kubeadm_lab.fragment(4)
    pids = [host.etcd_pid() for host in kubeadm_lab.hosts]
    run = kubeadm_lab.ansible.playbook("remedy.etcd.defrag", VARIABLES)
    assert (run.rc, run.changed) == (2, False), run.output
    assert_refused(run.of("defrag")[0], "--etcd-servers=https://127.0.0.1:2379", "online")
    assert [host.etcd_pid() for host in kubeadm_lab.hosts] == pids


@pytest.mark.long
def test_a_static_pod_is_drained_after_a_killed_attempt(kubeadm_lab):
    lab, manifest = kubeadm_lab, "/etc/kubernetes/manifests/kube-apiserver.yaml"
    lab.make_leader(lab.hosts[0])
    target = Target(lab)
    host, original = target.host, target.host.read(manifest)
    everyone = ",".join(member.endpoint for member in lab.hosts)
    host.write(manifest, original.replace("servers=https://127.0.0.1:2379", f"servers={everyone}"), mode=0o600)
    try:
        host.signal("KILL", *host.pids("kube-apiserver"))
        eventually("the new apiserver", lambda: everyone in host.run("pgrep -ax kube-apiserver").stdout)
        with lab.write_load(interval=0.5) as load:
            with job_held_at(host, "apply") as job:
                run = start_drain(lab, host)
                pid = run.wait_until(job, "the member to stop", interval=0.2)
                run.kill()
                host.signal("KILL", pid)
            assert host.etcd_pid() is None
            result = drain(lab, host)
        assert (result.failed, actions(result)[host.name]) == (False, "defragmented"), result.output
        target.assert_whole()
        load.verify()
        left = host.run("ls --ignore='component-*' /var/lib/remedy-etcd").stdout.split()
        assert left == ["journal-var%2Flib%2Fetcd.json"]
    finally:
        host.write(manifest, original, mode=0o600)
        host.signal("KILL", *host.pids("kube-apiserver"))
        host.start_etcd()
        eventually("the old apiserver", lambda: everyone not in host.run("pgrep -ax kube-apiserver").stdout)
