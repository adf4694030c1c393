"""snapshot: a file that etcd's own tool restores, or no file at all."""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.lab.ansible import Ansible, step
from tests.lab.client import fill
from tests.lab.loopback import Cluster
from tests.live.scenarios import assert_refused

pytestmark = pytest.mark.xdist_group("snapshot")


def etcd_tool(cluster, *arguments):
    tool = cluster.bin / ("etcdutl" if (cluster.bin / "etcdutl").exists() else "etcdctl")
    return subprocess.run([tool, *arguments], env={}, capture_output=True, check=True).stdout


@pytest.mark.long_cases("3.4-gateway", "3.5-etcdctl")
@pytest.mark.parametrize("route", ["gateway", "etcdctl"])
@pytest.mark.parametrize("version", ["3.4", "3.5"])
def test_a_snapshot_restores_with_etcds_own_tool(shared_cluster, tmp_path, version, route):
    cluster = shared_cluster(1, version)
    client, dest = cluster.members[0].client, tmp_path / "new folder" / "copie é.db"
    fill(client, f"/{route}/", 0.5, value_size=5000)

    result = Ansible(path=[cluster.bin]).task("snapshot", {**cluster.connection, "route": route, "dest": dest})

    assert (result.changed, result.get("path")) == (True, str(dest)), result.output
    assert list(dest.parent.iterdir()) == [dest]
    assert dest.stat().st_mode & 0o777 == 0o600
    assert (result["size"], result["sha256"]) == (dest.stat().st_size, hashlib.sha256(dest.read_bytes()).hexdigest())
    status = json.loads(etcd_tool(cluster, "snapshot", "status", "-w", "json", dest))
    assert result["revision"] == status["revision"] == client.revision()

    restored = Cluster(1, version)
    member = restored.members[0]
    identity = [f"--name={member.name}", f"--initial-cluster={member.name}={member.peer_url}"]
    identity.append(f"--initial-advertise-peer-urls={member.peer_url}")
    etcd_tool(cluster, "snapshot", "restore", dest, f"--data-dir={member.data_dir}", *identity)
    with restored:
        assert member.client.items() == client.items()


def test_check_mode_writes_nothing_and_a_fresh_snapshot_is_reused(shared_cluster, tmp_path):
    cluster = shared_cluster(1, "3.5")
    options, dest = {**cluster.connection, "max_age": "1h"}, tmp_path / "etcd.db"

    def snapshot(name, **keywords):
        return step("snapshot", {**options, "dest": dest}, name=name, **keywords)

    plan = step("snapshot", {**options, "dest": tmp_path / "planned/etcd.db"}, name="plan", check_mode=True)
    run = Ansible().tasks([plan, snapshot("take"), snapshot("again"), snapshot("plan again", check_mode=True)])
    assert [(r.changed, r.failed) for r in run.results] == [(True, False)] * 2 + [(False, False)] * 2, run.output
    assert list(tmp_path.iterdir()) == [dest]
    assert all(run["again"][field] == run["take"][field] for field in ("path", "revision", "sha256", "size"))

    old, damaged = tmp_path / "old.db", tmp_path / "damaged.db"
    old.write_bytes(dest.read_bytes())
    os.utime(old, (dest.stat().st_mtime - 7200,) * 2)
    damaged.write_bytes(dest.read_bytes()[:-100])
    run = Ansible().tasks([step("snapshot", {**options, "dest": path}) for path in (old, damaged)])
    assert [result.changed for result in run.results] == [True, True], run.output
    assert run.results[1]["size"] == damaged.stat().st_size


def test_keep_removes_only_this_clusters_older_snapshots(shared_cluster, tmp_path):
    cluster, other = shared_cluster(1, "3.5"), shared_cluster(1, "3.4")
    (tmp_path / "notes.db").write_text("mine")
    ours = {**cluster.connection, "dest": tmp_path, "keep": 2}
    tasks = [step("snapshot", {**other.connection, "dest": tmp_path}), *[step("snapshot", ours)] * 3]
    run = Ansible().tasks([*tasks, step("snapshot", {**ours, "keep": 1}, check_mode=True)])
    assert not any(result.failed for result in run.results), run.output
    others, _first, second, third, _last = (Path(result["path"]) for result in run.results)
    assert set(tmp_path.iterdir()) == {tmp_path / "notes.db", others, second, third}


def test_refusals_leave_everything_as_it_was(shared_cluster, tmp_path):
    cluster = shared_cluster(1, "3.5")
    database, blocker = cluster.members[0].data_dir / "member/snap/db", tmp_path / "file"
    blocker.write_text("mine")
    inode = database.stat().st_ino
    cases = {
        "live database": ({"dest": database}, "dest"),
        "under a file": ({"dest": blocker / "etcd.db"}, str(blocker)),
        "keep nothing": ({"dest": tmp_path, "keep": 0}, "keep"),
        "bad age": ({"dest": tmp_path, "max_age": "yesterday"}, "max_age"),
        "empty dest": ({"dest": ""}, "dest"),
    }
    run = Ansible().tasks([step("snapshot", {**cluster.connection, **case[0]}, name=n) for n, case in cases.items()])
    for name, (_options, word) in cases.items():
        assert_refused(run[name], word)
    assert list(tmp_path.iterdir()) == [blocker]
    assert database.stat().st_ino == inode


@pytest.mark.parametrize(("version", "route"), [("3.4", "gateway"), ("3.5", "etcdctl")])
def test_a_broken_transfer_never_replaces_the_last_snapshot(tmp_path, version, route):
    with Cluster(1, version, proxied=True) as cluster:
        member, dest = cluster.members[0], tmp_path / "etcd.db"
        fill(member.client, "/live/", 2)
        dest.write_text("the last good snapshot")
        member.client_proxy.reply_limit = 1_000_000
        options = {**cluster.connection, "route": route, "dest": dest}

        assert_refused(Ansible(path=[cluster.bin]).task("snapshot", options), f"{member.name}|{member.url}")
        assert list(tmp_path.iterdir()) == [dest]
        assert dest.read_text() == "the last good snapshot"


@pytest.mark.root
def test_a_full_disk_is_refused(shared_cluster, tmp_path):
    cluster = shared_cluster(1, "3.5")
    fill(cluster.members[0].client, "/live/", 2)
    small_disk = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1M small "$0" && exec "$@"', tmp_path]
    result = Ansible(prefix=small_disk).task("snapshot", {**cluster.connection, "dest": tmp_path})
    assert_refused(result, str(tmp_path), "space")


def look_alike(cluster):
    """Another cluster with the same cluster id and member id, as the same flags give on another machine."""
    twin = Cluster(1, cluster.version)
    for flag in ("initial-cluster-token", "initial-advertise-peer-urls"):
        twin.members[0].flags[flag] = cluster.members[0].flags[flag]
    return twin


def test_five_nightly_snapshots_survive_a_defrag_and_a_look_alike_cluster(shared_cluster, tmp_path):
    cluster = shared_cluster(1, "3.5")
    cluster.fragment(2)
    nightly = {**cluster.connection, "dest": tmp_path, "keep": 7}
    taken = {Path(result["path"]) for result in Ansible().tasks([step("snapshot", nightly)] * 5).results}
    assert len(taken) == 5

    eager = {"min_db_size": "1MB", "min_unused_percent": 20, "settle": 0, "allow_downtime": True}
    options = {**eager, "snapshot_dest": f"{tmp_path}/", "snapshot_keep": 1}
    variables = cluster.variables | {f"remedy_{name}": value for name, value in options.items()}
    Ansible().playbook("remedy.etcd.defrag", variables).succeeded()
    (safety,) = set(tmp_path.iterdir()) - taken
    assert taken < set(tmp_path.iterdir())

    with look_alike(cluster) as twin:
        ours, theirs = (one.members[0].client.status()["header"] for one in (cluster, twin))
        assert ours["cluster_id"] == theirs["cluster_id"]
        for _write in range(int(ours["revision"])):  # so that its revision does not give it away
            twin.members[0].client.put("/twin", "x")
        first, second = Ansible().tasks([step("snapshot", {**nightly, **twin.connection, "keep": 1})] * 2).results
    assert second["removed"] == [first["path"]]
    assert f"removed {first['path']}" in second.output
    assert set(tmp_path.iterdir()) == {*taken, safety, Path(second["path"])}


def test_files_from_1_0_0_and_of_another_purpose_are_not_reused_or_removed(shared_cluster, tmp_path):
    cluster = shared_cluster(1, "3.5")
    member, options = cluster.members[0], {**cluster.connection, "dest": tmp_path, "keep": 1}
    cluster_id = int(member.client.status()["header"]["cluster_id"])
    older, newer = (tmp_path / f"etcd-{cluster_id:x}-2026010{day}T020000.000Z.db" for day in (1, 2))
    for path in (older, newer):
        member.etcdctl.run("snapshot", "save", path)
    run = Ansible().tasks(
        [
            step("snapshot", {**options, "purpose": "safety", "max_age": "1h"}, name="safety"),
            step("snapshot", {**options, "max_age": "1h"}, name="first"),
            step("snapshot", options, name="nightly"),
            step("snapshot", {**options, "purpose": "../up"}, name="bad purpose"),
        ]
    )
    assert (run["safety"].changed, run["safety"]["removed"]) == (True, [])
    assert (run["first"].changed, run["first"]["removed"]) == (True, [])
    assert run["nightly"]["removed"] == [run["first"]["path"]]
    assert_refused(run["bad purpose"], "purpose")
    assert set(map(str, tmp_path.iterdir())) == {str(older), str(newer), run["safety"]["path"], run["nightly"]["path"]}


def test_a_cluster_that_came_back_empty_does_not_prune_what_it_lost(tmp_path):
    with Cluster(1, "3.5") as cluster:
        (member,), options = cluster.members, {**cluster.connection, "dest": tmp_path, "keep": 1}
        member.client.put("/precious", "x")
        full = Ansible().task("snapshot", options)
        member.kill()
        shutil.rmtree(member.data_dir)
        cluster.heal()
        for number in range(5):  # so that its revision does not give it away
            member.client.put(f"/new/{number}", "x")
        empty = Ansible().task("snapshot", options)
    assert set(map(str, tmp_path.iterdir())) == {full["path"], empty["path"]}
    assert full["path"] in empty.warnings
