"""What a restore refuses."""

import gzip
from dataclasses import replace

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.module_utils._recovery import encryption
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.transit import Transit
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.unpacking import Unpacker
from ansible_collections.remedy.etcd.plugins.plugin_utils._base.report import Report
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore import gate, outside, stored, survivors
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.model import RestoreOptions

from tests.unit.copies.world import MIB, Data
from tests.unit.recovery.hosts import DATA, EMPTIED, LATER, OPTIONS, ROLLBACK, host, serving
from tests.unit.recovery.scripted import play


@pytest.mark.parametrize(
    ("hosts", "options", "words"),
    [
        ([host("a")], replace(OPTIONS, source=""), "Set remedy_restore_from"),
        ([host("a")], replace(OPTIONS, allow_data_loss=False), "remedy_allow_data_loss=true"),
        ([host("a")], replace(OPTIONS, survivor="z"), "z is none of the hosts"),
        ([host("a")], replace(OPTIONS, survivor="a:/nowhere"), "no data that was set aside. a has none"),
        ([host("a"), host("b", None)], replace(OPTIONS, survivor="b"), "b cannot be restored from: it has no data"),
        ([host("a", None), host("b", Data.founded())], OPTIONS, "Restore from a backup"),
        ([serving("a", DATA), serving("b", DATA)], OPTIONS, "has quorum"),
        ([serving("a", EMPTIED), serving("b", EMPTIED), host("c")], OPTIONS, "a and b restarted empty"),
        ([host("a", unknown="the certificate has expired")], OPTIONS, "not known whether"),
    ],
)
def test_a_refusal_touches_no_host_and_promises_nothing(tmp_path, hosts, options, words):
    calls, told = play(tmp_path, {one.host: one for one in hosts}, options=options)
    assert (calls, words in told.failure, "loses nothing" in told.failure) == ([], True, False), told.failure


@pytest.mark.parametrize("options", [OPTIONS, ROLLBACK])
def test_no_second_cluster_is_founded_beside_hosts_outside_the_play(tmp_path, options):
    calls, told = play(tmp_path, {"a": host("a")}, options=options, others=[serving("b", DATA), serving("c", DATA)])
    assert (calls, "quorum on b, c, outside this play" in told.failure) == ([], True)


def test_newer_data_outside_the_play_is_not_passed_over(tmp_path):
    assert "b has newer data than a" in play(tmp_path, {"a": host("a")}, others=[host("b", LATER)])[1].failure


def test_quorum_that_returns_outside_the_play_stops_the_switch(tmp_path):
    calls, told = play(tmp_path, {"a": host("a")}, others=[host("b"), host("c")], later=[serving("b", DATA)])
    assert ("switch" in dict(calls), calls[-1], "quorum on b" in told.failure) == (False, ("abandon", "a"), True)


@pytest.mark.parametrize(
    ("inventory", "asked"),
    [
        ({"b": {}, "c.example.com": {}, "worker": {}}, ["b", "c.example.com"]),
        ({"two": {"ansible_host": "b"}, "three": {"ansible_host": "c"}, "worker": {}}, ["two", "three"]),
        ({"x": {}, "y": {}, "staging": {"remedy_cluster": "staging"}}, ["x", "y"]),
    ],
)
def test_the_hosts_that_limit_left_out_are_found_in_the_inventory(inventory, asked):
    inventory = {"a": {"groups": {"etcd": ["a", *inventory]}}, **inventory}
    assert outside.hosts_to_ask([host("a")], ["a"], inventory) == asked
    assert outside.hosts_to_ask([host(name) for name in "abc"], list("abc"), inventory) == []


@pytest.mark.parametrize(
    "text",
    [
        "resources:\r\n- providers:\r\n  - aescbc: # was kms:\r\n      keys:\r\n      - name: key2\r\n"
        "        secret: c2VjcmV0\r\n#     - name: key1\r\n  - kms:\r\n      name: 'my vault'\r\n  - identity: {}",
        '\ufeff{"providers":[{"aescbc":{"keys":[{"secret":"c2VjcmV0","name":"key2"}]}},{"kms":{"name":"my vault"}}]}',
        "providers: [aescbc: {keys: [{name: key2, secret: c2VjcmV0}]}, kms: {name: my vault }]",
    ],
)
def test_data_that_the_apiserver_could_not_decrypt_needs_its_own_consent(text):
    configured = {"a": encryption.key_names(text)}
    assert configured["a"] == ["aescbc:key2", "kms:my vault"]
    source = replace(survivors.choose([host("a")], None), encryption_keys=["aescbc:key1", "aescbc:key2"])
    with pytest.raises(RemedyError, match="key aescbc:key1, which the apiserver on a does not have"):
        gate.require_encryption_keys(source, configured, OPTIONS)
    gate.require_encryption_keys(source, configured, replace(OPTIONS, allow_unreadable_secrets=True))
    gate.require_encryption_keys(replace(source, encryption_keys=["aescbc:key2"]), configured, OPTIONS)


def test_hosts_of_two_clusters_are_never_merged():
    gate.require_one_cluster([host("a", None, configured={}), host("b", None), host("new", None)])
    with pytest.raises(RemedyError, match="a, b and z do not know each other"):
        gate.require_one_cluster([host("a"), host("b"), host("z", None, configured={})])
    with pytest.raises(RemedyError, match="Several hosts"):
        gate.require_one_cluster([host("a"), replace(host("a"), host="clone")])


@pytest.mark.parametrize("seen", [{"serving": ["https://c:2379"]}, {"unknown": "the certificate has expired"}])
def test_a_quorum_that_is_present_or_unknown_needs_its_own_consent(seen):
    with pytest.raises(RemedyError, match="has quorum"):
        gate.require_no_quorum([host("a"), host("b", **seen)], OPTIONS)
    gate.require_no_quorum([host("b", **seen)], ROLLBACK)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"version": "3.4.23"}, "Upgrade its etcd"),
        ({"ramdisk_size": 100 * MIB}, "The ramdisk of b"),
        ({"inbox": {"path": "/var/tmp", "device": 2, "free": 10}}, "/var/tmp on b"),
        # Enough for the new data, but not for the snapshot on the same filesystem too.
        ({"disk": {"path": "/data", "device": 1, "free": 129.5 * MIB}}, "/data on b"),
    ],
)
def test_a_host_that_cannot_hold_the_data_is_refused(fields, reason):
    hosts = [host("a"), host("b", None, **fields)]
    with pytest.raises(RemedyError, match=reason):
        gate.require_fit(hosts, survivors.choose(hosts, None))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "there is no file"),
        (b"", "not an etcd snapshot"),
        (b"text\n" * 999, "not an etcd snapshot"),
        (b"\x1f\x8bcut", "gzip file that is cut short"),
        (gzip.compress(b"text", mtime=0), "What is packed in .* is not an etcd snapshot"),
        (b"\xfd7zXZ\0", "compressed with xz"),
        (b"PK\3\4cut", "zip file that is damaged"),
        (b"age-encryption.org/v1\n-> X25519 ", "remedy_restore_identity"),
    ],
)
def test_a_file_that_is_no_snapshot_is_refused(tmp_path, content, reason):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(RemedyError, match=reason):
        stored.open_source(
            RestoreOptions(str(tmp_path / "file")),
            [host("a")],
            Unpacker(None, Transit(str(tmp_path), ""), Report(print)),
        )
