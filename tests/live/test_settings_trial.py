"""Each series' own program says which keys of a config file it reads, and whether it would start."""

import os
import re
import subprocess

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._host.trial import complaint_about, config_types
from ansible_collections.remedy.etcd.plugins.plugin_utils._discovery.config_keys import ELSEWHERE, KEYLESS, place_of

from tests.lab import programs
from tests.lab.loopback import Cluster

SERIES = [pytest.param(one, marks=[] if one in ("3.5", "3.6") else pytest.mark.long) for one in programs.ETCD_SERIES]


@pytest.fixture(scope="module", params=SERIES)
def cluster(request):
    with Cluster(1, request.param) as cluster:
        yield cluster


def test_every_flag_is_looked_for_where_a_config_file_has_it(cluster):
    usage = subprocess.run([cluster.bin / "etcd", "--help"], capture_output=True, text=True, check=False)
    flags = set(re.findall(r"(?m)^\s*--([a-z][\w-]+)", usage.stdout + usage.stderr))
    never_set = r"discovery.*|proxy.*|version|config-file|data-dir|.*-(peer|client)-urls"
    flags = {flag for flag in flags if not re.fullmatch(never_set, flag)}

    types = config_types(cluster.members[0].process.pid, {flag: list(place_of(flag)) for flag in flags})

    too_old = {"client-cert-allowed-hostname", "peer-cert-allowed-cn", "peer-cert-allowed-hostname"}
    too_old = too_old if cluster.version == "3.4" else set()
    too_old |= {"experimental-peer-skip-client-san-verification"} if cluster.version < "3.6" else set()
    assert {flag for flag in flags if types[flag] is None} == (KEYLESS | too_old) & flags
    assert (types["auto-compaction-retention"], types["cipher-suites"]) == ("string", "[]string")
    assert (types["grpc-keepalive-timeout"], types["peer-client-cert-auth"]) == ("time.Duration", "bool")


def test_no_release_reads_a_misplaced_or_keyless_flag(cluster):
    misplaced = {flag: [flag] for flag in [*ELSEWHERE, *KEYLESS]}
    assert set(config_types(cluster.members[0].process.pid, misplaced).values()) == {None}


@pytest.mark.parametrize("as_config", [False, True], ids=["variables", "config"])
def test_a_trial_finds_bad_values_and_touches_nothing(cluster, tmp_path, as_config):
    present = {
        "data-dir": f"{tmp_path}/data",
        "wal-dir": f"{tmp_path}/wal",
        "log-outputs": [f"{tmp_path}/log"] if as_config else f"{tmp_path}/log",
        # The member has this port.
        "listen-metrics-urls": cluster.endpoints[0],
        "not-a-setting": "x",
    }

    def complaint(changes, before=None):
        return complaint_about(cluster.members[0].process.pid, present | changes, present | (before or {}), as_config)

    assert complaint({"log-level": "error", "auto-compaction-retention": "1h"}) is None
    assert 'level: "bogus"' in complaint({"log-level": "bogus"}).replace("level ", "level: ")
    assert "weekly" in complaint({"auto-compaction-retention": "weekly"})
    assert "unknown auto-compaction-mode" in complaint({"auto-compaction-mode": "daily"})
    assert complaint({"log-level": "bogus", "name": "other"}, before={"log-level": "bogus"}) is None
    if cluster.version >= "3.6":
        assert complaint({"log-format": "console"}) is None
        assert "weekly" in complaint({"log-format": "console", "auto-compaction-retention": "weekly"})
    if cluster.version == "3.6":
        time, true = (10**9, True) if as_config else ("1s", "true")
        twins = {"corrupt-check-time": time, "experimental-corrupt-check-time": time}
        gates = {"feature-gates": "InitialCorruptCheck=true", "experimental-initial-corrupt-check": true}
        assert all("at the same time" in complaint(changes) for changes in (twins, gates))
    assert os.listdir(tmp_path) == []
