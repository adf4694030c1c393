"""Each disaster is ended by `diagnose` and the commands that it prints, and no write that a copy held is lost."""

import uuid

import pyrage
import pytest

from tests.lab.hosts.disasters import (
    commands_in,
    crash,
    cut_off,
    diagnose,
    follow_the_diagnosis,
    forget_restores,
    leftovers,
    lose_quorum,
    punch_hole_in_log,
    restart_empty,
    restore,
    restore_held_at,
    summary,
    wipe_while_running,
)
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.lab import HostLab
from tests.lab.hosts.machine import eventually, on_each
from tests.lab.hosts.storage import member_ids, state_of

long = pytest.mark.long
# A lab of its own takes seconds, and these leave nothing of the cluster as it was.
own_lab = pytest.mark.xdist_group("storage")


@pytest.fixture
def lab():
    with HostLab("systemd") as made:
        yield made


@pytest.fixture
def new_kubeadm_lab():
    with HostLab("kubeadm") as made:
        yield made


class Writes(dict):
    """Acknowledged writes."""

    def add(self, lab, count=30, host=None):
        client, prefix = lab.client(host or lab.hosts[0]), f"/kept/{uuid.uuid4().hex[:8]}/"
        for number in range(count):
            value = uuid.uuid4().hex
            client.put(f"{prefix}{number}", value)
            self[f"{prefix}{number}"] = value.encode()
        return self

    def assert_back(self, lab):
        lab.wait_healthy()
        views = member_ids(lab)
        assert views == [views[0]] * 3
        assert [(name, is_learner) for name, _id, is_learner in views[0]] == [(one.name, None) for one in lab.hosts]
        assert [client.items("/kept/") for client in lab.clients] == [self] * 3
        assert [leftovers(host) for host in lab.hosts] == [[], [], []]


def written(lab):
    writes = Writes().add(lab)
    on_each(lab.hosts, lambda host: lab.client(host).revision())
    return writes


def playbook(lab, name, **variables):
    return lab.ansible.playbook(f"remedy.etcd.{name}", {f"remedy_{key}": one for key, one in variables.items()})


def overtake(lab, revision):
    """The empty cluster takes writes until its revision and its log are past the old ones."""
    while lab.etcd.put(f"/noise/{uuid.uuid4().hex}", "x") < revision + 20:
        pass


def end_by(lab, finding_id, playbook_name, *words, variables=None):
    finding, runs = follow_the_diagnosis(lab, variables)
    assert (finding["id"], playbook_name in finding["remedy"]) == (finding_id, True), finding
    assert all(word in finding["summary"] for word in words), finding
    return runs


@own_lab
def test_two_members_restart_empty_and_overtake_the_survivor(lab, tmp_path):
    writes, backups = written(lab), {"backup_dest": str(tmp_path), "backup_keep": 1}
    playbook(lab, "backup", **backups).succeeded()
    (good,), old_id = tmp_path.iterdir(), lab.etcd.status()["header"]["cluster_id"]
    writes.add(lab, 5)
    revision = lab.etcd.revision()
    restart_empty(lab)
    overtake(lab, revision)
    assert lab.etcd.status()["header"]["cluster_id"] == old_id

    nightly = playbook(lab, "backup", **backups)
    assert (nightly.rc, good.exists(), len(list(tmp_path.iterdir()))) == (2, True, 2), nightly.output
    runs = end_by(lab, "data_lost", "restore", "node1 and node2 restarted empty", "on node3")

    assert ("may have lagged" in summary(runs[-1]), "No acknowledged" in summary(runs[-1])) == (True, False)
    writes.assert_back(lab)
    assert revision < lab.etcd.revision() < 10**14
    playbook(lab, "backup", **backups).succeeded()
    assert not good.exists()


def test_kubeadms_first_node_restarts_empty_under_a_running_kubelet(kubeadm_lab):
    lab, name = kubeadm_lab, f"kept-{uuid.uuid4().hex[:8]}"
    lab.kubectl("create", "configmap", name)
    writes = written(lab)
    restart_empty(lab)

    status = playbook(lab, "status", status_require_healthy=True)
    assert (status.rc, "NOT HEALTHY" in summary(status), "on node3" in summary(status)) == (2, True, True)
    findings, run = diagnose(lab)
    assert findings[0]["id"] == "data_lost", run.output
    assert not any(words in summary(run) for words in ("All members answer", "an address in its settings"))
    (command,) = commands_in(run["Summary"]["msg"])
    lab.ansible.as_typed(command).succeeded()

    writes.assert_back(lab)
    lab.kubectl("delete", "configmap", name, via=lab["node2"])
    lab.etcd.delete("/kept/")
    forget_restores(lab)


@long
@pytest.mark.parametrize("question", ["status", "restore", "rejoin", "remove", "backup", "defrag", "survivors"])
def test_no_playbook_takes_the_empty_cluster_for_the_real_one(lab, tmp_path, question):
    revision = written(lab) and lab.etcd.revision()
    restart_empty(lab)
    overtake(lab, revision)
    survivors = {"restore_from": "survivors", "allow_data_loss": True}
    name, variables = {
        "status": ("status", {"status_require_healthy": True}),
        "restore": ("restore", survivors),
        "survivors": ("restore", survivors | {"allow_rollback": True}),
        "rejoin": ("rejoin", {"replace_member": "node3"}),
        "remove": ("rejoin", {"remove_member": "node3"}),
        "backup": ("backup", {"backup_dest": str(tmp_path / "backups"), "metrics_dir": str(tmp_path)}),
        "defrag": ("defrag", {}),
    }[question]
    before, members = on_each(lab.hosts, state_of), lab.etcd.members()

    run = playbook(lab, name, **variables)

    assert (run.rc, "node3" in summary(run), "loses nothing" in summary(run)) == (2, True, False), run.output
    assert (on_each(lab.hosts, state_of), lab.etcd.members()) == (before, members)
    if question == "backup":
        metrics = (tmp_path / "remedy_etcd_node1.prom").read_text()
        assert 'last_run_success{cluster="node1",playbook="backup"} 0' in metrics
        assert 'history_lost{cluster="node1"} 1' in metrics
        lab.ansible.as_typed(commands_in(run["Summary"]["msg"])[-1]).succeeded()
        playbook(lab, name, **variables).succeeded()
        assert 'history_lost{cluster="node1"} 0' in (tmp_path / "remedy_etcd_node1.prom").read_text()
    else:
        assert any("remedy_restore_survivor=node3" in line for line in commands_in(run["Summary"]["msg"])), run.output


@long
def test_the_only_good_copy_was_given_up_by_mistake(lab):
    writes = written(lab)
    restart_empty(lab)
    lab.etcd.put("/noise", "x")
    refused = playbook(lab, "rejoin", replace_member="node3")
    lab.ansible.as_typed(commands_in(refused["Summary"]["msg"])[-1]).succeeded()
    assert "Healthy" in summary(playbook(lab, "status").succeeded())

    # Release 1.1.0 asked nobody, and so left no such mark.
    lab["node3"].run(f"rm {DATA_DIR}/remedy-old-*/given-up")
    end_by(lab, "data_lost", "restore", f"node3:{DATA_DIR}/remedy-old-")
    writes.assert_back(lab)


@long
def test_two_disks_are_lost_and_nothing_runs(lab):
    writes = written(lab)
    lose_quorum(lab, lab["node2"])
    end_by(lab, "data_lost", "restore", "node1 and node3", "on node2")
    writes.assert_back(lab)


@long
def test_one_disk_is_lost_under_a_running_member(lab):
    writes = written(lab)
    wipe_while_running(lab["node2"])
    eventually("a write", lambda: lab.etcd.put("/after", "x"))
    end_by(lab, "data_lost", "rejoin", "node2")
    writes.assert_back(lab)


@long
def test_one_disk_is_lost_and_the_others_are_stopped(lab):
    writes = written(lab)
    on_each(lab.hosts, crash)
    lab["node1"].run(f"rm -r {DATA_DIR}/member")
    end_by(lab, "data_lost", "state=started", "node1")
    eventually("quorum", lambda: lab.client(lab["node2"]).revision() and lab.client(lab["node3"]).revision())
    end_by(lab, "data_lost", "rejoin", "node1")
    writes.assert_back(lab)


@long
def test_all_restart_empty_and_the_nightly_backup_saves_that(lab, tmp_path):
    writes, backups = written(lab), {"backup_dest": str(tmp_path), "backup_keep": 1}
    revision = lab.etcd.revision()
    playbook(lab, "backup", **backups).succeeded()
    on_each(lab.hosts, lambda host: host.freeze_etcd())
    on_each(lab.hosts, wipe_while_running)
    lab.wait_healthy()
    overtake(lab, revision)
    assert playbook(lab, "backup", **backups).rc == 2

    end_by(lab, "data_lost", "restore", "restarted empty", variables={"backup_dest": str(tmp_path)})
    writes.assert_back(lab)


@long
def test_the_survivor_was_behind_an_encrypted_backup_that_nobody_had_named(lab, tmp_path):
    key, writes = pyrage.x25519.Identity.generate(), written(lab)
    (tmp_path / "key").write_text(f"{key}\n")
    backups = {"backup_dest": str(tmp_path / "backups"), "backup_recipients": str(key.to_public())}
    lab.make_leader(lab["node1"])
    lab["node3"].stop_etcd()
    writes.add(lab, 5)
    playbook(lab, "backup", **backups).succeeded()
    lose_quorum(lab, lab["node3"])
    (run,) = end_by(lab, "data_lost", "restore", "on node3")
    assert "may have lagged" in summary(run)

    assert playbook(lab, "backup", **backups).rc == 2
    variables = {"backup_dest": backups["backup_dest"], "restore_identity": str(tmp_path / "key")}
    end_by(lab, "data_lost", "restore", "lacks writes", variables=variables)
    writes.assert_back(lab)
    playbook(lab, "backup", **backups).succeeded()


@long
def test_all_disks_are_lost_and_a_backup_is_left(lab, tmp_path):
    writes = written(lab)
    playbook(lab, "backup", backup_dest=str(tmp_path)).succeeded()
    lose_quorum(lab)
    end_by(lab, "data_lost", "restore", f"in {tmp_path}", variables={"backup_dest": str(tmp_path)})
    writes.assert_back(lab)


@long
def test_the_empty_cluster_has_compacted_and_has_stopped_too(lab):
    writes = written(lab)
    restart_empty(lab)
    for _write in range(100):
        lab.etcd.put("/counter", uuid.uuid4().hex)
    lab.etcd.compact()
    on_each(lab.hosts[:2], crash)
    end_by(lab, "data_lost", "restore", "on node3")
    writes.assert_back(lab)


@long
def test_the_survivor_comes_back_beside_the_empty_cluster(lab):
    writes = written(lab)
    revision = lab.etcd.revision()
    restart_empty(lab)
    overtake(lab, revision)
    lab["node3"].start_etcd()
    eventually("the survivor to meet the others", lambda: lab["node3"].etcd_log().count("peer became active") > 3)
    end_by(lab, "data_lost", "restore", "on node3")
    writes.assert_back(lab)


@long
def test_the_newest_log_has_a_hole_and_the_other_survivor_lagged(lab):
    lagging, newest, wiped = lab.hosts
    writes = written(lab)
    lab.make_leader(newest)
    lagging.stop_etcd()
    writes.add(lab, 40, newest)
    on_each([newest, wiped], lambda host: host.stop_etcd())
    wiped.run(f"rm -r {DATA_DIR}/member")
    punch_hole_in_log(newest, list(writes)[20])

    unasked = restore(lab, "survivors", check=True)
    assert (unasked.rc, "No acknowledged write" in summary(unasked)) == (2, False), unasked.output
    end_by(lab, "data_lost", "restore", "on node2")
    writes.assert_back(lab)


@long
def test_two_databases_are_overwritten(lab):
    writes = written(lab)
    on_each(lab.hosts, crash)
    for host in lab.hosts[:2]:
        host.run(f"head -c 400000 /dev/urandom | dd of={DATA_DIR}/member/snap/db bs=4096 seek=2 conv=notrunc")
    on_each(lab.hosts, lambda host: host.start_etcd())
    end_by(lab, "data_lost", "restore", "node1 and node2", "on node3")
    writes.assert_back(lab)


@long
def test_two_machines_go_back_to_an_old_image(lab):
    writes, reverted = written(lab), lab.hosts[:2]
    on_each(lab.hosts, lambda host: host.stop_etcd())
    on_each(reverted, lambda host: host.run(f"cp -a {DATA_DIR}/member /var/tmp/image"))
    on_each(lab.hosts, lambda host: host.start_etcd())
    lab.wait_healthy()
    writes.add(lab, 10, lab["node3"])
    on_each(lab.hosts, crash)
    for host in reverted:
        host.run(f"rm -r {DATA_DIR}/member && mv /var/tmp/image {DATA_DIR}/member")
        host.start_etcd()
    eventually("the old data to be served", lab.etcd.revision)
    end_by(lab, "data_lost", "restore", "went back to older data", "on node3")
    writes.assert_back(lab)


@long
def test_a_restore_is_killed_half_way(lab):
    writes, survivor = written(lab), lab["node1"]
    lose_quorum(lab, survivor)
    with restore_held_at(survivor, "install") as job:
        run = restore(lab, "survivors", background=True)
        pid = run.wait_until(job, "the switch", interval=0.3)
        run.kill()
        survivor.signal("KILL", pid)
    end_by(lab, "bad_restore", "restore", "unfinished")
    writes.assert_back(lab)


@long
def test_two_hosts_are_away_and_come_back_after_a_restore_to_one(lab):
    writes, (survivor, wiped, stale) = written(lab), lab.hosts
    on_each([wiped, stale], crash)
    wiped.run(f"rm -r {DATA_DIR}/member")
    stale.partition()
    wiped.partition()
    crash(survivor)
    run = restore(lab, "survivors", args=["-T", "5"]).succeeded()

    on_each([wiped, stale], lambda host: host.heal_network())
    for command in commands_in(run["Summary"]["msg"]):
        lab.ansible.as_typed(command).succeeded()
    writes.assert_back(lab)


@long
def test_one_disk_is_lost_and_one_host_is_away(lab):
    writes, (_survivor, wiped, away) = written(lab), lab.hosts
    away.partition()
    crash(wiped)
    wiped.run(f"rm -r {DATA_DIR}/member")
    end_by(lab, "data_lost", "restore", "node2", "on node1")
    away.heal_network()
    end_by(lab, "data_lost", "rejoin", "node3")
    writes.assert_back(lab)


@long
@pytest.mark.cgroup_v1
@pytest.mark.parametrize("once_restored", [False, True])
def test_only_kubeadms_first_node_restarts_empty(new_kubeadm_lab, once_restored):
    lab = new_kubeadm_lab
    writes = written(lab)
    if once_restored:
        restore(lab, "survivors", {"allow_rollback": True}).succeeded()
    first, *others = lab.hosts
    # Where the ids are the same, the leader may send it a snapshot at any moment, and so end the disaster by itself.
    with cut_off(first):
        wipe_while_running(first)
        eventually("a cluster of one", lambda: len(lab.etcd.members()) == 1 and lab.etcd.put("/stray", "x"))
        eventually("the others' leader", lambda: all(lab.client(host).put("/after", "x") for host in others))
        status, (findings, _run) = summary(playbook(lab, "status")), diagnose(lab)

    assert (status.count("== "), "NOT HEALTHY" in status, findings[0]["id"]) == (1, True, "data_lost"), status
    assert "node1 has lost its data" in findings[0]["summary"]
    (command,) = commands_in([findings[0]["remedy"]])
    lab.ansible.as_typed(command).succeeded()
    writes.assert_back(lab)
    assert lab.etcd.get("/stray") is None
