"""A defrag's strategy: who depends on a member, what the hosts agree on, and when leadership moves."""

import pytest
from ansible_collections.remedy.etcd.plugins.plugin_utils._defrag.apiservers import Apiservers
from ansible_collections.remedy.etcd.plugins.plugin_utils._defrag.policy import (
    forecast_stall,
    is_known_to_be_brief,
    stall_is_cheaper,
    write_rate,
)
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.cluster import Member
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.installation import Installation, Setting

LOOPBACK, OWN, OTHER = "https://127.0.0.1:2379", "https://10.0.0.1:2379", "https://10.0.0.2:2379"
URLS = {"listen-client-urls": f"{LOOPBACK},{OWN}", "advertise-client-urls": OWN}
MEMBER = Installation(
    "kubeadm", "kubelet", "", settings={flag: Setting(urls, "flag", "") for flag, urls in URLS.items()}
)


@pytest.mark.parametrize(
    ("local", "elsewhere", "diverted", "taken_down", "stalled"),
    [
        pytest.param([LOOPBACK], [LOOPBACK], True, True, False, id="stock kubeadm"),
        pytest.param(["https://localhost:2379"], [OTHER], True, True, False, id="by name"),
        pytest.param([OWN, OTHER], [OWN, OTHER], False, False, True, id="all members listed"),
        pytest.param([OTHER], [OWN], False, True, True, id="pinned from another host"),
        pytest.param([OTHER], [LOOPBACK], False, False, False, id="another host's loopback"),
    ],
)
def test_which_apiservers_depend_on_a_member(local, elsewhere, diverted, taken_down, stalled):
    apiservers = Apiservers([local], [local, elsewhere])
    assert bool(apiservers.pinned_here(MEMBER)) == diverted
    assert bool(apiservers.pinned(MEMBER)) == taken_down
    assert bool(apiservers.other_clients(MEMBER)) == stalled


@pytest.mark.parametrize("listens", ["https://[::1]:2379", "https://[::]:2379", "https://0.0.0.0:2379"])
@pytest.mark.parametrize("dials", ["https://localhost:2379", "https://[0:0::1]:2379"])
def test_loopback_is_known_in_each_spelling(listens, dials):
    member = Installation("kubeadm", "kubelet", "", settings={"listen-client-urls": Setting(listens, "flag", "")})
    assert Apiservers([[dials]], [[dials]]).pinned(member) == [dials]
    assert Apiservers([], [[dials]]).pinned(member) == []


def with_past(mebibytes, count, seconds, brief):
    past = {"defrag_count": count, "defrag_seconds": seconds, "brief_defrag_count": brief}
    return Member("1", "m1", OWN, db_size_in_use=mebibytes * 2**20, **past)


@pytest.mark.parametrize(
    ("member", "is_brief"),
    [
        pytest.param(with_past(5, 1, 0.9, 0), True, id="one of 0.9 s"),
        pytest.param(with_past(5, 30, 6, 30), True, id="many brief ones"),
        pytest.param(with_past(5, 0, 0, 0), False, id="none yet"),
        pytest.param(with_past(5, None, None, None), False, id="no metrics"),
        pytest.param(with_past(5, 10, 6, 9), False, id="a slow one hides in the mean"),
        pytest.param(with_past(190, 1, 0.1, 1), False, id="grown since"),
    ],
)
def test_only_a_shown_stall_of_under_a_second_is_brief(member, is_brief):
    assert is_known_to_be_brief(member) == is_brief


def test_a_past_defrag_of_a_much_smaller_database_is_no_forecast():
    assert forecast_stall(with_past(1000, 1, 0.1, 1)) == (20, "size")
    assert forecast_stall(with_past(1000, 1, 6, 0)) == (6, "past defrags")


@pytest.mark.parametrize(
    ("stall", "basis", "entries_per_second", "stays"),
    [(0.1, "this run", 50, True), (2, "this run", 50, False), (0.1, "size", 50, False), (0.1, "this run", 1, False)],
)
def test_the_leader_stays_only_for_a_measured_short_stall_on_a_busy_cluster(stall, basis, entries_per_second, stays):
    assert stall_is_cheaper(stall, basis, entries_per_second) == stays


@pytest.mark.parametrize(("entries", "seconds", "rate"), [(8, 0.2, 0), (12, 0.1, 3), (109, 2, 50)])
def test_a_quick_runs_own_lock_does_not_make_a_cluster_seem_busy(entries, seconds, rate):
    assert write_rate(entries, seconds, defrags=2) == rate
