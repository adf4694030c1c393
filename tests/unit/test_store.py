"""What every store of backups must do, and how a restore opens a backup in one."""

import hashlib
import json
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive import catalogue
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.store import StoredFile, store_at
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.transit import Transit
from ansible_collections.remedy.etcd.plugins.plugin_utils._base import age
from ansible_collections.remedy.etcd.plugins.plugin_utils._base.report import Report
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.model import RestoreOptions
from ansible_collections.remedy.etcd.plugins.plugin_utils._recovery.restore.stored import open_source
from pyrage import x25519

from tests.unit.keyspace.databases import snapshot

STORED = Path(__file__).parents[1] / "compatibility/1.1.0/backup"


@pytest.fixture
def store(tmp_path):
    return store_at(str(tmp_path / "backups é"))


def add(store, name, file="data", content=b"content"):
    return store.add(f"{store.place}/{name}/{file}", lambda target: target.write(content))


def test_a_backup_is_seen_only_once_it_is_published_and_until_it_is_removed(store):
    path = f"{store.place}/one"
    assert (store.exists(), store.paths()) == (False, [])
    with store.turn("ours", pytest.fail):
        assert add(store, "one") == StoredFile("data", 7, hashlib.sha256(b"content").hexdigest())
        with store.adding(f"{path}/fetched") as local:
            Path(local).write_bytes(b"by path")
        assert store.paths() == []
        store.publish(path, b"{}")
    assert store.paths() == [path]
    assert [store.size_of(f"{path}/{name}") for name in ("data", "manifest.json", "other")] == [7, 2, None]
    with store.open(f"{path}/fetched") as file:
        assert file.read() == Path(store.local_path(f"{path}/fetched")).read_bytes() == b"by path"
    with store.turn("ours", pytest.fail):
        store.remove(path)
    assert store.paths() == []
    with pytest.raises(FileNotFoundError):
        store.open(f"{path}/data")


def test_a_failed_run_leaves_nothing(store):
    with pytest.raises(ZeroDivisionError), store.turn("ours", pytest.fail):
        store.add(f"{store.place}/one/data", lambda target: target.write(b"half") / 0)
    assert list(Path(store.place).iterdir()) == []


def test_a_folder_is_private_and_drops_what_a_killed_run_left(store):
    with store.turn("ours", pytest.fail):
        pass
    (left := Path(store.place, ".partial-ours/backup")).mkdir(parents=True)
    (left / "half").write_text("secret")
    with store.turn("ours", pytest.fail):
        add(store, "one")
        store.publish(f"{store.place}/one", b"{}")
    modes = {path.name: path.stat().st_mode & 0o777 for path in Path(store.place).parent.rglob("*")}
    assert modes == {"backups é": 0o700, "one": 0o700, "data": 0o600, "manifest.json": 0o600}


def test_runs_for_one_cluster_take_turns_and_others_do_not_wait(store):
    is_waiting, seen = threading.Event(), []

    def second_run():
        other = store_at(store.place)
        with other.turn("ours", lambda _reason: is_waiting.set()):
            seen.extend(other.paths())

    with store.turn("ours", pytest.fail):
        add(store, "one")
        with store_at(store.place).turn("theirs", pytest.fail):
            (thread := threading.Thread(target=second_run)).start()
        assert is_waiting.wait(30)
        store.publish(f"{store.place}/one", b"{}")
    thread.join()
    assert seen == [f"{store.place}/one"]


def test_a_place_that_can_take_no_backup_is_refused(store):
    with pytest.raises(RemedyError, match="Free some space"):
        store.check(2**70)
    Path(store.place).write_text("mine")
    with pytest.raises(RemedyError, match="is a file"):
        store.check()
    with pytest.raises(RemedyError, match="cannot be listed"):
        catalogue.backups_in(store.place)


def test_a_manifest_is_written_as_it_was_read(store):
    with store.turn("ours", pytest.fail):
        catalogue.publish(replace(catalogue.named_backup(str(STORED)), store=store, path=f"{store.place}/one"))
    written, stored = (json.loads(Path(path, "manifest.json").read_text()) for path in (*store.paths(), STORED))
    assert written == stored | {"history": {}}


@pytest.mark.parametrize("encrypted", [False, True])
@pytest.mark.parametrize("fault", [None, "cut", "altered", "another snapshot"])
def test_a_restore_takes_only_the_snapshot_that_the_manifest_names(store, tmp_path, encrypted, fault):
    identity, path = x25519.Identity.generate(), f"{store.place}/one"
    (tmp_path / "identity").write_text(str(identity))
    (tmp_path / "other").write_bytes(snapshot([(b"/key", b"value")]))
    keys = [identity.to_public()] if encrypted else []

    def write(source, target):
        with source.open("rb") as plain:
            return age.encrypt(plain, target, keys) if keys else shutil.copyfileobj(plain, target)

    with store.turn("ours", pytest.fail):
        added = store.add(f"{path}/snapshot.db", lambda target: write(STORED / "snapshot.db", target))
        changes = {"store": store, "path": path, "snapshot": added, "recipients": list(map(str, keys))}
        catalogue.publish(replace(catalogue.named_backup(str(STORED)), **changes))
    with open(f"{path}/snapshot.db", "r+b") as file:
        if fault == "altered":
            file.seek(5000)
            file.write(b"altered")
        elif fault == "cut":
            file.truncate(5000)
        elif fault:
            write(tmp_path / "other", file)
            file.truncate()

    options = RestoreOptions(store.place, identity=str(tmp_path / "identity"), allow_other_cluster=True)
    transit = Transit(str(tmp_path), "key")
    if fault:
        with pytest.raises(RemedyError, match="does not match its manifest"):
            open_source(options, [], transit, Report(print))
        return
    source = open_source(options, [], transit, Report(print))
    with transit.open(source.path) as plain:
        assert plain.read() == (STORED / "snapshot.db").read_bytes()
    assert (source.revision, source.size) == (6, (STORED / "snapshot.db").stat().st_size)
