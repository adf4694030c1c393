"""Changing etcd's heartbeat and election timeout on running members."""

import contextlib
import re

import pytest

from tests.lab.ansible import step
from tests.lab.client import encode
from tests.lab.hosts.interruptions import job_held_at
from tests.lab.hosts.lab import HostLab
from tests.lab.hosts.machine import eventually
from tests.lab.server_log import History
from tests.live.hosts.sites import summary

UNIT = "/etc/systemd/system/etcd.service"


@pytest.fixture
def lab():
    """Its members keep the timing in an environment file, in the unit's flags, and nowhere."""
    with HostLab("systemd") as lab:
        _node1, node2, node3 = lab.hosts
        for host in (node2, node3):
            host.run("sed -i '/HEARTBEAT/d' /etc/etcd.env")
        node2.run(f"sed -i 's/^ExecStart=.*/& --heartbeat-interval 250/' {UNIT}")
        for host in (node2, node3):
            host.run("systemctl daemon-reload && systemctl restart etcd")
        lab.wait_healthy()
        # etcd records its first round trip some seconds after it starts.
        eventually("a round trip", lambda: any("peer_round_trip_time" in name for name in lab.etcd.metrics()))
        yield lab


def test_the_playbook_rolls_a_new_timing_through_the_members(lab):
    pids = [host.etcd_pid() for host in lab.hosts]
    wanted = {"heartbeat_interval": "400ms", "election_timeout": "4s"}
    tasks = [
        step("timing", name="look"),
        step("timing", wanted, name="check", check_mode=True),
        step("timing", {"heartbeat_interval": "2s"}, name="refuse"),
    ]
    run = lab.ansible.tasks(tasks, hosts="node3")
    assert run["look"]["before"] == {"heartbeat_interval": 0.1, "election_timeout": 5}
    assert run["look"]["round_trip"] > 0
    assert run["look"]["suggested"]["election_timeout"] >= 1
    assert [run[name].changed for name in ("look", "check", "refuse")] == [False, True, False]
    assert "shortens the election timeout from 5000 ms" in run["check"].warnings
    assert "at least 5 x" in run["refuse"].msg
    assert [host.etcd_pid() for host in lab.hosts] == pids

    leader, transfers = lab.leader(), len(History(lab.hosts).transfers())
    variables = {f"remedy_{name}": value for name, value in wanted.items()} | {"remedy_settle": "1s"}
    with lab.write_load() as load:
        run = lab.ansible.playbook("remedy.etcd.timing", variables).succeeded()
    load.verify()
    restarted = [result.host for result in run.of("timing") if "downtime_seconds" in result]
    assert (len(restarted), restarted[-1]) == (3, leader.name)
    assert len(History(lab.hosts).transfers()) - transfers <= 1
    assert "100/5000 ms" in run.output
    watches = re.findall(r"\[(\w+)\] stopping .* watching it for (\d+)", run.output)
    assert watches == list(zip(restarted, ("10", "1", "1"), strict=True))
    for host in lab.hosts:
        assert '"heartbeat-interval":"400ms","election-timeout":"4s"' in host.etcd_log()
    assert "--heartbeat-interval 400\n" in lab["node2"].read(UNIT)

    repeat = lab.ansible.tasks([step("timing", wanted, name="repeat")])
    assert not any(result.changed or result.failed for result in repeat.results)


def test_a_run_that_sleeps_until_its_lock_is_gone_restarts_nothing(systemd_lab):
    lab, variables = systemd_lab, {"remedy_election_timeout": "6s", "remedy_snapshot": False, "remedy_settle": 0}
    before = [(host.etcd_pid(), host.read("/etc/etcd.env")) for host in lab.hosts]
    with contextlib.ExitStack() as holding:
        # On a busy machine the job can reach its host before the pause does. It then waits there.
        jobs = [holding.enter_context(job_held_at(host, "prepare")) for host in lab.hosts]
        run = lab.ansible.playbook("remedy.etcd.timing", variables, background=True)
        run.wait_until("] stopping node", interval=0.005)
        wake = run.pause()
        (lock,) = lab.etcd.call("kv/range", key=encode("/remedy.etcd/lock"))["kvs"]
        lab.etcd.call("lease/revoke", ID=lock["lease"])
        had_begun = any(job() for job in jobs)
    wake()

    assert (run.wait().rc, run.of("timing")[-1].changed) == (2, had_begun), run.output
    assert "lock expired or was taken over" in summary(run)
    assert not re.search(r"node\d +changed|put back", summary(run))
    assert [(host.etcd_pid(), host.read("/etc/etcd.env")) for host in lab.hosts] == before


def test_a_second_run_waits_and_plans_afresh(systemd_lab):
    lab, host = systemd_lab, systemd_lab.followers()[0]
    original, starts = host.read("/etc/etcd.env"), host.etcd_log().count("starting an etcd server")

    def start(name):
        tasks = [step("timing", {"election_timeout": "6s"}, name=name)]
        return lab.ansible.tasks(tasks, hosts=host.name, background=True)

    try:
        # Both plan from the old file while they wait for someone else's lock.
        lab.etcd.put("/remedy.etcd/lock", '{"holder": "a colleague"}')
        runs = [start("timing"), start("timing")]
        for run in runs:
            run.wait_until("held by a colleague")
        lab.etcd.delete("/remedy.etcd/")
        results = [run.wait()["timing"] for run in runs]

        assert sorted((one.failed, one.changed) for one in results) == [(False, False), (False, True)], [
            run.output for run in runs
        ]
        assert [one["after"]["election_timeout"] for one in results] == [6, 6]
        assert host.etcd_log().count("starting an etcd server") == starts + 1
    finally:
        host.write("/etc/etcd.env", original, mode=0o640)
        host.run("systemctl restart etcd")
