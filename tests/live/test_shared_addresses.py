"""Members that all advertise one address, as on k0s. That address is only the member that answers there."""

import pytest

from tests.lab.ansible import Ansible, step
from tests.lab.hosts.disasters import summary
from tests.lab.loopback import Cluster
from tests.lab.server_log import History

pytestmark = pytest.mark.xdist_group("shared-addresses")


@pytest.fixture(scope="module")
def cluster():
    cluster = Cluster(3)
    for member in cluster.members:
        member.flags["advertise-client-urls"] = cluster.members[0].url
    with cluster:
        yield cluster


def test_the_others_are_not_seen_and_nothing_is_done_in_their_name(cluster):
    history, first = History(cluster.members), {"endpoints": cluster.endpoints[:1]}
    every = {"rule": "`true`", "settle": 0, "wait_timeout": 20, "strategy": "online"}
    run = Ansible().tasks(
        [
            step("member_info", first, name="look"),
            step("diagnose", first | {"sample": 1}, name="diagnosis"),
            step("defrag", first | every, name="defrag"),
        ]
    )
    assert [member["endpoint"] for member in run["look"]["members"]] == [cluster.endpoints[0], None, None]
    assert [member["hidden"] for member in run["look"]["members"]] == [False, True, True]
    assert not run["look"]["healthy"]
    assert "member_unreachable" not in [finding["id"] for finding in run["diagnosis"]["findings"]]
    assert "The state of etcd-2" in " ".join(run["diagnosis"]["unknown"])
    assert (run["defrag"].failed, history.defrags()) == (True, [])
    assert "give an endpoint for each member" in run["defrag"].msg


@pytest.mark.long
def test_with_an_endpoint_for_each_they_are_three_members(cluster):
    history = History(cluster.members)
    result = Ansible().task("defrag", cluster.connection | {"rule": "`true`", "settle": 0})
    assert sorted(history.defragmented()) == ["etcd-1", "etcd-2", "etcd-3"], result.output


def test_status_joins_what_the_hosts_see_and_claims_nothing_of_the_rest(cluster):
    ansible = Ansible(hosts=[member.name for member in cluster.members])
    hosts = ansible.inventory["all"]["hosts"]
    for member in cluster.members:
        hosts[member.name] = hosts[member.name] | {"remedy_endpoints": [member.url]}
    strict = {"remedy_status_require_healthy": True}

    whole = ansible.playbook("remedy.etcd.status", strict)
    assert "Healthy. It can lose 1 more member." in summary(whole)
    assert whole.rc == 0

    part = ansible.playbook("remedy.etcd.status", strict, args=["--limit", "etcd-2"])
    assert "HEALTH UNKNOWN. It has quorum, but etcd-3 cannot be seen" in summary(part)
    assert (part.rc, "DOWN" in summary(part)) == (2, False)
