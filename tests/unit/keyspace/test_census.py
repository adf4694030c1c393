"""How keys are named, and who is said to write them."""

import json
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError, ReplyLostError
from ansible_collections.remedy.etcd.plugins.module_utils._etcd.scratch import scratch_snapshot
from ansible_collections.remedy.etcd.plugins.module_utils._keyspace.census import take_census
from ansible_collections.remedy.etcd.plugins.plugin_utils._keyspace.wording import what_fills

from tests.unit.keyspace.databases import census, protobuf_object, snapshot

KEY = b"/registry/configmaps/ci/a"


@pytest.mark.parametrize(
    ("key", "resource", "command"),
    [
        (b"/registry/minions/a", "nodes", "kubectl get nodes"),
        (b"/registry/services/specs/ci/a", "services", "kubectl get services -n ci"),
        (b"/registry/example.com/widgets/ci/a", "widgets.example.com", "kubectl get widgets.example.com -n ci"),
        (b"/registry/example.com/widgets/a", "widgets.example.com", "kubectl get widgets.example.com"),
        (b"/registry/pods/a;reboot/a", "pods", "kubectl get pods -n 'a;reboot'"),
        (b"/registry/--server=x/a", "/registry/--server=x/", None),
        (b"/registry/masterleases/10.0.0.1", "/registry/masterleases/", None),
        (b"/registryx/pods/ci/a", "/registryx/", None),
        (b"vault/logical/a", "vault/", None),
        (b"/\x1b[2J\xff/a", "/\\x1b[2J\\xff/", None),
        (b"compact_rev_key", "(no prefix)", None),
    ],
)
def test_keys_are_named_as_kubectl_names_them(key, resource, command):
    (group,) = census(snapshot([(key, b"x")]))["groups"]
    assert (group["resource"], group["command"]) == (resource, command)


@pytest.mark.parametrize(
    ("value", "writers", "encrypted"),
    [
        (protobuf_object(("argo", 5), ("helm", 9), ("helm", 1)), ["helm", "argo"], False),
        (protobuf_object(), [], False),
        (protobuf_object(("helm", 1))[:-3], [], False),
        (b'{"data":{"managedFields":[{"manager":"x"}]},"metadata":{"managedFields":[{"manager":"a"}]}}', ["a"], False),
        (b'{"metadata":{"managedFields":[{"manager":7},null]}}', [], False),
        (b'{"a":' * 100_000, [], False),
        (b"k8s:enc:aescbc:v1:key1:" + protobuf_object(("helm", 1)), [], True),
    ],
    ids=range(7),
)
def test_the_last_writer_comes_first_and_the_unreadable_has_none(value, writers, encrypted):
    found = census(snapshot([(KEY, value)]))
    for entry in (found["groups"][0], found["largest"][0]):
        assert (entry["writers"], entry["encrypted"]) == (writers, encrypted)


def test_a_loop_is_named_though_another_manager_wrote_first_and_last():
    times = [[("creator", 0)], *([("creator", 0), ("loop", n)] for n in range(1, 300)), [("loop", 9), ("admin", 999)]]
    found = census(snapshot([(KEY, protobuf_object(*managers)) for managers in times]))
    assert (found["busiest"][0]["revisions"], found["busiest"][0]["writers"][0]) == (301, "loop")
    assert what_fills(found).endswith("(100% of the data, mostly old revisions), written by loop.")


def test_a_few_large_objects_outweigh_many_small_ones():
    large = json.dumps({"metadata": {"managedFields": [{"manager": "large"}]}, "data": "x" * 200_000}).encode()
    small = [(KEY + b"%d" % n, protobuf_object(("small", 1))) for n in range(1000)]
    assert census(snapshot([*small, (KEY, large)]))["groups"][0]["writers"] == ["large", "small"]


def test_groups_past_the_limit_are_summed():
    found = census(snapshot([(b"/registry/pods/n%d/a" % n, b"x" * n) for n in range(1010)]))
    assert [(group["namespace"], group["keys"]) for group in found["groups"][-2:]] == [("n10", 1), (None, 10)]


def of_member(save, scratch, db_size=1):
    with scratch_snapshot(save, db_size, str(scratch)) as file:
        return take_census(file, [], 1)


def test_the_temporary_snapshot_is_private_and_a_killed_runs_is_removed_but_not_a_running_ones(tmp_path):
    abandoned = tmp_path / "remedy-etcd-keyspace-killed"
    abandoned.mkdir()
    (abandoned / "snapshot").touch()

    def save(path):
        Path(path).write_bytes(snapshot([(KEY, b"x")]))
        assert Path(path).parent.stat().st_mode & 0o777 == 0o700

    def save_while_another_runs(path):
        save(path)
        of_member(save, tmp_path)

    assert of_member(save_while_another_runs, tmp_path)["keys"] == 1
    assert list(tmp_path.iterdir()) == []


def test_no_room_is_refused_before_the_transfer_and_a_broken_one_leaves_nothing(tmp_path):
    def break_off(path):
        Path(path).write_bytes(b"half")
        raise ReplyLostError("broke off")

    with pytest.raises(RemedyError, match="scratch_dir"):
        of_member(break_off, tmp_path, db_size=2**60)
    with pytest.raises(ReplyLostError):
        of_member(break_off, tmp_path)
    assert list(tmp_path.iterdir()) == []
