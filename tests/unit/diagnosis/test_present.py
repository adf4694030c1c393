"""What is said in the present tense is true now, a cause has evidence, and a remedy fits whose etcd it is."""

import time

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._etcd.client import quorum_lost
from ansible_collections.remedy.etcd.plugins.plugin_utils._base import reports
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis import changes
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.observations import Measure, Place
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.output import page
from ansible_collections.remedy.etcd.plugins.plugin_utils._diagnosis.output.summary import backup_line, summary
from ansible_collections.remedy.etcd.plugins.plugin_utils._platforms.advice import makers_way
from ansible_collections.remedy.etcd.plugins.plugin_utils._platforms.record import Task

from tests.unit.diagnosis.helpers import (
    CASES,
    EXPECTED,
    case,
    diagnose,
    diagnose_paths,
    field,
    finding,
    severities,
    slow_read,
    zap,
)
from tests.unit.diagnosis.test_causes import NOSPACE, api_errors, live

KILLED = "Mar  1 10:00:30 cp systemd[1]: etcd.service: Main process exited, code=killed, status=9/KILL\n"
CANCELLED = (
    "W0301 10:00:%02d.000000 1 logging.go:55] [core] grpc: addrConn.createTransport failed to connect to {Addr:"
    ' "127.0.0.1:2379", }. Err: connection error: desc = "transport: authentication handshake failed: context'
    ' canceled"\n'
)
POD = "etcd-1.etcd-headless.shop.svc.cluster.local:2380"


def test_one_member_without_a_leader_does_not_say_that_quorum_is_lost():
    assert "cut off, or quorum is lost" in str(quorum_lost("https://a:2379"))


def test_a_logged_alarm_is_not_said_to_stand():
    assert "was raised" in diagnose(NOSPACE)["headline"]
    assert "stands" not in diagnose(NOSPACE)["headline"]
    assert "NOSPACE" not in " ".join(summary(live(logs={"a": NOSPACE})))
    assert "stands" in live(alarms=[("NOSPACE", "a")])["headline"]


def test_cancelled_requests_are_no_outage_and_a_past_one_is_history():
    assert not severities(diagnose("".join(CANCELLED % second for second in range(50))))
    log = {"kube-apiserver": zap(0, "x", level="info") + api_errors(10, 20, 30)}
    result = live(logs=log, now=time.time())
    assert (result["verdict"], finding(result, "apiserver_etcd_unavailable")["is_over"]) == ("ok", True)
    assert "error" not in " ".join(summary(result))
    assert "<h2>History</h2>" in page.render(result)


def test_a_failure_that_is_over_is_told_in_the_past_tense():
    log = field(1) + zap(10**8, "ready to serve client requests")
    assert finding(diagnose(log), "data_lost")["summary"].startswith("etcd had lost its data: the cluster knew")


def test_gone_needs_a_new_measurement():
    before = diagnose(case(9), case(14))

    def after(*files):
        return {one["id"]: one["after"] for one in changes.changes(before, diagnose(*files))}

    assert after(case(15)) == {"slow_disk": "not judged", "fragmented": "gone"}
    assert after(case(15), "sync percentiles (usec):\n | 99.00th=[  900],")["slow_disk"] == "gone"


def test_a_kill_is_no_symptom_of_slow_requests_and_nor_is_what_comes_an_hour_later():
    slow = "".join(slow_read(second) for second in range(5))
    assert finding(diagnose(slow + KILLED), "member_restarted")["caused_by"] == []
    assert finding(diagnose(slow + api_errors(10, 20)), "apiserver_etcd_unavailable")["caused_by"] == ["slow_requests"]
    assert finding(diagnose(slow + api_errors(3000, 3100)), "apiserver_etcd_unavailable")["caused_by"] == []


def test_a_short_sample_leads_to_a_measurement_and_under_an_alarm_to_nothing():
    slow = [Measure("fsync_p99_ms", 80, "a", "etcd_disk_wal_fsync_duration_seconds", Place(), "in 11 s")]
    assert live(measures=slow)["next"]["command"].endswith("remedy.etcd.storage")
    assert "slow_disk" not in severities(live(measures=slow, alarms=[("NOSPACE", "a")]))


@pytest.mark.parametrize("name", sorted(EXPECTED))
def test_a_summary_fits_a_screen_and_ends_with_one_command(name):
    result = diagnose_paths(CASES / name)
    lines = "\n".join(summary(result)).splitlines()
    assert len(lines) <= 20
    assert sum(line.startswith("Next:") for line in lines) == (result["verdict"] != "ok")
    assert not (result["next"] and result["next"]["command"]) or lines[-1] == result["next"]["command"]


def test_earlier_reports_stay_up_to_a_number(tmp_path):
    path, foreign = tmp_path / "diagnose-a.json", tmp_path / "diagnose-a.mine.json"
    foreign.write_text("")
    for number in range(5):
        reports.write({"number": number}, str, [str(path)], keep=2)
        time.sleep(0.01)
    kept = sorted(set(tmp_path.iterdir()) - {foreign})
    assert [one.read_text().split()[-2] for one in kept] == ["2", "3", "4"]
    assert (kept[-1], foreign.exists(), {one.stat().st_mode & 0o777 for one in kept}) == (path, True, {0o600})


def test_a_page_and_its_json_are_set_aside_under_one_time(tmp_path):
    for _run in range(2):
        reports.write({}, lambda: time.sleep(0.02) or "", [str(tmp_path / "a.json"), str(tmp_path / "a.html")], keep=2)
    assert len({one.stem for one in tmp_path.iterdir()}) == 2


@pytest.mark.parametrize("order", [("raised", "disarmed"), ("disarmed", "raised"), ("raised", "disarmed", "raised")])
def test_lines_that_differ_in_one_word_are_all_read(order):
    log = "".join(zap(second, f"alarm {word}", alarm="NOSPACE") for second, word in enumerate(order))
    result = diagnose(log)
    lanes = [{"alarm": "raised"}.get(mark["kind"], mark["kind"]) for mark in result["timeline"]]
    assert (tuple(lanes), result["errors"]) == (order, [])


@pytest.mark.parametrize(
    ("seconds", "words"), [(1, "1 second"), (74, "74 seconds"), (5400, "90 minutes"), (259200, "3 days")]
)
def test_an_age_is_told_in_a_unit_that_fits(seconds, words):
    assert f"is {words} old" in backup_line({"age": seconds, "rehearsed": True, "path": "/backups"})


@pytest.mark.parametrize("name", [name for name in sorted(EXPECTED) if name.startswith("field")])
def test_no_remedy_for_an_applications_etcd_reaches_the_control_plane(name):
    result = diagnose(zap(0, "added member", level="info", url=f"http://{POD}") + (CASES / name).read_text())
    commands = [line for one in result["findings"] for line in one["remedy"].splitlines() if not line.startswith("#")]
    commands += filter(None, [result["next"] and result["next"]["command"]])
    assert all(
        line.startswith(("kubectl exec --namespace shop etcd-1 ", "kubectl logs --namespace shop etcd-1 "))
        for line in commands
    )


def test_a_remedy_on_k3s_is_that_of_k3s():
    steps = finding(
        diagnose("Mar  1 10:00:00 edge k3s[7]: FATA[0002] temporary etcd: wal: crc mismatch\n"), "data_corrupt"
    )["remedy"]
    assert "--cluster-reset" in steps
    assert "remedy.etcd.re" not in steps


def test_talos_is_not_said_to_renew_its_ca():
    assert makers_way({"platform": "talos"}, Task.RENEW_CERTIFICATES).endswith("but not its CA.")


def test_a_client_without_tls_is_no_cause_of_a_dead_member():
    stray = "".join(zap(at, "rejected connection", error="tls: first record does not look like TLS") for at in (1, 2))
    result = diagnose(stray + zap(9, "prober detected unhealthy status", remote_peer_id="4898d190f9ebdacc"))
    assert finding(result, "member_unreachable")["caused_by"] == []
