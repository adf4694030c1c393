"""A restore's plan: its revision, the members it leaves out, and what a second run finishes."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._copies.copy import Branch, Position
from ansible_collections.remedy.etcd.plugins.plugin_utils._base import owners
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore import planning
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.model import RestoreOptions

from tests.unit.copies.world import PEERS
from tests.unit.recovery.hosts import DATA, MEMBERS, NOW, OPTIONS, PLAN, RESTORED, ROLLBACK, at, host, plan_for, serving


def test_the_revision_rises_above_every_record_and_keeps_to_14_digits_whatever_the_clock():
    assert PLAN.revision == NOW * 10**4
    hosts = [at("a", "done", data=None), at("b", "done")]
    assert all(PLAN.revision < plan_for(hosts, now).revision < 10**14 for now in (0, NOW, NOW + 9, 100 * NOW))


def test_a_restore_that_finds_no_record_gets_past_one_of_five_minutes_earlier():
    second = plan_for([at("a", "done")], NOW + 30)
    assert plan_for([host("a")], NOW + 330).revision > second.revision + 10**6


def test_a_cluster_that_release_1_1_0_restored_goes_on_from_its_long_revision():
    long = DATA.restored("new", NOW * 10**6, Branch("old", 31, Position(), ("old",)))
    assert plan_for([host("a", long)], NOW + 3600).revision == (NOW + 3600) * 10**6


def test_those_left_out_are_named_and_a_majority_of_them_is_noticed():
    two, one = plan_for([host("a"), host("b")]), plan_for([host("a"), host("new", None)])
    assert (two.left_out, two.left_out_can_elect) == (["c"], False)
    assert (one.left_out, one.left_out_can_elect) == (["b", "c"], True)


@pytest.mark.parametrize(("configured", "members"), [(PEERS, []), ({}, MEMBERS)])
def test_a_member_whose_name_the_data_lacks_is_left_out_once_and_by_name(configured, members):
    nameless = [*MEMBERS[:2], MEMBERS[2] | {"id": "3f", "name": ""}]
    lists = {"a": nameless, "b": members or nameless}
    plan = plan_for([host(name, DATA.as_member(name, members=lists[name]), configured=configured) for name in "ab"])
    assert (plan.left_out, plan.left_out_can_elect) == (["c"], False)


@pytest.mark.parametrize(
    ("hosts", "finishing"),
    [
        ([at("a", "staged"), at("b", "staged"), at("c", "staged")], None),
        ([at("a", "set_aside"), at("b", "staged"), at("c", "staged")], "abc"),
        ([at("a", "done"), at("b", "done"), at("c", "staged")], "abc"),
        ([at("a", "done"), at("b", "start"), at("c", "start", data=None)], "ab"),
        ([at("a", "start"), at("b", "start"), at("c", "install", fenced_by=None, fenced_by_other=True)], "ab"),
        ([at("a", "done"), at("b", "done"), at("c", "install", fenced_by=None)], None),
        ([at("a", "done"), at("b", "done"), at("c", "done")], None),
        ([at("a", "start")], None),
    ],
    ids=["untouched", "begun", "one behind", "one wiped", "one in a rejoin", "one rejoined", "finished", "a minority"],
)
def test_a_second_run_finishes_only_what_has_begun_and_only_on_the_restored_data(hosts, finishing):
    found = planning.interrupted(hosts, OPTIONS)
    assert (found and "".join(one.host for one in found[1])) == finishing
    assert found is None or found[0] == PLAN
    assert planning.interrupted(hosts, RestoreOptions("/another/source")) is None


@pytest.mark.parametrize(
    ("hosts", "is_resumed"),
    [
        ([at("a", "start"), at("b", "start"), at("c", "start")], False),
        ([at("a", "start", data=RESTORED.put()), at("b", "start"), at("c", "staged")], False),
        ([at("a", "start"), at("b", "start"), at("c", "staged")], True),
    ],
    ids=["all have started", "clients have written", "still switching"],
)
def test_a_rollback_is_not_answered_by_finishing_an_old_restore(hosts, is_resumed):
    assert bool(planning.interrupted(hosts, ROLLBACK)) == is_resumed


def test_a_journal_of_release_1_1_0_is_finished():
    record = json.loads((Path(__file__).parents[2] / "compatibility/1.1.0/restore-journal.json").read_text())["restore"]
    data = replace(RESTORED, cluster_id=record["cluster_id"])
    plan, _hosts = planning.interrupted([host(name, data, restore=record) for name in "abc"], OPTIONS)
    assert (plan.id, plan.revision) == (record["id"], record["revision"])


def test_an_attempt_is_dropped_only_if_its_run_is_dead_nobody_switched_and_the_cluster_serves():
    def attempt(owner="elsewhere", idle=7200):
        return {"id": "x", "owner": owner, "idle": idle}

    def dropped(waiting, other):
        return planning.abandoned_attempts([at("a", "staged", attempt=waiting), other])

    assert dropped(attempt(), serving("b", DATA)) == {"a": "x"}
    assert dropped(attempt(), host("b")) == {}
    assert dropped(attempt(idle=60), serving("b", DATA)) == {}
    assert dropped(attempt(owners.of_process(os.getpid())), serving("b", DATA)) == {}
    assert dropped(attempt(), at("b", "start", running=True, serving=["https://b:2379"])) == {}
