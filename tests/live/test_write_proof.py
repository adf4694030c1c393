"""The write that proves a member, over the gateway and with a login."""

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import InvalidTokenError, WriteRefusedError
from ansible_collections.remedy.etcd.plugins.module_utils._jobs.turn import check_write

from tests.lab.client import EtcdError, fill
from tests.lab.loopback import Cluster


def write_through(member, cluster):
    peers = {peer.name: peer.url for peer in cluster.voters if peer is not member}
    access = {"options": cluster.connection | {"timeout": 10}, "discovered": {}, "route": "gateway"}
    check_write(member.url, {"peers": peers, "lock": None}, access)


@pytest.mark.long
@pytest.mark.parametrize("version", ["3.4", "3.6"])
def test_a_member_over_its_quota_still_shows_whether_it_refuses_writes(version):
    with Cluster(1, version, password="sesame", flags={"quota-backend-bytes": 2**20}) as cluster:
        (member,) = cluster.members
        with pytest.raises(EtcdError, match="space exceeded"):
            fill(member.client, "/live/", 8, value_size=100_000)
        write_through(member, cluster)

        member.flags["max-request-bytes"] = 500
        member.restart()

        with pytest.raises(WriteRefusedError, match="max-request-bytes"):
            write_through(member, cluster)


@pytest.mark.long
def test_a_member_that_refuses_its_peers_tokens_fails(tmp_path):
    (tmp_path / "key").write_text("a key for this test")
    with Cluster(3, password="sesame") as cluster:
        member = cluster.followers()[0]
        write_through(member, cluster)

        member.flags["auth-token"] = f"jwt,sign-method=HS256,priv-key={tmp_path}/key"
        member.restart()

        with pytest.raises(InvalidTokenError):
            write_through(member, cluster)
