"""Grouping a play's hosts into clusters."""

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._fleet import variables
from ansible_collections.remedy.etcd.plugins.plugin_utils._fleet.coverage import with_coverage
from ansible_collections.remedy.etcd.plugins.plugin_utils._fleet.places import places
from ansible_collections.remedy.etcd.plugins.plugin_utils._fleet.work import Operation, Round, module
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.outcome import Outcome
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.rejoin_operation import OPERATION as REJOIN
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.rejoin_target import find_target

from tests.unit.fleet.scripted import look, run_role, summary_of

NO_ETCD = {"error": "No etcd was found on this host.", "etcd_found": False}
UNREACHABLE = {"error": "The host is unreachable.", "host_unreachable": True}


def clusters(located, names=None):
    return sorted({tuple(place["hosts"]) for place in places(located, names or {}).values()})


def test_one_coordinator_and_the_leader_last():
    result = places({f"a{n}": look(n) for n in (1, 2, 3)} | {"worker": {"error": "none", "etcd_found": False}}, {})
    assert [host for host, place in result.items() if place["coordinates"]] == ["a1"]
    assert {host: place["turn"] for host, place in result.items()} == {"a1": 2, "a2": 0, "a3": 1}


def test_a_shared_cluster_id_does_not_make_one_cluster():
    located = {"a1": look(1), "b2": look(2, network="b"), "c3": look(3, authority="other"), "a2": look(2)}
    assert clusters(located) == [("a1", "a2"), ("b2",), ("c3",)]


def test_clones_are_never_merged_and_names_sort_them():
    located = {"a1": look(1), "a2": look(2), "b1": look(1), "b2": look(2)}
    assert clusters(located) == [("a1",), ("a2",), ("b1",), ("b2",)]
    assert clusters(located, {host: host[0] for host in located}) == [("a1", "a2"), ("b1", "b2")]


def test_a_silent_host_joins_the_cluster_that_lists_it_and_never_leads_it():
    located = {"first": {"error": "down", "address": "a1"}, "a2": look(2, healthy=False), "stray": {"error": "down"}}
    result = places(located, {})
    assert (result["first"]["coordinator"], result["first"]["turn"]) == ("a2", None)
    assert result["stray"]["hosts"] == ["stray"]
    assert places(located, {"a2": "blue", "stray": "blue"})["stray"]["coordinator"] == "a2"


def down(number, peers=(1, 2, 3), network="a"):
    configured = {f"etcd-{n}": [f"https://{network}{n}:2380"] for n in peers}
    return {"error": "down", "discovery": {"member": f"etcd-{number}"}, "peers": configured}


def finish(looks, outcome, gone=()):
    """After one step on every host."""

    def work(run):
        yield Round("Work", dict.fromkeys(run.looks, module("member_info")))

    play, _taken = run_role(Operation("status", work, outcome), looks, lambda one: None if one.host in gone else {})
    return summary_of(play)


def test_a_member_that_a_rejoin_removed_stays_with_its_cluster():
    rest = {"members": look(2)["members"][1:], "leader": "etcd-2"}
    located = {"lost": down(1), "a2": look(2) | rest, "a3": look(3) | rest, "b2": look(2, network="b")}
    assert clusters(located) == [("a2", "a3", "lost"), ("b2",)]


def test_a_member_that_founded_a_cluster_of_its_own_stays_with_the_others_and_does_not_lead_them():
    founder = look(1, cluster_id="other", members=look(1)["members"][:1])
    located = {"a1": founder, "a2": look(2, healthy=False), "a3": look(3, healthy=False), "b1": look(1, network="b")}
    assert (clusters(located), places(located, {})["a1"]["coordinator"]) == ([("a1", "a2", "a3"), ("b1",)], "a2")
    assert ("a1",) in clusters(located | {"a1": founder | {"authority": "another"}})


def test_hosts_of_a_cluster_that_is_down_are_grouped_by_their_configuration():
    located = {
        "gone": UNREACHABLE | {"address": "a3"},
        # Under kubeadm, a node lists only those that joined before it.
        "first": down(1, peers=[1]),
        "second": down(2),
        "other": down(2, network="b"),
        "worker": NO_ETCD,
    }
    assert clusters(located) == [("gone", "first", "second"), ("other",)]
    assert places(located, {})["gone"]["coordinator"] == "first"
    assert places(located, {})["first"]["cluster"] == "gone", "a host that is down does not rename its cluster"
    assert clusters({"a": down(1), "clone": down(1), "b": down(2)}) == [("a",), ("b",), ("clone",)]


def test_contexts_name_clusters_and_are_told_apart():
    located = {name: look(0, network=name, title=title) for name, title in (("a", "prod"), ("b", "ci"), ("c", "ci"))}
    assert [place["cluster"] for place in places(located, {}).values()] == ["prod", "ci on b", "ci on c"]


def test_a_cluster_stays_in_the_summary_when_its_hosts_drop_out():
    located = {"a1": look(1), "a2": look(2), "b1": look(1, network="b"), "c1": look(1, network="c")}
    text, _failing = finish(located, lambda run: Outcome(f"of {run.name}"), gone=["a1", "b1"])
    first, second, third = text.split("== ")[1:]
    assert "FAILED: The host a1 dropped out" in first
    assert "of a1" in first
    assert "FAILED: The host b1 dropped out" in second
    assert "FAILED" not in third


def test_so_does_one_whose_leases_were_being_tuned():
    text, _failing = finish({"a1": {"key": "uid"}, "a2": {"key": "uid"}}, lambda run: Outcome(), gone=["a1"])
    assert text.startswith("== a1: FAILED: The host a1 dropped out")


def test_work_that_left_no_result_is_no_success():
    text, failing = finish({"a1": look(1)}, lambda run: Outcome())
    assert ("FAILED: The work left no result" in text, failing) == (True, ["a1"])


def test_a_reason_that_several_clusters_share_is_printed_once():
    text, failing = finish({host: {"error": "The password is wrong."} for host in "abc"}, None)
    assert (text.count("password"), text.count("FAILED"), failing) == (1, 3, ["a", "b", "c"])


def test_a_play_without_any_etcd_fails_and_says_so_once():
    text, failing = summary_of(run_role(REJOIN, {"a": NO_ETCD, "b": NO_ETCD})[0])
    verdict, _next_step, command = text.splitlines()
    assert (verdict, failing) == ("== a: FAILED on a, b: No etcd was found on this host.", ["a", "b"])
    assert command.endswith("restore -e remedy_restore_from=BACKUPS -e remedy_restore_files=true --check")


@pytest.mark.parametrize(
    ("third", "words", "failing"),
    [
        ({"a3": look(3)}, "): Done.", []),
        ({}, "Only 2 of 3 members", []),
        ({"a3": NO_ETCD}, "FAILED: Nothing was done for etcd-3", ["a1"]),
        ({"unlisted": NO_ETCD}, "FAILED: Nothing was done for etcd-3", ["a1"]),
        ({"a3": look(0)}, "FAILED: Nothing was done for etcd-3", ["a1"]),
    ],
)
def test_work_on_each_members_host_tells_whom_it_missed(third, words, failing):
    text, failed = finish({"a1": look(1), "a2": look(2)} | third, lambda run: with_coverage(run, Outcome("Done.")))
    assert words in text
    assert failed == failing


@pytest.mark.parametrize(
    ("replace", "remove", "host", "words"),
    [
        ("etcd-2", "", "a2", ""),
        ("bare", "", None, "neither a static pod manifest nor a unit"),
        ("a3", "", None, "remedy_remove_member"),
        ("", "etcd-3", "a1", ""),
        ("a2", "etcd-3", None, "not both"),
    ],
)
def test_the_host_of_a_rejoin(replace, remove, host, words):
    located = {"a1": look(1), "a2": down(2), "a3": UNREACHABLE, "bare": NO_ETCD}
    target = find_target(located, places(located, {}), replace, remove, [])
    assert target["host"] == host
    assert words in target["problem"]


def test_a_name_that_two_clusters_have_is_removed_from_neither():
    located = {"a1": look(1), "b1": look(1, network="b")}
    target = find_target(located, places(located, {}), "", "etcd-3", [])
    assert (target["host"], "--limit" in target["problem"]) == (None, True)


def test_a_rejoin_of_a_host_without_its_manifest_fails():
    located = {"a1": NO_ETCD, "a2": look(2, members=[])}
    text, failing = summary_of(run_role(REJOIN, located, replace_member="a1")[0])
    assert "FAILED: a1 cannot be rejoined" in text
    assert failing == ["a2"]


def test_variables_are_converted_once_and_secrets_are_left_out():
    given = {"snapshot": "y", "compact": "n", "settle": 0, "rule": None, "endpoints": "a,b", "password": "secret"}
    found = variables.validated(variables.options_of("defrag"), {f"remedy_{key}": one for key, one in given.items()})
    expected = {"snapshot": True, "compact": False, "settle": "0", "endpoints": ["a", "b"]}
    assert {key: found[key] for key in given if key in found} == expected
    with pytest.raises(RemedyError, match="remedy_snapshot"):
        variables.validated(variables.options_of("defrag"), {"remedy_snapshot": "maybe"})
