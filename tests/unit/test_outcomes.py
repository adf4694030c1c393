"""A role's summary stays true when its work stops half-way."""

import re

import pytest
from ansible_collections.remedy.etcd.plugins.plugin_utils._defrag import outcome as defrag
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.outcome import ClusterRun
from ansible_collections.remedy.etcd.plugins.plugin_utils._storage import outcome as storage
from ansible_collections.remedy.etcd.plugins.plugin_utils._timing import outcome as timing

NAMES = ("m1", "m2", "m3")


def drained(name, failed=False):
    figures = {"size_before": 9, "size_after": 1, "seconds": 1, "forecast_seconds": 1, "reason": "why"}
    action = "failed" if failed else "defragmented"
    members = [{"id": one, "name": one, "action": action if one == name else "skipped"} | figures for one in NAMES]
    return {"changed": True, "failed": failed, "members": members, "reclaimed_bytes": 0 if failed else 8}


def timed(name, failed=False):
    before, after = ({"heartbeat_interval": value, "election_timeout": 10 * value} for value in (0.1, 0.5))
    figures = {"round_trip": None, "suggested": None}
    return {"changed": True, "failed": failed, "member": name, "before": before, "after": after} | figures


def moved(name, failed=False):
    before, after = ({"backing": value, "size": None, "device": None} for value in ("original", "volume"))
    return {"changed": True, "failed": failed, "member": name, "before": before, "after": after, "downtime_seconds": 0}


def outcome_of(role, result, done, check_mode=False, failed=False):
    records = {"plan": {name: result(name) for name in NAMES}, "done": done}
    variables = {"defrag_strategy": "drain", "backing": "volume"}
    looks = {name: {"discovery": {"member_id": name}, "variables": variables} for name in NAMES}
    failures = {"m2": "It broke."} if failed else {}
    outcome = role.outcome(ClusterRun("one", check_mode, looks, "m1", records=records, failures=failures))
    return outcome, [re.split(r"\s{2,}", line)[1] for line in outcome.table[1:]]


ROLES = pytest.mark.parametrize(
    ("role", "result", "past", "planned"),
    [
        (defrag, drained, "defragmented", "would defragment"),
        (timing, timed, "changed", "would change"),
        (storage, moved, "moved", "would move"),
    ],
)


@ROLES
def test_check_mode_says_planned(role, result, past, planned):
    outcome, actions = outcome_of(role, result, {}, check_mode=True)
    assert outcome.verdict.startswith("Planned: ")
    assert past not in outcome.verdict.lower()
    assert actions == [planned] * 3


@ROLES
def test_after_a_failure_a_plan_is_not_shown_as_done_or_still_to_come(role, result, past, planned):
    outcome, actions = outcome_of(role, result, {"m1": result("m1"), "m2": result("m2", failed=True)}, failed=True)
    assert actions == [past, "failed", "not started"]
    assert re.search(r"(Defragmented 1 of 3 members| m1)\.", outcome.verdict)
    assert not outcome.next_steps

    outcome, actions = outcome_of(role, result, {}, failed=True)
    assert actions == ["not started"] * 3
    assert outcome.verdict in ("", "No member was defragmented.")
