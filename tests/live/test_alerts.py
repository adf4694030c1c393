"""From an alert to a fix, with the real Prometheus, Alertmanager and ansible-rulebook."""

import re

import pytest

from tests.lab import programs
from tests.lab.alerting import Rulebook, start_monitoring
from tests.lab.client import EtcdError
from tests.lab.loopback import Cluster
from tests.lab.sandbox import Sandbox
from tests.lab.server_log import History

pytestmark = pytest.mark.xdist_group("alerts")

QUOTA_ALERT = {
    "alert": "etcdDatabaseQuotaLowSpace",
    "expr": "etcd_mvcc_db_total_size_in_bytes / etcd_server_quota_backend_bytes > 0.9",
}


def host_of(cluster, name, **variables):
    local = {"ansible_connection": "local", "ansible_python_interpreter": programs.python39()}
    quick = {"remedy_sample": "1", "remedy_settle": 0, "remedy_snapshot": False, "remedy_report_dir": ""}
    return {name: local | quick | cluster.variables | {"remedy_cluster": name, "remedy_min_db_size": "1MB"} | variables}


def alert(name, cluster, status="firing", **labels):
    return {"status": status, "labels": {"alertname": name, "cluster": cluster, **labels}, "annotations": labels}


def summaries(rulebook):
    return sorted(re.findall(r"== (\w+) \(cluster \w+\): (Treated|Nothing was treated|[A-Z]+)", rulebook.output))


@pytest.mark.long
def test_alerts_are_answered_once_for_each_cluster_and_a_full_database_is_mended(tmp_path):
    with (
        Sandbox("/tmp") as sandbox,
        Cluster(3, flags={"quota-backend-bytes": 8 * 2**20}) as full,
        Cluster(1) as other,
    ):
        hosts = host_of(full, "full", remedy_compact=True) | host_of(other, "other", remedy_allow_downtime=True)
        rulebook = Rulebook(sandbox, {"etcd": {"hosts": hosts}})
        other.fragment(4)
        history, trap = History([*full.members, *other.members]), f"{{{{ lookup('pipe', 'touch {tmp_path}/ran') }}}}"

        fragmented = [alert("etcdDatabaseHighFragmentationRatio", "other")]
        rulebook.wait_until(lambda: rulebook.post(fragmented, token=None) == 401, "the webhook")
        assert rulebook.post(fragmented, token="wrong") == 401
        assert rulebook.post([alert("etcdDatabaseHighFragmentationRatio", "other", "resolved")]) == 200
        rulebook.post([{"status": "firing", "labels": {"alertname": "etcdNoLeader"}}])
        for number in range(10):
            storm = [alert(name, "other", instance=f"{trap} {number}") for name in ("etcdNoLeader", "etcdMembersDown")]
            rulebook.post([*storm, alert("etcdDatabaseQuotaLowSpace", trap), alert(trap, "all")])
        rulebook.wait_until(lambda: "PLAY RECAP" in rulebook.output, "the answer to the storm")
        assert (summaries(rulebook), history.defrags()) == ([("other", "WARNING")], []), rulebook.output
        assert "names the cluster all, but no host" in rulebook.output
        assert 'An alert has no label "cluster"' in rulebook.output

        start_monitoring(sandbox, rulebook, full, "full", [QUOTA_ALERT])
        with pytest.raises(EtcdError, match="space exceeded"):  # noqa: PT012
            for _write in range(500):
                full.clients[0].put("/churn", bytes(100_000))
        rulebook.wait_until(lambda: rulebook.output.count("PLAY RECAP") > 1, "the answer to the quota alert")
        assert summaries(rulebook) == [("full", "Treated"), ("other", "WARNING")], rulebook.output
        full.clients[0].put("/works", "again")
        assert sorted(history.defragmented()) == [member.name for member in full.members]
        assert not (tmp_path / "ran").exists()


@pytest.mark.long
def test_an_alert_is_answered_under_the_brief_callback_with_commands_that_outlast_the_run():
    with Sandbox("/tmp") as sandbox, Cluster(1) as cluster:
        cluster.fragment(4)
        rulebook = Rulebook(sandbox, {"etcd": {"hosts": host_of(cluster, "prod")}}, callback="remedy.etcd.brief")
        rulebook.wait_until(lambda: rulebook.post([alert("etcdNoLeader", "prod")]) == 200, "the webhook")
        rulebook.wait_until(lambda: re.search("ansible-playbook -i|Unexpected", rulebook.output), "the answer")
        assert summaries(rulebook) == [("prod", "WARNING")], rulebook.output
        assert set(re.findall(r"ansible-playbook -i (\S+)", rulebook.output)) == {"inventory"}
        assert "TASK [" not in rulebook.output


@pytest.mark.long
def test_the_label_that_openshift_allows_and_the_older_one_each_name_a_cluster():
    labels = [
        {"remedy_cluster": "a"},
        {"remedy_cluster": "b"},
        {"cluster": "c"},
        {"remedy_cluster": "d", "cluster": "e"},
    ]
    alerts = [{"status": "firing", "labels": {"alertname": "etcdNoLeader", **one}} for one in labels]
    with Sandbox("/tmp") as sandbox, Cluster(1) as cluster:
        hosts = {host: own for name in "abcde" for host, own in host_of(cluster, name).items()}
        rulebook = Rulebook(sandbox, {"etcd": {"hosts": hosts}})
        rulebook.wait_until(lambda: rulebook.post(alerts) == 200, "the webhook")
        rulebook.wait_until(lambda: "PLAY RECAP" in rulebook.output, "the answer")
        assert [name for name, _verdict in summaries(rulebook)] == ["a", "b", "c", "d"], rulebook.output
        assert "An alert has no label" not in rulebook.output


def test_the_rulebook_does_not_start_without_a_token():
    with Sandbox("/tmp") as sandbox:
        rulebook = Rulebook(sandbox, {"etcd": {"hosts": {}}}, token=None)
        rulebook.process.wait(120)
        assert "'REMEDY_ALERT_TOKEN' is undefined" in rulebook.output
