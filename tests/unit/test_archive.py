"""Finding and opening backups: what is wrong is named."""

import io
import json
import os
from dataclasses import replace

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive import catalogue
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.catalogue import store_at
from ansible_collections.remedy.etcd.plugins.plugin_utils._archive.identity import Identity
from ansible_collections.remedy.etcd.plugins.plugin_utils._base import age
from ansible_collections.remedy.etcd.plugins.plugin_utils._base.report import Report
from pyrage import x25519

CONTENT = b"secret" * 50_000


def member(number):
    urls = {"peer_urls": [f"https://10.0.0.{number}:2380"], "client_urls": [f"https://10.0.0.{number}:2379"]}
    return {"id": str(number), "name": f"m{number}", "is_learner": False, **urls}


CLUSTER = Identity("c1", [member(1), member(2), member(3)], authority="ours")


def make_backup(folder, name, taken_at, cluster=CLUSTER):
    store, path = store_at(str(folder)), str(folder / name)
    fields = {"member": "m1", "revision": 7, "etcd_version": "3.6.0", "recipients": [], "snapshot_size": len(CONTENT)}
    fields |= {"confirmed": True, "rehearsed": False, "host_files": {}, "host_paths": {}}
    with store.turn(cluster.fingerprint, Report(print)):
        snapshot = store.add(f"{path}/snapshot.db", lambda file: file.write(CONTENT))
        catalogue.publish(backup := catalogue.Backup(store, path, taken_at, cluster, snapshot=snapshot, **fields))
    return backup


@pytest.fixture
def sealed(tmp_path):
    identity = x25519.Identity.generate()
    (tmp_path / "identity").write_text(f"\ufeff# created today\r\n{identity}\r\n")
    with open(tmp_path / "snapshot.db.age", "wb") as target:
        age.encrypt(io.BytesIO(CONTENT), target, [identity.to_public()])
    return tmp_path / "snapshot.db.age"


def test_the_last_backup_is_this_clusters_newest_that_is_all_there(tmp_path):
    make_backup(tmp_path, "older", 100)
    wanted = make_backup(tmp_path, "newer", 200)
    make_backup(tmp_path, "look-alike", 300, replace(CLUSTER, authority="theirs"))
    make_backup(tmp_path, ".unfinished", 400)
    os.remove(f"{make_backup(tmp_path, 'emptied', 500).path}/snapshot.db")
    make_backup(tmp_path, "dated in the future", 4e9)
    (tmp_path / "notes.txt").write_text("mine")
    one_node_replaced = replace(CLUSTER, members=[member(1), member(2), member(4)])
    assert catalogue.last_backup(catalogue.backups_in(str(tmp_path)), one_node_replaced) == wanted
    assert catalogue.last_backup(catalogue.backups_in(str(tmp_path / "gone")), CLUSTER) is None


def test_a_backup_from_before_a_restore_is_found_by_its_members(tmp_path):
    wanted, restored = make_backup(tmp_path, "before", 100), replace(CLUSTER, id="c2")
    make_backup(tmp_path, "look-alike", 300, replace(CLUSTER, authority="theirs"))
    assert catalogue.last_backup(catalogue.backups_in(str(tmp_path)), restored) is None
    assert catalogue.last_backup_of_members(catalogue.backups_in(str(tmp_path)), restored) == wanted


def test_the_fingerprint_survives_a_rejoin_and_nothing_else():
    rejoined = replace(CLUSTER, members=[member(3), member(2), member(1) | {"id": "new"}])
    others = [{"authority": "theirs"}, {"host": "elsewhere"}, {"id": "c2"}, {"members": [member(1), member(2)]}]
    assert rejoined.fingerprint == CLUSTER.fingerprint
    assert CLUSTER.fingerprint not in {replace(CLUSTER, **change).fingerprint for change in others}


@pytest.mark.parametrize(("text", "words"), [("{", "damaged"), ("[]", "damaged"), (json.dumps({"format": 2}), "newer")])
def test_a_manifest_that_cannot_be_used(tmp_path, text, words):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(RemedyError, match=words):
        catalogue.named_backup(store_at(str(tmp_path)))


def test_an_altered_file_fails_verification(tmp_path):
    backup = make_backup(tmp_path, "one", 100)
    catalogue.verify(backup)
    (tmp_path / "one/snapshot.db").write_bytes(CONTENT.upper())
    with pytest.raises(RemedyError, match="damaged"):
        catalogue.verify(backup)


def test_an_identity_file_as_windows_saves_it_opens_a_backup(sealed):
    age.decrypt(io.BytesIO(sealed.read_bytes()), clear := io.BytesIO(), "backup", str(sealed.with_name("identity")))
    assert clear.getvalue() == CONTENT


@pytest.mark.parametrize(
    ("fault", "words"),
    [("other key", "does not open"), ("public key", "not an identity"), ("cut", "cut short")],
)
def test_what_cannot_be_decrypted(sealed, fault, words):
    identity, other = sealed.with_name("identity"), x25519.Identity.generate()
    if fault == "cut":
        sealed.write_bytes(sealed.read_bytes()[:-1000])
    else:
        identity.write_text(str(other if fault == "other key" else other.to_public()))
    with pytest.raises(RemedyError, match=words) as caught:
        age.decrypt(io.BytesIO(sealed.read_bytes()), io.BytesIO(), "backup", str(identity))
    assert "AGE-SECRET" not in str(caught.value)
