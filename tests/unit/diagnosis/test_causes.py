"""Which finding is the cause of which, what the remedies are, and which of several inputs counts."""

import gzip
import json
import re
from itertools import pairwise
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._host import evidence
from ansible_collections.remedy.etcd.plugins.plugin_utils._copies.holding import Holding
from ansible_collections.remedy.etcd.plugins.plugin_utils._copies.way_back import Loss
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis import report
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.collectors.kubernetes import KubernetesLook
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.collectors.live import members_by_node
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.collectors.reader import read_recent_log
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.observations import (
    Certificate,
    Observations,
    Place,
    Reading,
)
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.output import page
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.output.plan import plan
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.output.summary import summary
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.parsers import metrics
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.rules.catalogue import RULES

from tests.unit.diagnosis.helpers import A, B, C, diagnose, field, finding, severities, slow_read, warnings, zap

DOCS = Path(__file__).parents[3] / "docs"
MIB = 2**20
NOSPACE = zap(100, "alarm raised", alarm="NOSPACE")


def live(down=(), leader="a", logs=None, size=1, in_use=1, running=True, **seen):
    """Three members named a, b and c, with sizes in MiB of a quota of 100."""
    seen = Observations(live=True, voters=3, **{"hosts": {"b": "node2"}, **seen})
    sizes = {"db_size": size * MIB, "db_size_in_use": in_use * MIB, "quota": 100 * MIB}
    for name, member in zip("abc", (A, B, C), strict=True):
        state = {"is_leader": name == leader, "has_leader": bool(leader), **sizes}
        seen.readings.append(
            Reading(name, Place(), member, reachable=name not in down, **({} if name in down else state))
        )
    for name, log in (logs or {}).items():
        read_recent_log(f"the log ({name})", name, log.encode(), 0, seen, running=running)
    return report.diagnose(seen)


def api_errors(*seconds):
    line = "E0301 10:{:02}:{:02}.000000       1 status.go:71] error: etcdserver: request timed out\n"
    return "".join(line.format(*divmod(second, 60)) for second in seconds)


def status(member, index, size, learner=False, **more):
    fields = {"header": {"member_id": int(member, 16)}, "version": "3.5.9", "dbSize": size, "leader": int(A, 16)}
    fields |= {"raftIndex": index, "dbSizeInUse": size // 4, **({"isLearner": True} if learner else {}), **more}
    return json.dumps([{"Endpoint": f"https://{member}:2379", "Status": fields}])


def test_the_catalogue_agrees_with_itself_and_the_docs():
    order = list(RULES)
    table = re.findall(
        r"^\| `(\w+)` \|", (DOCS / "diagnose.md").read_text().split("## Findings")[1].split("\n## ")[0], re.M
    )
    assert sorted(table) == sorted(order)
    assert all(order.index(symptom) > order.index(rule.id) for rule in RULES.values() for symptom in rule.explains)
    declared = {metric for rule in RULES.values() for metric in rule.metrics}
    assert set(metrics.READ) - declared == {"etcd_server_id", metrics.IS_LEADER}
    assert declared <= set(metrics.READ)
    treated = (DOCS / "remediate.md").read_text()
    assert all(f"`{rule.id}`" in treated for rule in RULES.values() if rule.treatments)


def test_errors_from_before_an_alarm_are_not_its_symptoms():
    assert finding(diagnose(NOSPACE, api_errors(10, 20)), "apiserver_etcd_unavailable")["caused_by"] == []
    assert finding(diagnose(NOSPACE, api_errors(110, 120)), "apiserver_etcd_unavailable")["caused_by"] == [
        "nospace_alarm"
    ]


def test_a_certificate_that_has_not_expired_causes_nothing():
    result = live(down="b", logs={"b": field(1)}, certificates=[Certificate("peer certificate", 20)])
    assert list(severities(result)) == ["data_lost", "cert_problem", "member_unreachable"]
    assert finding(result, "member_unreachable")["caused_by"] == ["data_lost"]
    assert finding(result, "data_lost")["remedy"].endswith("remedy.etcd.rejoin -e remedy_replace_member=node2")


def test_the_crash_of_a_member_without_data_is_not_a_second_finding():
    crash = zap(0, "tocommit(9) is out of range [lastIndex(0)]. Was the raft log corrupted?").replace("warn", "panic")
    loss = Loss("node2 has lost its data.", ["node2"], "Refill it.", "rejoin", of_the_cluster=False)
    result = live(down="b", logs={"b": crash}, holdings=[Holding("node2", "b")], loss=loss)
    assert list(severities(result)) == ["data_lost", "member_unreachable"]
    assert finding(result, "member_unreachable")["caused_by"] == ["data_lost"]


def test_a_cause_touches_the_same_member():
    result = live(down="c", logs={"b": field(17)})
    assert severities(result)["file_limit"] == "warning"
    assert finding(result, "member_unreachable")["caused_by"] == []


@pytest.mark.parametrize(("days", "severity"), [(31, None), (29, "warning"), (7.5, "warning"), (6.5, "critical")])
def test_a_certificate_warns_at_30_days_and_is_critical_at_7(days, severity):
    result = live(certificates=[Certificate("CA", 900), Certificate("apiserver-etcd-client certificate", days)])
    assert severities(result).get("cert_problem") == severity
    assert all(one["remedy"].endswith("certificates -e remedy_renew=true") for one in result["findings"])


def test_a_paused_member_is_back_once_the_complaints_end():
    paused = "".join(
        zap(second, "failed to reach the peer URL", remote_member_id=B, error="context deadline exceeded")
        for second in (0, 15)
    )
    assert warnings(diagnose(paused)) == {"member_unreachable"}
    assert "only paused" in " ".join(diagnose(paused)["unknown"])
    assert warnings(diagnose(paused + zap(60, "compact tree index"))) == set()
    own = zap(-9, "restarting local member", local_member_id=B) + zap(20, "compact tree index")
    assert warnings(diagnose(paused, own)) == set()


def test_the_status_with_the_highest_raft_index_counts():
    old, new = status(A, 5, 50 * MIB, errors=["memberID:1 alarm:CORRUPT"]), status(A, 900, 2030 * MIB)
    table = f"| https://{A}:2379 | {A} | 3.5.9 | 20 kB | true | false | 2 | 7 | 7 | |"
    for files in ((old, new), (new, old), (new, table), (new + "\n" + table,)):
        assert warnings(diagnose(*files)) == {"fragmented", "quota_pressure"}


def test_a_log_beside_its_own_copy_counts_once():
    log = "".join(slow_read(second + 0.5) for second in range(30))
    older = gzip.compress(log[: len(log) // 3].encode())
    for copy in (gzip.compress(log.encode()), older):
        assert "slow work 30 times" in finding(diagnose(log, copy), "slow_requests")["summary"]
    assert "slow work 60 times" in finding(diagnose(log, log.replace("2.5s", "2.6s")), "slow_requests")["summary"]


def test_a_lost_micro_sign_makes_no_seconds():
    log = slow_read(0, "350.5µs").encode("cp1252")
    assert severities(diagnose(log)) == {"slow_requests": "info"}


def test_a_learner_is_not_sent_to_defrag():
    row = f"| https://b:2379 | {B} | 3.6.1 | 3.6.0 | 2.1 GB | 300 MB | 86% | 0 B | false | true | 2 | 7 | 7 | |"
    for text in (status(B, 7, 2000 * MIB, learner=True), row):
        result = diagnose(text)
        assert set(severities(result)) == {"fragmented", "quota_pressure"}
        assert not any(one["treatment"] or "remedy.etcd.defrag" in one["remedy"] for one in result["findings"])


def test_a_peer_port_of_any_number_is_no_dead_member():
    result = diagnose(field(27).replace("2380", "7001"))
    assert (result["verdict"], result["figures"]["members"]) == ("ok", 1)
    assert "is a peer address" in " ".join(result["unknown"])


def test_stops_under_nospace_are_not_blamed_on_the_cpu():
    log = NOSPACE + slow_read(170) + zap(180, "received signal; shutting down")
    restarted = finding(diagnose(log), "member_restarted")
    assert ("exclude=NOSPACE" in restarted["summary"], "CPU" in restarted["summary"]) == (True, False)
    assert "nospace_alarm" in restarted["caused_by"]


def test_an_alarm_leads_the_headline_and_is_on_the_timeline():
    result = diagnose(NOSPACE, status(A, 9, 2047 * MIB))
    assert result["headline"].startswith("Writes were refused. Up to 75% of the database is unused")
    assert [mark["kind"] for mark in result["timeline"]] == ["alarm"]
    assert "Alarms and refusals" in page.render(result)
    assert "was disarmed since" in " ".join(diagnose(field(18))["unknown"])


@pytest.mark.parametrize(
    ("result", "commands"),
    [
        (live(down="bc", leader=None), ["restore -e remedy_restore_from=survivors --check"]),
        (live(down="b"), ["rejoin -e remedy_replace_member=node2", "rejoin -e remedy_remove_member=b"]),
        (live(alarms=[("CORRUPT", "")], diverged=["b"]), ["rejoin -e remedy_replace_member=node2"]),
        (
            diagnose("alarm:CORRUPT"),
            [
                "status -e remedy_hashes=true",
                "rejoin -e remedy_replace_member=HOST",
                "restore -e remedy_restore_from=BACKUP --check",
            ],
        ),
    ],
    ids=["no leader", "a member is down", "corrupt, live", "corrupt, from a file"],
)
def test_an_emergency_gets_its_commands_and_no_treatment(result, commands):
    planned = plan(result, True, True, True, "8GiB")
    assert planned["treats"] == []
    assert [line.partition("remedy.etcd.")[2] for line in planned["lines"] if line.startswith("  a")] == commands
    assert all(above.startswith("  # If") for above, line in pairwise(planned["lines"]) if "remove_member" in line)
    assert all(command in page.render(result) for command in commands)
    assert summary(result)[-1].endswith(f"\n{result['next']['command']}")


def keyspace(live_mib, history_mib):
    usage = {"keys": 9, "live_bytes": live_mib * MIB, "history_bytes": history_mib * MIB}
    group = {
        "resource": "configmaps",
        "namespace": "ci",
        "writers": ["helm"],
        "command": "kubectl get configmaps -n ci",
    }
    return usage | {"groups": [usage | group]}


def test_the_alarm_is_cleared_first_where_a_defrag_is_enough_for_that():
    result = live(size=100, in_use=80, alarms=[("NOSPACE", "a")], keyspace=keyspace(10, 70))
    assert result["next"]["command"].endswith("remedy.etcd.defrag")
    assert finding(result, "quota_pressure")["remedy"].endswith("remedy_compact=true")
    planned = plan(result, False, False, False)
    assert planned["treats"] == ["nospace_alarm"]
    assert [line.split()[-1] for line in planned["lines"] if "ansible-playbook" in line] == ["remedy_compact=true"]


def test_live_data_gets_both_ways_out():
    result = live(size=100, in_use=98, alarms=[("NOSPACE", "a")], keyspace=keyspace(95, 1))
    planned = " ".join(plan(result, False, False, False)["lines"])
    for words in ("configmaps in ci take", "kubectl get configmaps -n ci", "remedy_max_quota=200MiB"):
        assert planned.count(words) == 1, planned
    assert "configmaps in ci take" in " ".join(" ".join(summary(result)).split())
    assert summary(result)[-1].startswith("Next: First stop helm, or the database fills again.")
    assert summary(result)[-1].endswith("\nkubectl get configmaps -n ci")
    assert 'id="keyspace"' in page.render(result)
    raised = plan(result, False, False, False, "128MiB")
    assert (raised["treats"], raised["quota"], raised["defrag"]) == (["quota_pressure", "nospace_alarm"], True, False)


def test_history_is_sent_to_compaction_alone():
    result = live(size=100, in_use=98, alarms=[("NOSPACE", "a")], keyspace=keyspace(5, 90))
    assert finding(result, "nospace_alarm")["remedy"].endswith("remediate -e remedy_compact=true")


@pytest.mark.parametrize("in_use", range(50, 101, 5))
def test_the_two_findings_about_the_quota_never_contradict_each_other(in_use):
    result = live(size=100, in_use=in_use, alarms=[("NOSPACE", "a")])
    text = " ".join(one["summary"] for one in result["findings"])
    assert ("would make room" in text) != ("will not help" in text)
    assert all(one["treatment"] in RULES[one["id"]].treatments for one in result["findings"])


def test_a_nodes_pod_log_is_not_read_again_under_another_name():
    seen, name = Observations(), "cp-1-0a1b2c3d"
    pod = {"metadata": {"name": "etcd-cp-1", "namespace": "kube-system"}, "spec": {"nodeName": "cp-1"}}
    pod["status"] = {"containerStatuses": [{"name": "etcd"}]}

    class Kube:
        def get(self, path):
            return None

        def items(self, path, **query):
            return [pod] if path.endswith("/pods") else []

        def request(self, *arguments, **options):
            return slow_read(0).encode()

    assert KubernetesLook(Kube(), seen, 900, members_by_node([name])).run({name}) == {name}
    assert seen.sources == []


def test_openshifts_scheduler_log_is_found(tmp_path, monkeypatch):
    folder = tmp_path / "openshift-kube-scheduler_openshift-kube-scheduler-cp-1_1f/kube-scheduler"
    folder.mkdir(parents=True)
    (folder / "0.log").write_text("a line\n")
    monkeypatch.setattr(evidence, "POD_LOGS", str(tmp_path))
    monkeypatch.setattr(evidence, "_journal", lambda *options: "")
    member = {"member": "cp-1", "runs_under": "kubelet", "pid": None, "data_dir": None}
    assert [log["member"].split()[0] for log in evidence.logs([member], 60)] == ["cp-1", "kube-scheduler"]


@pytest.mark.parametrize(("down", "found"), [("b", {"out_of_memory", "member_unreachable"}), ("", set())])
def test_the_kernels_kill_of_an_etcd_counts_only_if_the_member_ended(down, found, monkeypatch):
    monkeypatch.setattr(evidence, "_journal", lambda *options: field(9) + field(30))
    assert warnings(live(down=down, logs={"b": evidence._memory_kills(60).decode()})) == found


@pytest.mark.parametrize(("name", "severity"), [("d", "critical"), ("b", "info")])
def test_a_removed_member_is_back_only_if_it_is_among_those_that_answer(name, severity):
    log = zap(100, "server error", error="the member has been permanently removed from the cluster")
    result = live(logs={name: log}, hosts={name: "node2"})
    assert severities(result)["member_removed"] == severity
    assert ("replace_member=node2" in finding(result, "member_removed")["remedy"]) == (severity == "critical")


@pytest.mark.parametrize(("name", "running", "stands"), [("d", False, True), ("d", True, False), ("b", False, False)])
def test_a_stopped_host_that_is_no_member_has_not_served_since_its_failure(name, running, stands):
    log = zap(100, "discovery failed", error="member 9e81973e0becd7b0 has already been bootstrapped")
    (found,) = live(logs={name: log}, hosts={name: "node2"}, running=running)["findings"]
    assert (found["severity"] == "critical", "has served since" in found["summary"]) == (stands, not stands)


def test_a_flood_of_one_error_that_a_rule_knows_is_not_listed_as_unexplained():
    """A flood is sampled, and the rule's samples are not those of the search for errors."""
    sent = ("request sent was ignored due to cluster ID mismatch", "error")
    received = ("request cluster ID mismatch", "warn")
    lines = [
        zap(100 + number / 10, message, level=level, remote_peer_id=A)
        for number, (message, level) in enumerate([sent, received, received] * 1500)
    ]
    result = live(logs={"b": "".join(lines)})
    assert (severities(result), result["errors"]) == ({"cluster_id_mismatch": "info"}, [])


def test_a_learner_that_catches_up_as_kubeadm_joins_it_is_no_unexplained_error():
    early = zap(100, "rejecting promote learner: learner is not ready", level="error", learner_ready_percent=0)
    ready = zap(101, "ready to serve client requests", level="info")
    assert diagnose(early + ready)["errors"] == []
    assert diagnose(early.replace("rejecting promote", "doubting") + ready)["errors"]
