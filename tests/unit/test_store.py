"""What every store of backups must do, and how a restore opens a backup in one."""

import errno
import hashlib
import io
import json
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.module_utils._etcd.snapshot_file import verified
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive import catalogue
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.catalogue import store_at
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.store import StoredFile
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.transit import Transit
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.unpacking import Unpacker
from ansible_collections.remedy.etcd.plugins.plugin_utils._base import age, streams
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
    with store.turn("ours", Report(pytest.fail)):
        assert add(store, "one") == StoredFile("data", 7, hashlib.sha256(b"content").hexdigest())
        assert store.paths() == []
        store.publish(path, b"{}")
    assert store.paths() == [path]
    assert (store.status_of(f"{path}/data").size, store.status_of(f"{path}/other")) == (7, None)
    with store.open(f"{path}/data") as file:
        assert file.read() == b"content"
    with store.turn("ours", Report(pytest.fail)):
        store.remove(path)
    assert store.paths() == []
    with pytest.raises(FileNotFoundError):
        store.open(f"{path}/data")


def test_a_failed_run_leaves_nothing(store):
    with pytest.raises(ZeroDivisionError), store.turn("ours", Report(pytest.fail)):
        store.add(f"{store.place}/one/data", lambda target: target.write(b"half") / 0)
    assert list(Path(store.place).iterdir()) == []


def test_a_folder_is_private_and_drops_what_a_killed_run_left(store):
    with store.turn("ours", Report(pytest.fail)):
        pass
    (left := Path(store.place, ".partial-ours/backup")).mkdir(parents=True)
    (left / "half").write_text("secret")
    with store.turn("ours", Report(pytest.fail)):
        add(store, "one")
        store.publish(f"{store.place}/one", b"{}")
    modes = {path.name: path.stat().st_mode & 0o777 for path in Path(store.place).parent.rglob("*")}
    assert modes == {"backups é": 0o700, "one": 0o700, "data": 0o600, "manifest.json": 0o600}


def test_runs_for_one_cluster_take_turns_and_others_do_not_wait(store):
    is_waiting, seen = threading.Event(), []

    def second_run():
        other = store_at(store.place)
        with other.turn("ours", Report(lambda _reason: is_waiting.set())):
            seen.extend(other.paths())

    with store.turn("ours", Report(pytest.fail)):
        add(store, "one")
        with store_at(store.place).turn("theirs", Report(pytest.fail)):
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
    with store.turn("ours", Report(pytest.fail)):
        catalogue.publish(
            replace(catalogue.named_backup(store_at(str(STORED))), store=store, path=f"{store.place}/one")
        )
    written, stored = (json.loads(Path(path, "manifest.json").read_text()) for path in (*store.paths(), STORED))
    assert written == stored | {"history": {}, "setups": {}}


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

    with store.turn("ours", Report(pytest.fail)):
        added = store.add(f"{path}/snapshot.db", lambda target: write(STORED / "snapshot.db", target))
        changes = {"store": store, "path": path, "snapshot": added, "recipients": list(map(str, keys))}
        catalogue.publish(replace(catalogue.named_backup(store_at(str(STORED))), **changes))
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
            open_source(options, [], Unpacker(options.identity, transit, Report(print)))
        return
    source = open_source(options, [], Unpacker(options.identity, transit, Report(print)))
    with transit.open(source.path) as plain:
        assert plain.read() == (STORED / "snapshot.db").read_bytes()
    assert (source.revision, source.size) == (6, (STORED / "snapshot.db").stat().st_size)


@pytest.mark.parametrize("step", [7, 4096, 2**20])
def test_a_snapshot_is_checked_as_it_passes(step):
    whole = (STORED / "snapshot.db").read_bytes()

    def passed(content):
        return b"".join(verified((content[at : at + step] for at in range(0, len(content), step)), len(whole)))

    assert passed(whole) == whole
    for damaged in (whole[:-1], whole[:-40], whole + b"\n", b"x" + whole[1:], b""):
        with pytest.raises(RemedyError, match="does not match its checksum"):
            passed(damaged)


def test_a_disk_that_fills_up_at_the_last_write_of_an_encryption_is_noticed():
    keys = [x25519.Identity.generate().to_public()]

    def write(data):
        if len(data) > 100:
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        age.encrypt(io.BytesIO(b"x" * 100), streams.writer(write), keys)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_identity_opens_however_it_was_saved(tmp_path, encoding):
    identity, sealed, clear = x25519.Identity.generate(), io.BytesIO(), io.BytesIO()
    (tmp_path / "identity").write_text(f"# created today\r\n{identity}\r\n", encoding)
    age.encrypt(io.BytesIO(b"secret"), sealed, [identity.to_public()])
    age.decrypt(io.BytesIO(sealed.getvalue()), clear, "it", str(tmp_path / "identity"))
    assert clear.getvalue() == b"secret"
