import os
import tempfile
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.module_utils._storage import mirror
from ansible_collections.remedy.etcd.plugins.module_utils._storage.benchmark import summarise
from ansible_collections.remedy.etcd.plugins.module_utils._storage.data_dir_mount import _read_versioned
from ansible_collections.remedy.etcd.plugins.module_utils._storage.layout import Layout
from ansible_collections.remedy.etcd.plugins.plugin_utils._model.installation import Installation, Setting
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.rejoin import find_peers
from ansible_collections.remedy.etcd.plugins.plugin_utils._storage.choice import parse_choice
from hypothesis import given, settings
from hypothesis import strategies as st

PIECES = [b"a" * 2**18, bytes(2**18), b"b"]
contents = st.lists(st.integers(0, 2), max_size=3).map(lambda picks: b"".join(PIECES[pick] for pick in picks))
names = st.sampled_from(["member", "wal", "db"])
trees = st.dictionaries(names, st.recursive(contents, lambda inner: st.dictionaries(names, inner), max_leaves=4))


def plant(folder, tree):
    folder.mkdir()
    for name, content in tree.items():
        if isinstance(content, dict):
            plant(folder / name, content)
        else:
            (folder / name).write_bytes(content)
            os.utime(folder / name, (1, 1))


def read(folder):
    return {path.name: read(path) if path.is_dir() else path.read_bytes() for path in folder.iterdir()}


@settings(max_examples=60)
@given(trees, trees)
def test_a_mirror_is_equal_whatever_was_there_and_keeps_what_was_set_aside(source, target):
    aside = {"lost+found": {}, "remedy-old-1": {"db": b"old"}}
    with tempfile.TemporaryDirectory() as folder:
        plant(Path(folder, "source"), {**source, "remedy-old-2": {}})
        plant(Path(folder, "target"), target | aside)
        mirror.mirror(f"{folder}/source", f"{folder}/target")
        assert read(Path(folder, "target")) == source | aside


def test_a_copy_that_reads_back_differently_is_refused(tmp_path, monkeypatch):
    plant(tmp_path / "source", {"db": b"right"})
    plant(tmp_path / "target", {})
    monkeypatch.setattr(os, "posix_fadvise", lambda descriptor, *rest: os.pwrite(descriptor, b"w", 0))
    with pytest.raises(RemedyError, match="reads back differently"):
        mirror.mirror(str(tmp_path / "source"), str(tmp_path / "target"))


@pytest.mark.parametrize(
    ("fast", "slow", "suitable"),
    [(0, 0, None), (499, 0, None), (0, 5, None), (0, 6, False), (500, 0, True), (990, 10, True), (989, 11, False)],
)
def test_a_short_run_can_convict_a_disk_but_not_acquit_it(fast, slow, suitable):
    summary = summarise([50.0] * slow + [1.0] * fast)
    assert summary["suitable"] is suitable
    assert suitable is None or (summary["fsync_p99_ms"] < 10) is suitable


@pytest.mark.parametrize(
    ("path", "unit"),
    [("/var/lib/etcd-events", r"var-lib-etcd\x2devents.mount"), ("/.a/b@c.etcd", r"\x2ea-b\x40c.etcd.mount")],
)
def test_mount_units_are_named_as_systemd_wants(path, unit):
    assert Layout(path).mount_unit == unit


@pytest.mark.parametrize("path", ["/a b", "/a\nExecStart=/b", "/%h", "/$HOME", "/a/../b", "a", "/", "/é", "/a" * 99])
def test_a_path_that_a_unit_would_interpret_is_refused(path):
    with pytest.raises(RemedyError, match="cannot go into a systemd unit"):
        Layout(path)


@pytest.mark.parametrize(("text", "cause"), [('{"format": 2}', "newer"), ("{", "damaged"), ("7", "damaged")])
def test_a_state_file_of_another_format_is_refused(tmp_path, text, cause):
    (tmp_path / "state").write_text(text)
    with pytest.raises(RemedyError, match=cause):
        _read_versioned(str(tmp_path / "state"))


@pytest.mark.parametrize(
    ("given_", "formats"),
    [(True, ("xfs", "ext4")), ("yes", ("xfs", "ext4")), ("False", ()), (None, ()), (" EXT4", ("ext4",))],
)
def test_format_is_read_as_people_type_it(given_, formats):
    assert parse_choice({"backing": "volume", "device": "/dev/x", "format": given_}).formats == formats


def test_a_host_is_never_joined_to_a_cluster_that_it_does_not_know():
    def look(cluster_id, *hosts):
        members = [{"peer_urls": [f"https://{h}:2380"], "endpoint": h, "is_learner": False} for h in hosts]
        return {"cluster_id": cluster_id, "members": [member | {"client_urls": []} for member in members]}

    own = {"initial-advertise-peer-urls": "https://a1:2380", "initial-cluster": "a1=https://a1:2380"}
    first = Installation(
        "kubeadm", "kubelet", "", settings={key: Setting(value, "flag", "") for key, value in own.items()}
    )
    stranger, alone = look("b", "b1", "b2"), look("a", "a1")
    assert find_peers(first, [], [stranger, alone, look("a", "a1", "a2", "a3")]) == ["a2", "a3"]
    assert find_peers(first, [], [stranger, alone, look("a", "a2", "a3")]) == []
    assert find_peers(first, ["https://a2:2380"], [stranger, look("a", "a2", "a3")]) == ["a2", "a3"]
