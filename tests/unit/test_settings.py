"""What the settings module accepts, refuses and warns of."""

import math
from dataclasses import replace

import pytest
import yaml
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._discovery.settings import from_config, from_flags
from ansible_collections.remedy.etcd.plugins.plugin_utils._members.settings import in_config_file
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.cluster import Cluster, Member
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.installation import Installation
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.outcome import ClusterRun
from ansible_collections.remedy.etcd.plugins.plugin_utils._settings import quota
from ansible_collections.remedy.etcd.plugins.plugin_utils._settings.outcome import describe
from ansible_collections.remedy.etcd.plugins.plugin_utils._settings.raising import plan_raise
from ansible_collections.remedy.etcd.plugins.plugin_utils._settings.values import differing, parse_settings, settings_of
from ansible_collections.remedy.etcd.plugins.plugin_utils._settings.vetting import require_probed_port

MIB, GIB = 2**20, 2**30
MEMBER = Member("1", "a", db_size=100 * MIB, known_quota=GIB)


@pytest.mark.parametrize(
    "given",
    [
        {"quota-backend-bytes": "4GiB", "pre-vote": True, "log-level": None},
        {"--quota-backend-bytes": 4 * GIB, "pre_vote": " true ", "ETCD_LOG_LEVEL": None},
        "{quota-backend-bytes: 4 GiB, pre-vote: yes, log-level: null}",
        "quota-backend-bytes=4096MiB pre-vote=true log-level=null",
    ],
)
def test_every_spelling_gives_the_same_settings(given):
    assert parse_settings(given) == {"quota-backend-bytes": "4294967296", "pre-vote": "true", "log-level": None}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"name": "b"}, "identity"),
        ({"ETCD_INITIAL_CLUSTER_TOKEN": None}, "membership"),
        ({"listen-peer-urls": "http://a:1"}, "identity"),
        ({"data-dir": "/tmp"}, "storage"),
        ({"force-new-cluster": True}, "restore"),
        ({"version": False}, "not a setting"),
        ({"unsafe-no-fsync": 1}, "loses data"),
        ({"quota-backend-bytes": "lots"}, "not a size"),
        ({"log-level": "info\nETCD_NAME=b"}, "safely"),
        ({"log-level": ""}, "null"),
        ({"log-level": "info", "log_level": "warn"}, "twice"),
        ("{quota-backend-bytes:", "Write it like"),
        (["log-level"], "not a mapping"),
    ],
)
def test_refusals(given, cause):
    with pytest.raises(RemedyError, match=cause):
        parse_settings(given)


def test_a_config_files_forms_are_not_a_difference():
    text = "pre-vote: true\ncipher-suites: [A, B]\ngrpc-keepalive-timeout: 20000000000\nauto-compaction-retention: '1'"
    installation = Installation(platform="systemd", runs_under="systemd", origin="", settings=from_config(text, ""))
    same = {"pre-vote": "true", "cipher-suites": "A,B", "grpc-keepalive-timeout": "20s", "log-level": None}
    other = {
        "pre-vote": "false",
        "cipher-suites": "A",
        "grpc-keepalive-timeout": "2s",
        "auto-compaction-retention": "1s",
    }
    assert (differing(installation, same), differing(installation, other)) == ({}, other)


def test_a_setting_that_discovery_hides_is_not_taken_for_removed():
    installation = Installation(platform="systemd", runs_under="systemd", origin="")
    assert differing(installation, {"auth-token-ttl": None, "log-level": None}) == {"auth-token-ttl": None}


def test_the_listing_leaves_out_secrets():
    flags = from_flags(["--initial-cluster-token=x", "--discovery-password=x", "--snapshot-count=5"], "")
    assert settings_of(Installation(platform="systemd", runs_under="systemd", origin="", settings=flags), []) == {
        "snapshot-count": 5
    }


def test_the_port_that_kubelet_probes_must_stay():
    flags = from_flags(["--listen-metrics-urls=http://127.0.0.1:2381"], "")
    pod = Installation(platform="kubeadm", runs_under="kubelet", origin="", settings=flags, liveness_seconds=80)
    require_probed_port(pod, {"listen-metrics-urls": "http://0.0.0.0:2381"})
    for urls in (None, "http://0.0.0.0:9000", "https://0.0.0.0:2381"):
        with pytest.raises(RemedyError, match="kubelet probes"):
            require_probed_port(pod, {"listen-metrics-urls": urls})


@pytest.mark.parametrize(
    ("size", "free", "memory", "words"),
    [(8, 16, 8, []), (9, 99, 99, ["8 GiB"]), (4, 7, 99, ["disk"]), (4, 99, 3, ["memory"]), (math.inf, 1, 1, ["off"])],
)
def test_a_quota_that_the_host_cannot_hold_draws_a_warning(size, free, memory, words):
    found = quota.warnings(MEMBER, size * GIB, free * GIB, memory * GIB)
    assert all(word in warning for word, warning in zip(words, found, strict=True))


def test_a_quota_is_not_lowered_below_any_members_database():
    cluster = Cluster("c", (MEMBER, replace(MEMBER, name="b", db_size=200 * MIB)))
    quota.require_room(cluster, MEMBER, 211 * MIB)
    with pytest.raises(RemedyError, match=r"of b is 200\.0 MiB\. Give at least 211"):
        quota.require_room(cluster, MEMBER, 210 * MIB)


@pytest.mark.parametrize(
    ("other", "cause"),
    [({}, None), ({"known_quota": None}, "be read"), ({"known_quota": GIB - 1}, "yet"), ({"db_size": GIB}, "fill")],
)
def test_the_alarm_is_cleared_only_when_every_member_has_room(other, cause):
    obstacle = quota.alarm_obstacle(Cluster("c", (MEMBER, replace(MEMBER, **other))), GIB)
    assert cause in obstacle if cause else obstacle is None


def test_the_summary_of_a_failed_roll_counts_only_what_changed():
    plans = [{"member": name, "changed": True, "before": {"x": 1}, "after": {"x": 2}} for name in "abc"]
    run = ClusterRun("a", False, {"a": {}}, "a", failures={"a": "No."})
    found = describe(run, plans, [plans[0], plans[1] | {"failed": True, "after": {"x": 1}}])
    assert found.verdict == "Changed the settings of 1 of 3 members."
    assert [line.split()[-1] for line in found.table[1:]] == ["2", "1", "1"]


def raised(size, quotas, limit, alarmed=True, with_host="abc"):
    """All in MiB. Returns the quota and the members that get it."""
    members = [
        Member(name, name, reachable=True, db_size=int(size * MIB), known_quota=quota and quota * MIB).as_result()
        for name, quota in zip("abc", quotas, strict=True)
    ]
    status = {"members": members, "alarms": [{"alarm": "NOSPACE"}] * alarmed}
    found = plan_raise(status, limit * MIB, 80, "db_size", with_host)
    return found["quota"] / MIB, "".join(found["members"])


@pytest.mark.parametrize(
    ("size", "quotas", "limit", "expected"),
    [
        (16.1, [16] * 3, 128, (32, "abc")),
        (2048, [2048] * 3, 8192, (3072, "abc")),
        (2048, [2048] * 3, 2500, (2500, "abc")),
        (16, [48, 16, 16], 128, (48, "bc")),
        (16, [2048, 16, 16], 128, (32, "bc")),
        (12, [16] * 3, 128, (16, "")),
    ],
)
def test_remediate_raises_with_headroom_within_the_limit_and_never_lowers(size, quotas, limit, expected):
    assert raised(size, quotas, limit) == expected


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ((100, [100] * 3, 104), "at least 160MiB"),
        ((90, [100] * 3, 100, False), "does not help"),
        ((100, [100, None, 100], 999), "quota of b cannot be read"),
        ((100, [100] * 3, 999, True, "ab"), "no host of c"),
    ],
)
def test_remediate_refuses_a_raise_that_would_not_end_it(case, cause):
    with pytest.raises(RemedyError, match=cause):
        raised(*case)


@pytest.mark.parametrize(
    ("flag", "value", "written"),
    [
        ("peer-cert-allowed-cn", "a,b", {"peer-transport-security": {"allowed-cn": ["a", "b"]}}),
        ("client-cert-allowed-hostname", "a", {"client-transport-security": {"allowed-hostname": ["a"]}}),
        (
            "peer-skip-client-san-verification",
            "true",
            {"peer-transport-security": {"skip-client-san-verification": True}},
        ),
        ("socket-reuse-port", "true", {"socket-options": {"reuse-port": True}}),
        ("auto-compaction-retention", "1", {"auto-compaction-retention": "1"}),
    ],
)
def test_a_config_file_gets_a_setting_where_and_as_etcd_reads_it(flag, value, written):
    text = in_config_file(f"name: a\n{flag}: old\n", "", {flag: value})
    assert yaml.safe_load(text) == {"name": "a", **written}
    assert from_config(text, "")[flag].value == value
    assert flag not in from_config(in_config_file(text, "", {flag: None}), "")


def test_a_key_that_etcd_drops_is_not_reported_as_set():
    text = "name: a\npeer-cert-allowed-cn: x\npeer-crl-file: /x\nsocket-reuse-port: true\ncert-file: /x\n"
    assert list(from_config(text, "")) == ["name"]
