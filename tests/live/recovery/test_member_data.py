"""The host's log and restore code against each series of etcd."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._copies.copy import Branch, Position
from ansible_collections.remedy.etcd.plugins.module_utils._copies.reading import read_data_dir, read_snapshot
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.module_utils._recovery import data, database, scratch, wal
from ansible_collections.remedy.etcd.plugins.module_utils._recovery.proof import Members
from ansible_collections.remedy.etcd.plugins.module_utils._recovery.tools import member_tools

from tests.lab.client import EtcdError, fill
from tests.lab.load import Load
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for

REVISION = 18_000_000_000_000
PARENT = Branch("old", 5, Position(2, 9), ("old",), 1.8e9)
# The oldest has no bump of its own.
SERIES = ["3.4", pytest.param("3.5", marks=pytest.mark.long), pytest.param("3.6", marks=pytest.mark.long), "3.7"]


def tools_of(cluster):
    with member_tools({"etcdctl": str(cluster.bin / "etcdctl")}, None, None) as tools:
        return tools


def extracted(cluster, member):
    return data.extract(tools_of(cluster), str(member.data_dir), tempfile.mkdtemp(dir=cluster.folder), 120)


def clients_of(cluster):
    return Members(tools_of(cluster), {**cluster.connection, "timeout": 10}, {})


def rebuild(cluster, snapshot, members):
    """Restores and starts these members, and returns the product's own proof."""
    tools, peers = tools_of(cluster), {member.name: [member.peer_url] for member in members}
    for member in members:
        shutil.rmtree(member.data_dir)
        data.build(tools, snapshot, str(member.data_dir), member.name, peers, "token", REVISION, tools.can_bump, PARENT)
    cluster_id = wal.read(str(members[0].data_dir)).cluster_id
    for member in members:
        member.start()
    for member in members:
        member.wait_ready()
    return clients_of(cluster).prove([member.url for member in members], cluster_id, REVISION, 120)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".tmp"}


@pytest.mark.parametrize("series", SERIES)
def test_the_newest_log_brings_back_every_acknowledged_write(series):
    with Cluster(version=series, flags={"snapshot-count": 50}) as cluster:
        with Load(cluster.clients, interval=0.002) as load:
            wait_for(lambda: len(load.acknowledged) > 200, "writes")
            followers = cluster.followers()
            for member in cluster.members:
                member.freeze()
            for member in cluster.members:
                member.kill()
        logs = {member: wal.read(str(member.data_dir)).log for member in followers}
        survivor = max(followers, key=lambda member: logs[member].end)
        before = contents(survivor.data_dir)

        snapshot = extracted(cluster, survivor)

        assert contents(survivor.data_dir) == before
        assert rebuild(cluster, snapshot, cluster.members) == {"over_quota": False}
        assert load.verify(cluster.clients) > 200
        assert REVISION < cluster.clients[0].revision() < REVISION + 100
        with pytest.raises(EtcdError, match="compacted"):
            cluster.clients[0].call("kv/range", key="YQ==", revision=REVISION - 1)
        # The old history can still be compacted away.
        cluster.clients[0].compact()
        assert load.verify(cluster.clients) > 200

        cluster.clients[0].defragment()
        cluster.members[0].etcdctl.run("snapshot", "save", later := str(cluster.folder / "later.db"))
        assert read_snapshot(later).branches == (PARENT,)
        with database.opened(later) as stored:
            assert set(stored.bucket(b"members")) == {member.hex_id.encode() for member in cluster.members}


@pytest.mark.parametrize("series", [pytest.param("3.4", marks=pytest.mark.long), *SERIES[1:]])
def test_the_tail_past_the_commit_index_is_kept_and_an_old_member_stays_out(series):
    with Cluster(version=series) as cluster:
        leader, (replaced, old) = cluster.leader(), cluster.followers()
        leader.client.put("/committed", "yes")
        writer = leader.client.copy(timeout=1)
        writer.revision()
        for member in (replaced, old):
            member.freeze()
        with contextlib.suppress(EtcdError):
            writer.put("/tail", "yes")
        wait_for(lambda: (log := wal.read(str(leader.data_dir)).log).end.entry > log.commit, "the entry in the log")
        for member in cluster.members:
            member.kill()

        snapshot = extracted(cluster, leader)
        old.start()
        rebuild(cluster, snapshot, [leader, replaced])

        assert leader.client.items("/") == {"/committed": b"yes", "/tail": b"yes"}
        assert {member["name"] for member in leader.client.members()} == {leader.name, replaced.name}
        wait_for(lambda: "cluster ID mismatch" in old.log(), "the old member to be refused")
        assert clients_of(cluster).serving(old.url, [], 0) == {"asked": [old.url], "serving": [], "unknown": ""}
        with pytest.raises(RemedyError, match="not serving the restored data"):
            clients_of(cluster).prove([leader.url], wal.read(str(old.data_dir)).cluster_id, REVISION, 10)


@pytest.mark.parametrize("committed", [False, True])
def test_a_new_member_is_not_empty_while_its_first_write_is_only_in_its_log(committed):
    with Cluster(1, version="3.5", flags={"backend-batch-interval": "1h"}) as cluster:
        (member,) = cluster.members
        member.client.put("/first", "yes")
        if committed:
            # This commits the pending batch.
            member.client.defragment()
        member.kill()

        copy = read_data_dir(str(member.data_dir))
        assert (copy.revision > 1, copy.pending is None, copy.is_empty) == (committed, committed, False)
        rebuild(cluster, extracted(cluster, member), [member])
        assert member.client.get("/first") == b"yes"


def test_a_restart_does_not_make_the_data_younger_and_a_copy_is_as_old_as_its_files():
    with Cluster(1) as cluster:
        (member,) = cluster.members
        member.client.put("/first", "yes")
        member.stop()
        before = read_data_dir(str(member.data_dir))
        member.start()
        member.wait_ready()
        member.stop()
        moved = shutil.copytree(member.data_dir, cluster.folder / "moved")

        after = read_data_dir(str(member.data_dir))
        assert before.began_at == after.began_at < before.written_at
        assert read_data_dir(str(moved)).began_at <= after.written_at


@pytest.mark.parametrize("series", SERIES)
def test_alarms_stay_behind_and_logins_come_along(series):
    with Cluster(1, version=series, password="secret") as cluster:
        (member,) = cluster.members
        revision = member.client.put("/kept", "yes")
        for alarm in ("NOSPACE", "CORRUPT"):
            member.client.alarm("ACTIVATE", member.id, alarm)
        snapshot = str(cluster.folder / "snapshot.db")
        member.etcdctl.run("snapshot", "save", snapshot)
        assert read_snapshot(snapshot).alarms == ["CORRUPT", "NOSPACE"]
        with scratch.rehearsal(tools_of(cluster), snapshot, str(cluster.folder), 60) as copy:
            assert int(copy.read("/kept")["header"]["revision"]) == revision
        assert not list(cluster.folder.glob("remedy-scratch-*"))
        member.kill()

        assert rebuild(cluster, snapshot, [member]) == {"over_quota": False}

        assert (member.client.alarms(), member.client.get("/kept")) == ([], b"yes")
        anonymous = Members(tools_of(cluster), {"endpoints": [member.url], "timeout": 10}, {})
        assert "username and password" in anonymous.serving(member.url, [], 0)["unknown"]


@pytest.mark.parametrize("history_only", [True, pytest.param(False, marks=pytest.mark.long)])
def test_a_snapshot_over_the_quota_is_shrunk_if_it_can_be(history_only):
    with Cluster(1, flags={"quota-backend-bytes": 2**25}) as cluster:
        (member,) = cluster.members
        fill(member.client, "/big/", 6)
        if history_only:
            member.client.delete("/big/")
        member.kill()
        member.flags["quota-backend-bytes"] = 2**22

        assert rebuild(cluster, extracted(cluster, member), [member]) == {"over_quota": not history_only}
        assert bool(member.client.alarms()) != history_only


@pytest.fixture(scope="module")
def killed():
    """A dead member whose last entry is a large put, and the offset of that value in its log."""
    with Cluster(1) as cluster:
        (member,) = cluster.members
        member.client.put("/first", "yes")
        member.stop()
        stale = (member.data_dir / "member/snap/db").read_bytes()
        member.start()
        member.wait_ready()
        member.client.put("/last", "x" * 5000)
        member.kill()
        # As when it dies before its database is written.
        (member.data_dir / "member/snap/db").write_bytes(stale)
        (segment,) = member.data_dir.glob("member/wal/*.wal")
        log = segment.read_bytes()[: 2**16]
        yield cluster, segment, log, log.index(b"x" * 5000)


@pytest.mark.parametrize("tear", ["cut", "zeros"])
def test_a_torn_last_write_is_dropped(killed, tear):
    cluster, segment, log, value = killed
    segment.write_bytes(log)
    whole = wal.read(str(cluster.members[0].data_dir))
    segment.write_bytes(log[: value + 1000] + bytes(2**16 * (tear == "zeros")))

    assert wal.read(str(cluster.members[0].data_dir)).log.end.entry == whole.log.end.entry - 1
    assert read_snapshot(extracted(cluster, cluster.members[0])).revision == 2


@pytest.mark.parametrize("value_size", [20, 3000])
@pytest.mark.parametrize("database_lags", [False, True])
def test_a_hole_in_the_log_is_not_taken_for_its_end(value_size, database_lags):
    with Cluster(1, flags={"backend-batch-interval": "1h"} if database_lags else {}) as cluster:
        (member,) = cluster.members
        for number in range(70):
            member.client.put(f"/key/{number:02}", "x" * value_size)
        last = int(member.client.status()["raftIndex"])
        member.kill() if database_lags else member.stop()
        assert read_data_dir(str(member.data_dir)).problem == ""
        (segment,) = member.data_dir.glob("member/wal/*.wal")
        with open(segment, "r+b") as log:
            log.seek((log.read(2**20).index(b"/key/30") + value_size // 2) // 512 * 512)
            log.write(bytes(512))

        copy = read_data_dir(str(member.data_dir))

        assert (bool(copy.problem), copy.lost_until.entry, bool(copy.log)) == (True, last, database_lags)
        snapshot = data.extract(tools_of(cluster), copy.path, tempfile.mkdtemp(dir=cluster.folder), 60, not copy.log)
        assert read_snapshot(snapshot).revision in (range(20, 32) if database_lags else [71])


def test_other_damage_to_the_log_is_refused(killed):
    cluster, segment, log, value = killed
    segment.write_bytes(log[:value] + b"y" + log[value + 1 :])
    with pytest.raises(RemedyError, match=r"The log .* is damaged"):
        extracted(cluster, cluster.members[0])


@pytest.mark.long
def test_a_log_of_several_files_is_read_to_its_end():
    with Cluster(1) as cluster:
        (member,) = cluster.members
        while len(list(member.data_dir.glob("member/wal/*.wal"))) < 2:
            revision = member.client.put("/big", b"x" * 1_000_000)
        index = int(member.client.status()["raftIndex"])
        member.kill()
        assert wal.read(str(member.data_dir)).log.end.entry == index
        assert read_snapshot(extracted(cluster, member)).revision == revision


@pytest.mark.parametrize(
    "series", ["3.5", *(pytest.param(one, marks=pytest.mark.long) for one in ("3.4", "3.6", "3.7"))]
)
def test_a_member_that_joined_as_a_learner_is_a_voter_to_restore_from(series):
    """Before 3.5.20 the database goes on calling it a learner."""
    with Cluster(1, version=series) as cluster:
        founder, promoted = cluster.leader(), cluster.add_learner("promoted")
        wait_for(lambda: founder.client.call("cluster/member/promote", ID=promoted.id), "promotion", ignore=EtcdError)
        learner = cluster.add_learner("learner", start=False)
        promoted.client.put("/after", "yes")
        founder.kill()
        promoted.stop()

        members = read_data_dir(str(promoted.data_dir)).members

        assert [one["peer_urls"] for one in members if one["is_learner"]] == [[learner.peer_url]]
        rebuild(cluster, extracted(cluster, promoted), [promoted])
        assert promoted.client.items("/") == {"/after": b"yes"}
