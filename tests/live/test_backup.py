"""backup: a folder that etcd's and age's own tools open, or no folder at all."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.lab.ansible import Ansible, step
from tests.lab.client import EtcdError, fill
from tests.lab.control_plane import ControlPlane
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for
from tests.live.scenarios import assert_refused

pytestmark = pytest.mark.xdist_group("backup")


@pytest.fixture
def cluster(shared_cluster):
    return shared_cluster(3, "3.6", tls="mutual")


@pytest.fixture
def dest(tmp_path):
    return tmp_path / "sauvegardes é [1]"


@pytest.fixture
def staging(tmp_path):
    (tmp_path / "staging").mkdir()
    return tmp_path / "staging"


@pytest.fixture
def backup(dest, staging):
    def task(cluster, name, check_mode=False, **options):
        arguments = {**cluster.connection, "dest": dest, "staging_dir": staging, **options}
        return step("backup", arguments, name=name, check_mode=check_mode)

    return task


def paths(run, *names):
    assert not any(run[name].failed for name in names), [run[name].msg for name in names]
    return {Path(run[name]["path"]) for name in names}


def new_identity(path):
    subprocess.run(["age-keygen", "-o", path], check=True, capture_output=True)
    return subprocess.check_output(["age-keygen", "-y", path], text=True).strip()


def test_check_apply_repeat(cluster, backup, dest, staging):
    leader = cluster.leader()
    fill(leader.client, "/live/", 1)
    leader.client.compact()
    revision, index = leader.client.revision(), leader.client.status()["raftIndex"]
    options = {"max_age": "1h", "rehearse": True}
    tasks = [backup(cluster, "plan", True, dest=dest / "planned", **options)]
    tasks += [backup(cluster, name, **options) for name in ("take", "again")]
    run = Ansible().tasks(tasks, verbosity=4, diff=True)

    assert [(one.changed, one.failed) for one in run.results] == [(True, False)] * 2 + [(False, False)], run.output
    (folder,) = set(dest.iterdir()) | paths(run, "take", "again")
    assert list(staging.iterdir()) == []
    assert leader.client.status()["raftIndex"] == index
    assert {path.stat().st_mode & 0o777 for path in (dest, folder)} == {0o700}
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}

    taken, snapshot = run["take"], folder / "snapshot.db"
    theirs = subprocess.check_output([cluster.bin / "etcdutl", "snapshot", "status", "-w", "json", snapshot])
    assert taken["revision"] == json.loads(theirs)["revision"] == revision
    assert (taken["size"], taken["rehearsed"], taken["confirmed"]) == (snapshot.stat().st_size, True, True)
    assert taken["member"] != leader.name
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["format"], manifest["revision"]) == (1, revision)
    assert manifest["etcd_version"] == leader.client.status()["version"]
    assert {member["id"] for member in manifest["cluster"]["members"]} == {one.hex_id for one in cluster.members}
    assert manifest["snapshot"]["sha256"] == hashlib.sha256(snapshot.read_bytes()).hexdigest()

    with tarfile.open(folder / "files-localhost.tar") as archive:
        for key in (cluster.authority.key, cluster.flags["key-file"]):
            assert archive.extractfile(str(key).lstrip("/")).read() == key.read_bytes()
            assert key.read_text().splitlines()[1] not in run.output + str(run.results)


@pytest.mark.long
def test_an_encrypted_backup_opens_with_age(cluster, backup, dest, tmp_path):
    cluster.leader().client.put("/secret", "hunter2-in-the-clear")
    ours = new_identity(tmp_path / "identity")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "ssh"], check=True)
    saved_on_windows = f"\ufeff# on call\r\n{ours} \r\n\r\n"
    recipients = [saved_on_windows, (tmp_path / "ssh.pub").read_text()]
    tasks = [backup(cluster, "clear"), backup(cluster, "sealed", recipients=recipients, max_age="1h", keep=1)]
    run = Ansible().tasks(tasks)

    (folder,) = set(dest.iterdir()) | paths(run, "sealed")
    assert run["sealed"]["removed"] == [run["clear"]["path"]]
    assert {path.name for path in folder.iterdir()} == {"manifest.json", "snapshot.db.age", "files-localhost.tar.age"}
    assert not any(word in path.read_bytes() for path in folder.iterdir() for word in (b"hunter2", b"PRIVATE KEY"))
    for identity in ("identity", "ssh"):
        clear = subprocess.check_output(["age", "-d", "-i", tmp_path / identity, folder / "snapshot.db.age"])
        assert b"hunter2-in-the-clear" in clear
        assert hashlib.sha256(clear[:-32]).digest() == clear[-32:]
    files = subprocess.check_output(["age", "-d", "-i", tmp_path / "ssh", folder / "files-localhost.tar.age"])
    assert cluster.authority.key.read_bytes() in files


def test_the_apiservers_encryption_configuration_is_included(cluster, backup, tmp_path):
    key = base64.b64encode(os.urandom(32)).decode()
    rule = {"resources": ["secrets"], "providers": [{"aescbc": {"keys": [{"name": "one", "secret": key}]}}]}
    config = tmp_path / "encryption.json"
    kind = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    config.write_text(json.dumps({**kind, "resources": [rule]}))
    with ControlPlane(cluster.connection, flags={"encryption-provider-config": config}) as plane:
        run = Ansible().tasks([backup(cluster, "take")], verbosity=4)
        signing_key = str(plane.apiserver.flags["service-account-signing-key-file"])
    (folder,) = paths(run, "take")
    assert {str(config), signing_key} <= set(run["take"]["files"]["localhost"])
    with tarfile.open(folder / "files-localhost.tar") as archive:
        assert archive.extractfile(str(config).lstrip("/")).read() == config.read_bytes()
    assert key not in run.output


def test_refusals_change_nothing(cluster, backup, dest, staging, tmp_path):
    new_identity(tmp_path / "identity")
    secret = (tmp_path / "identity").read_text().splitlines()[-1]
    (tmp_path / "file").write_text("mine")
    cases = {
        "empty dest": ({"dest": " "}, "dest"),
        "dest is a file": ({"dest": tmp_path / "file"}, "dest"),
        "dest is a file, in check mode": ({"dest": tmp_path / "file", "check_mode": True}, "dest"),
        "keep nothing": ({"keep": 0}, "keep"),
        "not a key": ({"recipients": ["age1nonsense"]}, "recipients"),
        "only a comment": ({"recipients": ["# keys go here"]}, "recipients"),
        "a private key": ({"recipients": [secret]}, "private key"),
        "no staging folder": ({"staging_dir": tmp_path / "gone"}, "staging_dir"),
    }
    run = Ansible().tasks([backup(cluster, name, **case[0]) for name, case in cases.items()], verbosity=4)
    for name, (_options, word) in cases.items():
        assert_refused(run[name], word)
    assert secret not in str(run.results)
    assert [*dest.glob("*"), *staging.iterdir()] == []
    assert (tmp_path / "file").read_text() == "mine"


def test_a_killed_run_leaves_no_backup_and_the_next_one_tidies_up(cluster, backup, dest, staging):
    run = Ansible().tasks([backup(cluster, "killed", rehearse=True)], background=True)
    run.wait_until("rehearsing")
    run.kill()
    assert [path.name[0] for path in dest.iterdir()] == ["."]
    assert [path.stat().st_mode & 0o077 for path in staging.iterdir()] == [0]

    run = Ansible(hosts=("a", "b")).tasks([backup(cluster, "at once", max_age="1h")])
    assert sorted(result.changed for result in run.results) == [False, True], run.output
    assert (set(dest.iterdir()), list(staging.iterdir())) == (paths(run, "at once"), [])


def test_a_member_that_differs_is_not_copied_and_the_last_good_backup_stays(backup, dest, tmp_path):
    with Cluster(3, "3.5") as cluster:
        odd, sound = cluster.followers()
        cluster.leader().client.put("/balance", "1000 dollars")
        odd.wait_ready()
        odd.stop()
        database = odd.data_dir / "member/snap/db"
        database.write_bytes(database.read_bytes().replace(b"1000 dollars", b"9999 dollars"))
        cluster.heal()
        cluster.leader().client.call("maintenance/alarm", action="ACTIVATE", alarm="CORRUPT")
        snapshot = step("snapshot", {**cluster.connection, "dest": tmp_path / "etcd.db"}, name="snapshot")
        run = Ansible().tasks([snapshot, backup(cluster, "first"), backup(cluster, "good"), backup(cluster, "newer")])
        for name, file in (("snapshot", "path"), ("good", "snapshot")):
            assert (run[name].get("member"), odd.name in run[name].warnings) == (sound.name, True), run[name]
            assert b"1000 dollars" in Path(run[name][file]).read_bytes()

        sound.kill()
        split = Ansible().tasks([snapshot, backup(cluster, "split", keep=1)])
        assert_refused(split["snapshot"], "majority")
        assert_refused(split["split"], "majority")
        assert set(dest.iterdir()) == paths(run, "first", "good", "newer")

        survivor = cluster.leader()
        survivor.client.alarm("DEACTIVATE", 0, "CORRUPT")
        next(member for member in cluster.members if member.running and member is not survivor).kill()
        wait_for(lambda: not survivor.client.status().get("leader"), "the survivor to miss its leader")
        Path(run["newer"]["snapshot"]).write_bytes(b"cut short")
        own_copy = Path(shutil.copytree(run["first"]["path"], dest / "before the upgrade"))
        alone = Ansible().tasks([backup(cluster, "alone", keep=1)])
        assert alone["alone"].get("confirmed") is False, alone.output
        assert set(dest.iterdir()) == {own_copy, *paths(run, "good"), *paths(alone, "alone")}


def test_a_cluster_that_came_back_empty_fails_its_backup_until_that_is_accepted(backup, dest, tmp_path):
    sealed = {"recipients": [new_identity(tmp_path / "identity")], "keep": 1}
    with Cluster(1, "3.5") as cluster:
        (member,) = cluster.members
        for number in range(10):
            member.client.put(f"/key/{number}", f"precious {number}")
        (good,) = paths(Ansible().tasks([backup(cluster, "good", **sealed)]), "good")
        member.kill()
        shutil.rmtree(member.data_dir)
        cluster.heal()
        for number in range(20):
            member.client.put(f"/key/{number}", f"new {number}")

        tasks = [backup(cluster, "plan", True, **sealed), backup(cluster, "recent", max_age="1h", **sealed)]
        lost = Ansible().tasks([*tasks, backup(cluster, "again", **sealed)])
        assert [(one.failed, one.get("history_lost"), good.name in one.msg) for one in lost.results] == [
            (True,) * 3
        ] * 3
        assert set(dest.iterdir()) == {good, Path(lost["again"]["path"])}

        accepted = backup(cluster, "accepted", accept_history=lost["again"]["path"], **sealed)
        run = Ansible().tasks([accepted, backup(cluster, "next", **sealed)])
    assert set(dest.iterdir()) == {good, *paths(run, "next")}
    assert str(good) in run["next"].warnings


@pytest.mark.long
def test_pruning_goes_on_after_a_node_is_replaced(backup, dest):
    with Cluster(1, "3.5") as cluster:
        (first,) = cluster.members
        first.client.put("/kept", "x")
        Ansible().tasks([backup(cluster, "before")])
        second = cluster.add_learner("second")
        wait_for(lambda: first.client.call("cluster/member/promote", ID=second.id), "promotion", ignore=EtcdError)
        run = Ansible().tasks([backup(cluster, "after", keep=1)])
    assert set(dest.iterdir()) == paths(run, "after")


@pytest.mark.parametrize("fault", ["does not restore", "restores other data"])
def test_a_backup_that_fails_its_rehearsal_is_not_kept(backup, dest, staging, tmp_path, fault):
    cluster = Cluster(1, "3.6")
    real, cluster.bin = cluster.bin, tmp_path / "bin"
    cluster.bin.mkdir()
    for program in ("etcd", "etcdctl"):
        shutil.copy(real / program, cluster.bin)
    spoil = {"does not restore": "exit 1", "restores other data": 'sed -i s/1000-dollars/9999-dollars/ "$3"'}[fault]
    restorer = cluster.bin / "etcdutl"
    restorer.write_text(
        f'#!/bin/sh\n[ -f "$3" ] || exec {real}/etcdutl "$@"\n{spoil}\nexec {real}/etcdutl "$@" --skip-hash-check\n'
    )
    restorer.chmod(0o755)
    with cluster:
        cluster.members[0].client.put("/balance", "1000-dollars")
        run = Ansible().tasks([backup(cluster, "good"), backup(cluster, "bad", rehearse=True, keep=1)])
    assert_refused(run["bad"], "rehearsal failed", "could not restore" if fault == "does not restore" else "key hash")
    assert (set(dest.iterdir()), list(staging.iterdir())) == (paths(run, "good"), [])


@pytest.mark.root
def test_a_full_disk_is_refused(cluster, backup, dest, staging):
    dest.mkdir()
    small = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1M small "$0" && exec "$@"', dest]
    tasks = [backup(cluster, "dest"), backup(cluster, "staging", dest=staging / "backups", staging_dir=dest)]
    run = Ansible(prefix=small).tasks(tasks)
    assert_refused(run["dest"], "space", "dest")
    assert_refused(run["staging"], "space", "staging_dir")


def test_the_playbook_plans_backs_up_and_says_what_it_removed(cluster, dest):
    variables = cluster.variables | {"remedy_backup_dest": dest, "remedy_backup_keep": 1}

    def summary(**options):
        run = Ansible().playbook("remedy.etcd.backup", variables, **options).succeeded()
        return "\n".join(run["Summary"]["msg"])

    assert "not rehearsed, not encrypted" in summary()
    (first,) = dest.iterdir()
    assert f"Would remove {first}" in summary(check=True)
    assert list(dest.iterdir()) == [first]
    assert f"Removed {first}" in summary()
    assert len(set(dest.iterdir()) - {first}) == 1
