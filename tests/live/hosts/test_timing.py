"""Changing etcd's heartbeat and election timeout on running members."""

import pytest

from tests.lab.ansible import step
from tests.lab.hosts.lab import HostLab
from tests.lab.hosts.machine import eventually
from tests.lab.server_log import History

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
    variables = {f"remedy_{name}": value for name, value in wanted.items()}
    with lab.write_load() as load:
        run = lab.ansible.playbook("remedy.etcd.timing", variables).succeeded()
    load.verify()
    restarted = [result.host for result in run.of("timing") if "downtime_seconds" in result]
    assert (len(restarted), restarted[-1]) == (3, leader.name)
    assert len(History(lab.hosts).transfers()) - transfers <= 1
    assert "100/5000 ms" in run.output
    for host in lab.hosts:
        assert '"heartbeat-interval":"400ms","election-timeout":"4s"' in host.etcd_log()
    assert "--heartbeat-interval 400\n" in lab["node2"].read(UNIT)

    repeat = lab.ansible.tasks([step("timing", wanted, name="repeat")])
    assert not any(result.changed or result.failed for result in repeat.results)
