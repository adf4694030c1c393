"""The log of each series of etcd. The values are made here, since an apiserver for each would take minutes."""

import contextlib
import json
import random

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._deletions.keys import Keys
from ansible_collections.remedy.etcd.plugins.module_utils._deletions.log import Log
from ansible_collections.remedy.etcd.plugins.module_utils._deletions.replay import Moment, replay

from tests.lab.ansible import Ansible
from tests.lab.client import EtcdError, encode
from tests.lab.deletions import expire_history, outgrow_log
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for
from tests.live.scenarios import assert_refused

SERIES = ("3.4", "3.5", "3.6", "3.7")
KEYS = [f"/registry/configmaps/shop/{name}" for name in "abcdef"]
LEASE = "/registry/leases/kube-node-lease/node"


class Writer:
    """Writes as an apiserver does, and notes what etcd answers."""

    def __init__(self, client):
        self.client, self.random = client, random.Random(1)
        self.current, self.stale, self.deleted, self.failed = {}, {}, [], 0

    def swap(self, key, revision, value):
        compare = {"key": encode(key), "target": "MOD", "mod_revision": revision}
        change = (
            {"request_put": {"key": encode(key), "value": encode(value)}}
            if value
            else {"request_delete_range": {"key": encode(key)}}
        )
        reply = self.client.call(
            "kv/txn", compare=[compare], success=[change], failure=[{"request_range": {"key": encode(key)}}]
        )
        if not reply.get("succeeded"):
            self.failed += 1
            return
        if old := self.current.pop(key, None):
            self.stale[key] = old[0]
        if value:
            self.current[key] = int(reply["header"]["revision"]), value
        else:
            self.deleted.append((key, *old))

    def write(self, key, value):
        self.swap(key, self.current.get(key, (0,))[0], value)

    def act(self, count):
        for _step in range(count):
            key, value = self.random.choice(KEYS), json.dumps({"number": self.random.random()})
            act = self.random.choice(
                ["write", "write", "delete", "create", "stale write", "stale delete", "renew", "expire"]
            )
            if act == "write" or (act == "delete" and key in self.current):
                self.write(key, value if act == "write" else None)
            elif act == "create":
                self.swap(key, 0, value)
            elif act.startswith("stale") and key in self.stale:
                self.swap(key, self.stale[key], value if act == "stale write" else None)
            elif act == "renew":
                self.write(LEASE, value)
            elif act == "expire":
                lease = self.client.call("lease/grant", TTL=60)["ID"]
                self.client.call("kv/put", key=encode("/registry/events/shop/event"), lease=lease)
                self.client.call("lease/revoke", ID=lease)


def found_in(member):
    member.client.revision()
    status = member.client.status()
    now, cluster_id = (
        Moment(int(status["raftAppliedIndex"]), int(status["header"]["revision"])),
        int(status["header"]["cluster_id"]),
    )
    with contextlib.closing(Log(str(member.data_dir / "member/wal"), f"{cluster_id:x}", member.hex_id)) as log:
        found = replay(log, Keys(["/registry"]), now, True, now.entry).deletions
        return [
            (one.key, one.last_revision, one.versions[0].read().decode() if one.fidelity == "exact" else None)
            for one in found
        ]


@pytest.mark.parametrize("series", SERIES)
def test_each_deletion_has_the_value_that_etcd_deleted(series):
    with Cluster(1, series) as cluster:
        (member,) = cluster.members
        writer = Writer(member.client)
        writer.act(200)
        writer.write(KEYS[0], "before the alarm")
        member.client.alarm("ACTIVATE", member.id, "NOSPACE")
        with pytest.raises(EtcdError, match="space exceeded"):
            writer.write(KEYS[0], "refused")
        writer.write(KEYS[0], None)
        member.client.alarm("DEACTIVATE", member.id, "NOSPACE")
        member.kill()
        cluster.heal()
        writer.client = member.client
        writer.act(200)
        expire_history(member.client)

        assert (writer.failed > 50, len(writer.deleted) > 20) == (True, True)
        assert found_in(member) == writer.deleted
        listing = Ansible().task("deletion_info", cluster.connection)
        missing = {key for key, *_rest in writer.deleted} - writer.current.keys()
        assert [group["exact"] for one in listing["deletions"] for group in one["groups"]] == [len(missing)]


@pytest.mark.long
@pytest.mark.parametrize("series", SERIES)
def test_a_purged_log_knows_what_is_older_than_itself(series):
    with Cluster(1, series, flags={"snapshot-count": 50, "max-wals": 1}) as cluster:
        (member,) = cluster.members
        writer = Writer(member.client)
        writer.write(old := "/registry/secrets/shop/old", "before the log")
        outgrow_log(member.client, 160, files=1)
        wait_for(lambda: not list(member.data_dir.glob("member/wal/0000000000000000-*")), "the purge", interval=1)
        for renewal in "abc":
            writer.write(LEASE, renewal)
        writer.act(200)
        writer.swap(old, 0, "refused")
        writer.write(old, None)

        assert found_in(member) == [*writer.deleted[:-1], (*writer.deleted[-1][:2], None)]


def test_a_damaged_or_foreign_log_is_refused_with_the_way_out():
    with Cluster(1) as cluster, Cluster(1) as other:
        (member,) = cluster.members
        Writer(member.client).act(50)
        (path,) = member.data_dir.glob("member/wal/*.wal")
        with open(path, "r+b") as file:
            file.seek(file.read(10_000).index(b'"number"'))
            file.write(b"?")
        damaged = Ansible().task("deletion_info", cluster.connection)
        without = Ansible().task("deletion_info", cluster.connection | {"sources": ["history", "backups"]})
        next(other.members[0].data_dir.glob("member/wal/*.wal")).rename(path)
        foreign = Ansible().task("deletion_info", cluster.connection)

    assert_refused(damaged, f"{path} is damaged at byte", "-e remedy_undelete_sources=history,backups")
    assert_refused(foreign, f"{path} is a foreign log: it is from the member {other.members[0].hex_id}")
    assert without["deletions"]
