"""Which host does what, and in which order."""

import pytest
from ansible_collections.remedy.etcd.plugins.plugin_utils._defrag.operation import OPERATION as DEFRAG
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.remediation import OPERATION as REMEDIATE
from ansible_collections.remedy.etcd.plugins.plugin_utils._leases.operation import OPERATION as LEASES
from ansible_collections.remedy.etcd.plugins.plugin_utils._settings.operation import OPERATION as SETTINGS
from ansible_collections.remedy.etcd.plugins.plugin_utils._storage.operation import OPERATION as STORAGE

from tests.unit.fleet.scripted import look, run_role, summary_of

CLUSTER = {f"a{n}": look(n) for n in (1, 2, 3)}
FULL = {host: one | {"alarms": [{"alarm": "NOSPACE"}]} for host, one in CLUSTER.items()}
CHANGE = {"settings": {"snapshot-count": 5}}
REFUSED = {"failed": True, "msg": "No."}


def changes(taken):
    return {"changed": True, "member": f"etcd-{taken.host[1:]}", "downtime_seconds": 1, "strategy": "online"}


def acts(taken):
    return [(one.name, one.host) for one in taken if not one.step.only_plans]


def test_every_host_plans_then_one_takes_a_snapshot_and_the_leader_goes_last():
    _play, taken = run_role(SETTINGS, CLUSTER, changes, **CHANGE)
    assert {(one.round, one.step.only_plans) for one in taken[:3]} == {(1, True)}
    assert acts(taken) == [("snapshot", "a1"), ("settings", "a2"), ("settings", "a3"), ("settings", "a1")]
    assert len({one.round for one in taken[3:]}) == 4


def test_a_host_that_has_become_the_leader_goes_last():
    _play, taken = run_role(
        SETTINGS,
        CLUSTER,
        lambda one: changes(one) | {"leader_seen": "etcd-3"} if one.round > 2 else changes(one),
        **CHANGE,
    )
    assert [host for name, host in acts(taken) if name == "settings"] == ["a2", "a1", "a3"]


def test_check_mode_and_a_repeat_give_no_host_a_turn():
    assert acts(run_role(SETTINGS, CLUSTER, changes, check=True, **CHANGE)[1]) == [("snapshot", "a1")]
    assert acts(run_role(SETTINGS, CLUSTER, lambda _taken: {}, **CHANGE)[1]) == []


@pytest.mark.parametrize(("failing", "last"), [(1, 1), (2, 2), (3, 3)], ids=["plan", "snapshot", "first turn"])
def test_a_failure_stops_its_own_cluster_and_no_other(failing, last):
    def answer(one):
        return REFUSED if one.host[0] == "a" and one.round == failing else changes(one)

    play, taken = run_role(SETTINGS, CLUSTER | {f"b{n}": look(n, network="b") for n in (1, 2, 3)}, answer, **CHANGE)
    assert [max(one.round for one in taken if one.host[0] == name) for name in "ab"] == [last, 5]
    assert [set(run.failures.values()) for run in play.runs] == [{"No."}, set()]


def test_a_member_is_spared_the_least_watch_only_after_one_of_its_version():
    members = [one | {"version": "3.7.0"} if one["id"] == "3" else one for one in CLUSTER["a1"]["members"]]
    _play, taken = run_role(
        SETTINGS, {host: one | {"members": members} for host, one in CLUSTER.items()}, changes, **CHANGE
    )
    assert [(one.host, one.step.hints["is_proven"]) for one in taken[-3:]] == [
        ("a2", False),
        ("a3", False),
        ("a1", True),
    ]


@pytest.mark.parametrize(
    ("third", "words"),
    [
        ({"a3": look(3)}, ["log-level all warn"]),
        ({}, ["Only 2 of 3 members are in this play", "log-level etcd-2 warn"]),
        ({"a3": look(0)}, ["Only 2 of 3 members were reached", "log-level etcd-2 warn", "Next: Once a3 can be"]),
    ],
)
def test_a_setting_is_shown_for_all_members_only_if_each_was_read(third, words):
    def answer(one):
        return {"member": f"etcd-{one.host[1]}", "before": {"log-level": "warn"}}

    text, _failing = summary_of(run_role(SETTINGS, {"a1": look(1), "a2": look(2)} | third, answer)[0])
    assert all(one in " ".join(text.split()) for one in words), text


def test_a_reason_for_the_strategy_that_holds_for_every_member_is_told_once():
    entry = {"action": "defragmented", "strategy": "online", "size_before": 2, "size_after": 1}
    members = [entry | {"id": f"{n}", "name": f"etcd-{n}", "seconds": 1, "reason": "due"} for n in (1, 2, 3)]
    result = {"changed": True, "strategy": "online", "strategy_reason": "here etcd-1 has no detour", "members": members}
    text, _failing = summary_of(run_role(DEFRAG, CLUSTER, lambda _taken: result, snapshot=False)[0])
    assert text.count("strategy is online") == 1, text


def test_no_pause_follows_the_last_move():
    _play, taken = run_role(STORAGE, CLUSTER, changes, backing="original")
    assert [one.step.arguments["settle"] for one in taken[-3:]] == ["30s", "30s", "0"]


@pytest.mark.parametrize(
    ("asked_for", "offers", "turns"),
    [
        ("auto", ["detour", "online", "online"], 3),
        ("auto", ["online"] * 3, 1),
        ("drain", ["drain"] * 3, 3),
        ("online", ["detour"] * 3, 1),
    ],
)
def test_hosts_take_turns_if_one_has_a_gentle_strategy(asked_for, offers, turns):
    def answer(one):
        return changes(one) | {"strategy": offers[int(one.host[1]) - 1]}

    _play, taken = run_role(DEFRAG, CLUSTER, answer, defrag_strategy=asked_for, compact=True)
    compacts = [one.step.arguments["compact"] for one in taken if one.name == "defrag" and not one.step.only_plans]
    assert compacts == [True, False, False][:turns]


@pytest.mark.parametrize(
    ("hosts", "shares"),
    [((1, 2, 3), ["2", "3", "1"]), ((1, 3), ["3", "12"]), ((2,), ["123"]), ((0,), ["123"])],
    ids=["all hosts", "one absent", "limited to one", "no member's host"],
)
def test_each_member_falls_to_exactly_one_turn(hosts, shares):
    _play, taken = run_role(
        DEFRAG, {f"a{n}": look(n) for n in hosts}, lambda one: changes(one) | {"strategy": "detour"}
    )
    assert ["".join(one.step.arguments["members"]) for one in taken[-len(hosts) :]] == shares


def diagnosis(**treatments):
    findings = [{"id": name, "severity": "warning", "treatment": one, "remedy": ""} for name, one in treatments.items()]
    limits = {"quota_percent": 80, "unused_percent": 45, "min_db_size": 1}
    return {"findings": findings, "members": [{}] * 3, "thresholds": limits, "headline": "Trouble."}


def remediate(looks, diagnoses, otherwise=changes, **given):
    diagnoses = iter(diagnoses)
    play, taken = run_role(
        REMEDIATE, looks, lambda one: next(diagnoses) if one.name == "diagnose" else otherwise(one), **given
    )
    rounds = {
        one.round: "glance" if one.step.hints.get("glance") else one.name for one in taken if not one.step.only_plans
    }
    return play.runs[0], list(rounds.values())


def test_under_nospace_the_cure_comes_before_logs_samples_and_leases():
    def answer(one):
        return changes(one) | {"leases": [], "each": []}

    found = [diagnosis(nospace_alarm="defrag"), diagnosis(lease_lost="leases"), diagnosis()]
    run, steps = remediate(FULL, found, answer, tune_leases=True)
    assert steps[:5] == ["glance", "snapshot", "defrag", "read_log", "diagnose"]
    assert steps[5:] == ["look_at_node", "lease_info", "lease_info", "read_log", "diagnose"]
    assert not run.failed


def test_a_nospace_that_may_not_be_cured_gets_the_whole_diagnosis():
    _run, steps = remediate(FULL, [diagnosis(nospace_alarm="compact")] * 2)
    assert steps == ["glance", "read_log", "diagnose"]


def test_a_failed_treatment_is_followed_by_a_diagnosis_and_stays_the_reason():
    run, steps = remediate(
        CLUSTER,
        [diagnosis(fragmented="defrag"), REFUSED | {"msg": "Later."}],
        lambda one: REFUSED if one.name == "snapshot" else changes(one),
    )
    assert (steps[-3:], run.failures) == (["snapshot", "read_log", "diagnose"], {"a1": "No."})


def test_a_limit_that_is_no_size_is_refused_before_any_change():
    run, steps = remediate(FULL, [diagnosis(nospace_alarm="defrag")] * 2, max_quota="plenty")
    assert (steps, "remedy_max_quota" in run.failures["a1"]) == (["glance", "read_log", "diagnose"], True)


def test_a_component_that_fails_stops_the_tuning_of_the_other_nodes():
    nodes = {host: {"key": "uid", "hostname": host, "manifests": {"/m.yaml": "kube-scheduler"}} for host in CLUSTER}
    play, taken = run_role(
        LEASES, nodes, lambda one: REFUSED if one.host == "a2" else {"leases": [], "each": []}, leases_apply=True
    )
    assert acts(taken) == [("lease_info", "a1"), ("leader_election", "a1"), ("leader_election", "a2")]
    assert play.runs[0].failures == {"a1": "No."}
