"""etcd's own timing: what is valid, what is suggested, and where it is written."""

import pytest
import yaml
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._members.settings import (
    in_config_file,
    in_manifest,
    in_service,
    require_plain,
)
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.installation import Installation, Setting
from ansible_collections.remedy.etcd.plugins.plugin_utils._timing import policy
from ansible_collections.remedy.etcd.plugins.plugin_utils._timing.policy import Timing, TimingOptions

UNIT, VENDOR = "/etc/systemd/system/etcd.service", "/lib/systemd/system/etcd.service"
DROP_IN, ENV = f"{UNIT}.d/zz-remedy-etcd.conf", "/etc/etcd.env"
VALUES = {"election-timeout": "2500"}


@pytest.mark.parametrize("pair", [("250", "5000"), ("250ms", "5s"), ("0.25", "5")])
def test_values_are_read_in_etcds_habit_and_in_ours(pair):
    assert TimingOptions.parse(None, *pair) == TimingOptions(250, 5000)


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        (("100ms", "499ms"), "at least 5 x"),
        (("1s", "50001"), "above 50s"),
        (("0", "1s"), "at least 10ms"),
        (("100.5ms", "1s"), "whole milliseconds"),
        (("fast", None), "not a duration"),
    ],
)
def test_invalid_timings_are_refused(pair, cause):
    with pytest.raises(RemedyError, match=cause):
        TimingOptions.parse(None, *pair)


def test_a_step_that_would_cause_elections_is_refused():
    policy.require_safe_step(policy.PROFILES["slower"], policy.PROFILES["standard"])
    with pytest.raises(RemedyError, match="Lower heartbeat_interval on all members first"):
        policy.require_safe_step(Timing(1000, 10000), policy.PROFILES["standard"])


def test_the_suggestion_follows_the_slowest_link():
    series = 'etcd_network_peer_round_trip_time_seconds_{}{{To="{}"}} {}\n'
    rows = [("sum", "a", 0.01), ("count", "a", 10), ("sum", "b", "2.3e+00"), ("count", "b", 10), ("count", "c", 0)]
    round_trip = policy.slowest_round_trip(["", "".join(series.format(*row) for row in rows)])
    assert (policy.suggest(round_trip), policy.suggest(0.001)) == (Timing(250, 2500), Timing(100, 1000))
    assert policy.slowest_round_trip([""]) is None


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        (
            "environment",
            {ENV: '#ETCD_ELECTION_TIMEOUT=1\r\nETCD_ELECTION_TIMEOUT="900"\r\n'},
            {ENV: ('"900"', '"2500"')},
        ),
        (None, {ENV: "A=1"}, {ENV: ("A=1", "A=1\nETCD_ELECTION_TIMEOUT=2500\n")}),
        ("environment", {}, {DROP_IN: ("", "[Service]\nEnvironment=ETCD_ELECTION_TIMEOUT=2500\n")}),
        (
            "flag",
            {UNIT: "# --election-timeout=1\nExecStart=etcd \\\n --election-timeout 900\\\n"},
            {UNIT: ("900", "2500")},
        ),
        ("flag", {ENV: 'OPTIONS="--election-timeout=900"\n'}, {ENV: ("900", "2500")}),
        (
            "flag",
            {VENDOR: "ExecStart=etcd --election-timeout=9\n"},
            {UNIT: ("", "ExecStart=etcd --election-timeout=2500\n")},
        ),
    ],
)
def test_a_service_is_edited_where_the_setting_lives(kind, before, after):
    settings = {"election-timeout": Setting("900", kind, "")} if kind else {}
    installation = Installation(
        "systemd", "systemd", "", settings=settings, unit="etcd.service", environment_files=[ENV]
    )
    texts = dict.fromkeys([UNIT, DROP_IN, ENV]) | before
    expected = texts | {path: (texts[path] or "").replace(*change) for path, change in after.items()}
    assert in_service(texts, [VENDOR if VENDOR in before else UNIT], installation, VALUES) == expected


def test_a_flag_from_a_wrapper_script_is_refused():
    installation = Installation(
        "systemd", "systemd", "", settings={"election-timeout": Setting("9", "flag", "")}, unit="etcd.service"
    )
    with pytest.raises(RemedyError, match="script or drop-in"):
        in_service({UNIT: "ExecStart=/start.sh\n", DROP_IN: None}, [UNIT], installation, VALUES)


def test_config_files_and_manifests():
    assert in_config_file("election-timeout: 900  # ms\n", "", VALUES) == "election-timeout: 2500  # ms\n"
    assert in_config_file("name: a\n", "", VALUES) == "name: a\nelection-timeout: 2500\n"
    pod = "spec:\n  containers:\n  - name: etcd\n    command:\n    - etcd\n"
    assert in_manifest(pod, "", VALUES) == pod + "    - --election-timeout=2500\n"
    with_variable = pod + "    env: [{name: ETCD_ELECTION_TIMEOUT, value: '900'}]\n"
    assert in_manifest(with_variable, "", VALUES) == with_variable.replace("900", "2500")


POD = "spec:\n  containers:\n  - name: etcd\n    command:\n    - etcd\n{}    image: etcd  # pinned\n"


@pytest.mark.parametrize(
    ("before", "values", "after"),
    [
        ("    - --a=1\n    - --b\n    - '2'\n    - --c\n", {"a": None, "b": None}, "    - --c\n"),
        ("    - --a=1\n    - --b=2\n", {"a": None, "b": "3", "absent": None}, "    - --b=3\n"),
        ("    - --a\n    - --ab=1\n", {"a": None}, "    - --ab=1\n"),
        ("    env:\n    - name: ETCD_A\n      value: '1'\n    - name: B\n", {"a": None}, "    env:\n    - name: B\n"),
        ("    env: [{name: ETCD_A, value: '1'}, {name: B}]\n", {"a": None}, "    env: [{name: B}]\n"),
        ("    env:\n    - name: ETCD_A\n      value: '1'\n", {"a": None}, "    env:\n     []\n"),
    ],
)
def test_settings_are_removed_from_a_manifest(before, values, after):
    assert in_manifest(POD.format(before), "", values) == POD.format(after)


def test_a_config_file_gets_each_setting_in_its_own_form():
    values = {"old": None, "peer-cert-file": "/p.crt", "grpc-keepalive-interval": "1m", "log-outputs": "a,b"}
    values |= {"enable-pprof": "true", "auto-compaction-retention": "1h", "key-file": None}
    assert yaml.safe_load(in_config_file("# ours\nold: 1\nname: a\n", "", values)) == {
        "name": "a",
        "peer-transport-security": {"cert-file": "/p.crt"},
        "grpc-keepalive-interval": 60 * 10**9,
        "log-outputs": ["a", "b"],
        "enable-pprof": True,
        "auto-compaction-retention": "1h",
    }


@pytest.mark.parametrize(
    ("kind", "value", "path", "before", "after"),
    [
        ("environment", None, ENV, "A=1\nETCD_X='1 2'\nETCD_XY=2\n", "A=1\nETCD_XY=2\n"),
        ("environment", None, UNIT, 'Environment=A=1\nEnvironment="ETCD_X=1"\n', "Environment=A=1\n"),
        ("environment", None, UNIT, "Environment=A=1 ETCD_X=1 B=2\n", "Environment=A=1  B=2\n"),
        ("flag", None, UNIT, "ExecStart=etcd --x 1 --xy=2\n", "ExecStart=etcd  --xy=2\n"),
        ("flag", None, UNIT, "ExecStart=etcd \\\n --x='1' \\\n --y\n", "ExecStart=etcd \\\n  \\\n --y\n"),
        ("flag", "false", UNIT, "ExecStart=etcd --x --y=1\n", "ExecStart=etcd --x=false --y=1\n"),
        ("flag", "false", UNIT, "ExecStart=etcd --x \\\n --y\n", "ExecStart=etcd --x=false \\\n --y\n"),
    ],
)
def test_any_setting_of_a_service_is_set_or_removed(kind, value, path, before, after):
    settings = {"x": Setting("1", kind, "")}
    installation = Installation(
        "systemd", "systemd", "", settings=settings, unit="etcd.service", environment_files=[ENV]
    )
    texts = dict.fromkeys([UNIT, DROP_IN, ENV]) | {path: before}
    assert in_service(texts, [UNIT], installation, {"x": value}) == texts | {path: after}


@pytest.mark.parametrize("value", ["", "a b", "1\nExecStartPre=/bin/true", "%h", "$(HOME)", '"', "a;b"])
def test_a_value_that_would_need_quoting_is_refused(value):
    with pytest.raises(RemedyError, match="cannot be written safely"):
        require_plain({"log-level": value})
