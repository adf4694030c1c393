"""Which leases a stall costs, and that the advice is a way that works."""

import re

import pytest
from ansible_collections.remedy.etcd.plugins.plugin_utils._leases.risk import assess


def held(name, duration=15, managed_by=None, advice=None):
    usual = {"renew_deadline": 10, "retry_period": 2, "tolerated_outage": 8}
    timings = usual if duration == 15 else dict.fromkeys(usual)
    known = {"lease_duration": duration, "managed_by": managed_by, "advice": advice}
    return {"namespace": "kube-system", "name": name, "active": True, **timings, **known}


@pytest.mark.parametrize(("stall", "on_k3s", "ends"), [(8, True, False), (8.1, True, True), (100, False, False)])
def test_unknown_leases_of_k3s_are_its_defaults(stall, on_k3s, ends):
    assert assess(None, stall, on_k3s).ends_server == ends


def test_another_programs_lease_does_not_end_k3s():
    risk = assess([held("k3s", 45), held("autoscaler")], 10, True)
    assert (risk.names, risk.ends_server) == (["kube-system/autoscaler"], False)


@pytest.mark.parametrize("stall", [9, 30, 70, 75, 79, 300])
def test_following_the_advice_lifts_the_refusal(stall):
    before = {"kube-scheduler": 15, "k3s-etcd": 45}
    advice = assess([held(*one) for one in before.items()], stall, False).advice
    patterns = {"kube-scheduler": r"leader-elect-lease-duration=(\d+)s", "k3s-etcd": r"ELECTION_LEASE_DURATION=(\d+)s"}
    after = {name: int(found[1]) for name, pattern in patterns.items() if (found := re.search(pattern, advice))}
    assert after
    assert not assess([held(*one) for one in (before | after).items()], stall, False).ends_server


def test_the_playbook_is_advised_only_for_what_it_can_tune():
    rke2 = held("kube-scheduler", managed_by="operator", advice="Use kube-scheduler-arg.")
    assert assess([rke2], 10, False).advice == "kube-system/kube-scheduler: Use kube-scheduler-arg."
    assert "the others first with the remedy.etcd.leases" in assess([rke2, held("autoscaler")], 10, False).advice
