"""Which role answers which alert."""

import pytest
from ansible_collections.remedy.etcd.plugins.plugin_utils._fleet.alerts import answer

CLUSTERS = {"a1": "a", "a2": "a", "b1": "b", "unnamed": None, "numbered": 7}


def alert(name, cluster):
    return {"alertname": name, "cluster": cluster}


def test_a_cluster_gets_one_role_for_all_of_its_alerts():
    alerts = [alert("etcdNoLeader", "a"), alert("etcdDatabaseQuotaLowSpace", "a"), alert("etcdMembersDown", "b")]
    hosts, warnings = answer([*alerts, alert("Unheard", "7")], CLUSTERS)
    assert (hosts, warnings) == ({"remediate": ["a1", "a2"], "diagnose": ["b1", "numbered"]}, [])


def test_the_label_that_openshift_allows_is_enough_and_wins():
    alerts = [
        {"alertname": "etcdNoLeader", "remedy_cluster": "a"},
        alert("etcdNoLeader", "7") | {"remedy_cluster": "b"},
    ]
    assert answer(alerts, CLUSTERS) == ({"remediate": [], "diagnose": ["a1", "a2", "b1"]}, [])


@pytest.mark.parametrize("label", ["", "None", "all", "a1", "a,b", "*", "{{ 7 }}", "a\nb"])
def test_a_label_is_no_pattern_and_no_template(label):
    hosts, (warning,) = answer([alert("etcdDatabaseQuotaLowSpace", label)], CLUSTERS)
    assert hosts == {"remediate": [], "diagnose": []}
    assert not set(warning) & set("{\n")
