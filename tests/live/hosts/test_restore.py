"""The restore playbook on systemd hosts."""

import json
import zipfile

import pyrage
import pytest

from tests.lab.client import EtcdError, fill
from tests.lab.hosts.disasters import (
    POINTS,
    crash,
    forget_restores,
    leftovers,
    lose_quorum,
    old_data,
    restore,
    restore_held_at,
    summary,
)
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.lab import HostLab
from tests.lab.hosts.machine import eventually, on_each
from tests.lab.hosts.storage import member_ids, serving_from, state_of, task_on
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for

ROLLBACK = {"allow_rollback": True}


@pytest.fixture
def lab(systemd_lab):
    yield systemd_lab
    on_each(systemd_lab.hosts, lambda host: host.boot())
    forget_restores(systemd_lab)


def cluster_id(lab):
    return lab.etcd.status()["header"]["cluster_id"]


def assert_whole(lab):
    """Without waiting: the playbook has ended, so the cluster must work."""
    views = member_ids(lab)
    assert views == [views[0]] * 3
    assert [name for name, _id, _learner in views[0]] == ["node1", "node2", "node3"]
    assert all(client.put("/after", "yes") for client in lab.clients)
    assert [leftovers(host) for host in lab.hosts] == [[], [], []]


def back_up(lab, folder, **options):
    result = task_on(lab["node1"], "backup", {"dest": str(folder), **options})
    assert not result.failed, result.output
    return result["path"]


def save_snapshot(lab, path):
    lab["node1"].run("set -a; . /etc/etcd.env; etcdctl snapshot save /root/by-hand.db")
    path.write_bytes(lab["node1"].read("/root/by-hand.db", text=False))
    lab["node1"].run("rm /root/by-hand.db")
    return path


def assert_refused(lab, source, variables, *phrases):
    before = on_each(lab.hosts, state_of)
    run = restore(lab, source, variables)
    assert (run.rc, run.changed) == (2, False), run.output
    assert all(phrase in summary(run) for phrase in (*phrases, "Nothing was changed")), run.output
    assert on_each(lab.hosts, state_of) == before


def kill_at(lab, host, point, source, variables=None, power_cut=False):
    """The controller and the host's job die together."""
    with restore_held_at(host, point) as job:
        run = restore(lab, source, variables, background=True)
        pid = run.wait_until(job, f"the job to reach {point}", interval=0.3)
        run.kill()
        if power_cut:
            host.cut_power()
        else:
            host.signal("KILL", pid)


def test_a_lone_survivor_brings_back_what_it_held_although_the_first_run_is_killed(lab):
    survivor, old_id = lab.leader(), cluster_id(lab)
    with lab.write_load(interval=0.02) as load:
        wait_for(lambda: len(load.acknowledged) > 50, "writes")
        lose_quorum(lab, survivor)
    before = on_each(lab.hosts, state_of)
    assert f"The data is on {survivor.name}" in summary(lab.ansible.playbook("remedy.etcd.status"))

    checked = restore(lab, "survivors", {"allow_data_loss": False}, check=True).succeeded()
    assert checked.changed
    assert "remedy.etcd.restore -e remedy_restore_from=survivors -e remedy_allow_data_loss=true" in summary(checked)
    for phrase in ("Would restore 3 members", f"the survivor {survivor.name}", "may have lagged", "it has no data"):
        assert phrase in summary(checked), checked.output
    assert on_each(lab.hosts, state_of) == before

    kill_at(lab, survivor, "install", "survivors")
    finished = restore(lab, "survivors").succeeded()

    assert "Finished the interrupted restore of 3 members" in summary(finished)
    assert_whole(lab)
    assert load.verify() > 50
    assert cluster_id(lab) != old_id
    assert len(old_data(survivor)) == 1
    assert_refused(lab, "survivors", {}, "has quorum", "rejoin", "remedy_allow_rollback")


def test_the_newest_encrypted_backup_comes_back_on_wiped_hosts(lab, tmp_path):
    key, wrong = pyrage.x25519.Identity.generate(), pyrage.x25519.Identity.generate()
    (tmp_path / "key").write_text(f"{key}\n")
    (tmp_path / "wrong").write_text(f"{wrong}\n")
    lab.etcd.put("/backed-up", "yes")
    back_up(lab, tmp_path / "backups", recipients=[str(key.to_public())])
    served = lab.etcd.put("/later", "yes")
    lose_quorum(lab)

    assert_refused(lab, tmp_path / "backups", {"restore_identity": str(tmp_path / "wrong")}, "does not open")
    with restore_held_at(lab["node2"], "set_aside") as job:
        variables = {"restore_identity": str(tmp_path / "key")}
        run = restore(lab, tmp_path / "backups", variables, background=True, verbosity=3)
        run.wait_until(job, "the switch", interval=0.3)
        lab["node2"].cut_ssh()
    run.succeeded()

    assert "connection to the host was lost" in run.output
    assert "Restored 3 members" in summary(run)
    assert str(key) not in run.output
    assert_whole(lab)
    assert (lab.etcd.get("/backed-up"), lab.etcd.get("/later")) == (b"yes", None)
    with pytest.raises(EtcdError, match="compacted"):
        lab.etcd.call("kv/range", key="YQ==", revision=served)
    lab.etcd.delete("/backed-up")


@pytest.mark.long
def test_refusals_change_nothing_and_name_the_way_out(lab, tmp_path):
    snapshot = save_snapshot(lab, tmp_path / "whole.db")
    (tmp_path / "cut.db").write_bytes(snapshot.read_bytes()[:-5000])
    with Cluster(1) as other:
        other.members[0].etcdctl.run("snapshot", "save", tmp_path / "other.db")
    backup = back_up(lab, tmp_path / "backups")
    manifest = json.loads((path := tmp_path / "backups" / backup / "manifest.json").read_text())
    path.write_text(json.dumps(manifest | {"cluster": manifest["cluster"] | {"authority": "0" * 64}}))

    assert_refused(lab, snapshot, {}, "has quorum", "remedy_allow_rollback")
    assert_refused(lab, snapshot, {**ROLLBACK, "allow_data_loss": False}, "remedy_allow_data_loss=true")
    assert_refused(lab, tmp_path / "cut.db", ROLLBACK, "cut short", "another backup")
    assert_refused(lab, tmp_path / "other.db", ROLLBACK, "another cluster", "remedy_allow_other_cluster")
    assert_refused(lab, backup, ROLLBACK, "another cluster", "its CA")
    full = lab["node2"]
    full.run("fallocate -l $(($(df -B1 --output=avail /var | tail -1) - 100000000)) /var/filler")
    try:
        assert_refused(lab, snapshot, ROLLBACK, f"{DATA_DIR} on node2 has", "Free some space")
    finally:
        full.run("rm /var/filler")


@pytest.mark.long
def test_a_running_cluster_is_rolled_back_twice_and_its_revision_only_rises(lab, tmp_path):
    lab.etcd.put("/state", "saved")
    with zipfile.ZipFile(tmp_path / "as k3s packs it.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.write(save_snapshot(lab, tmp_path / "snapshot.db"), "on-demand-node1")
    for source, forks in ((tmp_path / "snapshot.db", 5), (packed.filename, 1)):
        served = lab.etcd.put("/state", "later")
        restore(lab, source, ROLLBACK, args=[f"--forks={forks}"]).succeeded()
        assert (lab.etcd.get("/state"), lab.etcd.revision() > served) == (b"saved", True)
        assert_whole(lab)
    assert [len(old_data(host)) for host in lab.hosts] == [2, 2, 2]


@pytest.mark.long
def test_after_a_power_cut_on_the_survivor_at_each_step_the_next_run_goes_on(lab):
    survivor = lab.leader()
    lab.etcd.put("/kept", "through every step")
    lose_quorum(lab, survivor)

    for point in POINTS:
        kill_at(lab, survivor, point, "survivors", power_cut=True)
    last = restore(lab, "survivors")

    # The other hosts may have written their last step too.
    assert last.rc == 0 or "has quorum" in summary(last), last.output
    lab.wait_healthy()
    assert_whole(lab)
    assert [client.get("/kept") for client in lab.clients] == [b"through every step"] * 3
    assert len(old_data(survivor)) == 1


@pytest.mark.long
def test_a_failure_before_the_switch_puts_the_members_back(lab):
    old_id, broken = cluster_id(lab), lab["node3"]
    script = '#!/bin/sh\ncase "$*" in *--data-dir=*) echo "Error: no luck" >&2; exit 1;; esac\nexec "$0.real" "$@"\n'
    broken.run("mv /usr/local/bin/etcdutl /usr/local/bin/etcdutl.real")
    broken.write("/usr/local/bin/etcdutl", script, mode=0o755)
    try:
        run = restore(lab, "survivors", ROLLBACK)
    finally:
        broken.run("mv /usr/local/bin/etcdutl.real /usr/local/bin/etcdutl")

    assert run.rc == 2
    assert all(phrase in summary(run) for phrase in ("node3:", "no luck", "No member's data was changed")), run.output
    lab.wait_healthy()
    assert cluster_id(lab) == old_id
    assert [leftovers(host) + old_data(host) for host in lab.hosts] == [[], [], []]


@pytest.mark.long
def test_a_host_that_was_left_out_cannot_join_and_comes_back_by_rejoin(lab):
    survivor, wiped, away = lab.hosts
    lab.make_leader(survivor)
    away.partition()
    lab.etcd.put("/kept", "without the third")
    on_each([survivor, wiped], crash)
    wiped.run(f"rm -r {DATA_DIR}")

    run = restore(lab, "survivors", args=["--timeout=5"]).succeeded()

    for phrase in ("Restored 2 members", "Left out: node3", "may still be running", "remedy_replace_member=node3"):
        assert phrase in summary(run), run.output
    away.heal_network()
    eventually("the old member to be refused", lambda: "cluster ID mismatch" in away.etcd_log())
    assert [member["name"] for member in lab.etcd.members() if member["name"] == away.name] == []

    lab.ansible.playbook("remedy.etcd.rejoin", {"remedy_replace_member": away.name}).succeeded()
    assert_whole(lab)
    assert lab.client(away).get("/kept") == b"without the third"


@pytest.mark.long
def test_members_on_a_ramdisk_and_on_a_volume_are_restored():
    with HostLab("systemd") as lab:
        in_memory, on_volume, _plain = lab.hosts
        volume = {"backing": "volume", "device": on_volume.add_disk("8G"), "format": "ext4", "allow_slow_device": True}
        for host, options in ((in_memory, {"backing": "ramdisk"}), (on_volume, volume)):
            moved = task_on(host, "data_dir", {**options, "allow_data_loss": True})
            assert not moved.failed, moved.output
        lab.make_leader(in_memory)
        fill(lab.etcd, "/kept/", 2)
        lose_quorum(lab, in_memory)

        # The only copy is in memory, and then the new data is.
        kill_at(lab, in_memory, "extracted", "survivors", power_cut=True)
        kill_at(lab, in_memory, "start", "survivors", power_cut=True)
        restore(lab, "survivors").succeeded()

        assert_whole(lab)
        assert [serving_from(in_memory)[0], serving_from(on_volume)[1]] == ["tmpfs", volume["device"]]
        assert old_data(in_memory)
        on_each([in_memory, on_volume], lambda host: host.reboot())
        lab.wait_healthy()
        assert [len(client.items("/kept/")) for client in lab.clients] == [4, 4, 4]
