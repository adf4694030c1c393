"""A whole rejoin or removal that is refused, on a cluster that never changes and takes no call."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._base.report import Report
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.cluster import Cluster, Member
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.installation import Installation, Setting
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery import rejoin, removal
from ansible_collections.remedy.etcd.plugins.plugin_utils._routes.etcd import Etcd

from tests.unit.members.scripted import Clock


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    Clock(monkeypatch)


def down(name, **fields):
    return Member(name, name, f"https://{name}:2379", (f"https://{name}:2380",), **fields)


def up(name, **fields):
    return down(name, reachable=True, serves_reads=True, leader_id="a", **fields)


A, B, C = map(up, "abc")
SETTINGS = {"name": Setting("c", "", ""), "initial-advertise-peer-urls": Setting("https://c:2380", "", "")}
CLIENT = {"endpoints": Setting("https://c:2379", "", "")}
OWN = Installation("systemd", "systemd", "etcd.service", settings=SETTINGS, client=CLIENT)


class Frozen(Etcd):
    """As the host of c sees it. Its route has no `call`, so a lock or a change fails the test."""

    def __init__(self, *members, own=OWN):
        route = SimpleNamespace(installations=lambda: [own], survey=lambda: {"unfinished_jobs": []})
        super().__init__(route, Report(lambda _line: None))
        self.host, self._cluster = route, Cluster("id", members)

    def look_once(self):
        return self._cluster


def refusal_of(work):
    with pytest.raises(RemedyError) as raised:
        work.run()
    assert not work.report.changed
    return str(raised.value)


def rejoin_of_c(etcd, own=OWN):
    return rejoin.Rejoin(etcd, own, 60, may_discard=False, seen=[])


def has_the_only_copy(*_arguments):
    raise RemedyError("It may be the only good copy.", copies=[])


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ((down("a", reachable=True), down("b"), down("c")), "Quorum needs 2 of 3 voters and is lost"),
        ((A, B, down("c"), down("d"), up("e")), "d is unreachable"),
        ((A, replace(B, defragmenting=True), down("c")), "b is defragmenting"),
        ((A, B, down("c"), up("d", is_learner=True)), "d (d) is a learner, and etcd allows one"),
        ((A, B, replace(up("d"), name="c")), "c (d) is listed with another address"),
    ],
)
def test_a_rejoin_is_refused_for_the_state_of_the_others(members, words):
    assert words in refusal_of(rejoin_of_c(Frozen(*members)))


def test_a_member_without_a_peer_address_of_its_own_does_not_rejoin():
    own = replace(OWN, settings={"name": SETTINGS["name"]})
    assert "has no initial-advertise-peer-urls" in refusal_of(rejoin_of_c(Frozen(A, B, down("c")), own))


def test_a_rejoin_needs_the_host():
    with pytest.raises(RemedyError, match="a kubeconfig is not enough"):
        rejoin_of_c(Etcd(SimpleNamespace(), Report(print)))


@pytest.mark.parametrize(
    ("agreeing", "diverged", "words"),
    [([A, C], [B], "c is not the one to replace. The data of b differs"), ([], [], "No member's data can be trusted")],
)
def test_under_corrupt_only_a_member_that_differs_from_a_majority_rejoins(monkeypatch, agreeing, diverged, words):
    comparison = SimpleNamespace(agreeing=agreeing, diverged=diverged, problems=["the hashes differ"])
    monkeypatch.setattr(rejoin, "compare_hashes", lambda *_arguments: comparison)
    alarmed = replace(A, status_errors=("memberID:11 alarm:CORRUPT",))
    assert words in refusal_of(rejoin_of_c(Frozen(alarmed, B, C)))


def test_data_that_the_cluster_lacks_stops_a_rejoin_and_a_removal(monkeypatch):
    for module in (rejoin, removal):
        monkeypatch.setattr(module, "require_expendable", has_the_only_copy)
    etcd = Frozen(A, B, down("c"))
    assert "only good copy" in refusal_of(rejoin_of_c(etcd))
    assert "set discard_data: true" in refusal_of(removal.Removal(etcd, "c", 60, discard_data=False))


@pytest.mark.parametrize(
    ("members", "name", "words"),
    [
        ((down("a", reachable=True), down("b"), down("c")), "c", "cannot be removed without quorum"),
        ((A, B, down("c")), "b", "would cost quorum. Remove or mend c first"),
        ((A, B, down("c"), up("d"), up("e")), "b", "would put quorum at risk"),
        ((A,), "a", "is the only voter"),
        ((A, replace(B, defragmenting=True), C), "c", "b is defragmenting"),
    ],
)
def test_consent_to_lose_data_does_not_let_a_removal_risk_quorum(members, name, words):
    assert words in refusal_of(removal.Removal(Frozen(*members), name, 60, discard_data=True))


def test_a_distribution_that_keeps_the_member_list_removes_its_own_members():
    etcd = Frozen(A, down("b"), C, own=replace(OWN, platform="k0s"))
    assert "k0s etcd leave" in refusal_of(removal.Removal(etcd, "b", 60, discard_data=True))
