"""Where the copies come from, and what is said where there are none."""

import base64
import json

import pytest
import yaml

from tests.lab.ansible import Ansible, step
from tests.lab.control_plane import ControlPlane
from tests.lab.deletions import actions, config_map, custom, expire_history, secret
from tests.lab.hosts.disasters import commands_in, summary
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for
from tests.live.scenarios import assert_refused
from tests.live.test_backup import new_identity
from tests.live.undelete.kubernetes import encryption_config

pytestmark = pytest.mark.xdist_group("undelete")

ONE_OF_EACH_CIPHER = (
    lambda ns: secret(ns, "database", "old"),
    lambda ns: config_map(ns, "settings", version="old"),
    lambda ns: custom(ns, "blue", version="old"),
)
NAMES = ("secret/database", "configmap/settings", "widget/blue")


def sources(run):
    return {(one["action"], one["version"], one["source"]) for one in run.of("undelete")[0]["objects"]}


def test_the_log_outlasts_a_compaction_and_a_failed_create_is_not_taken_for_the_object(k8s):
    shop = k8s.namespace(*ONE_OF_EACH_CIPHER)
    assert (
        k8s.plane.request(
            "POST", f"/api/v1/namespaces/{shop}/configmaps", config_map(shop, "settings", version="refused")
        )[0]
        == 409
    )
    k8s.delete(shop, *NAMES)
    expire_history(k8s.etcd)
    refused = k8s.undelete([f"*/{shop}/*"], {"undelete_sources": "history"})
    assert (refused.rc, refused.changed) == (2, False)
    assert f"No deletion of */{shop}/* is on record in the history" in summary(refused)

    assert sources(k8s.undelete([f"*/{shop}/*"]).succeeded()) == {("created", "exact", "log")}
    assert k8s.get(shop, "configmap/settings")["data"] == k8s.get(shop, "widget/blue")["spec"] == {"version": "old"}
    assert base64.b64decode(k8s.get(shop, "secret/database")["data"]["value"]) == b"old"


def test_a_listing_secures_the_history_before_it_expires(k8s):
    shop = k8s.namespace(*ONE_OF_EACH_CIPHER)
    k8s.delete(shop, *NAMES)
    only_history, folder = {"undelete_sources": "history"}, k8s.member.data_dir / "remedy-undelete"
    k8s.undelete(None, only_history).succeeded()
    files = sorted(folder.iterdir())
    expire_history(k8s.etcd)

    assert sources(k8s.undelete([f"*/{shop}/*"], only_history).succeeded()) == {("created", "exact", "history")}
    assert sorted(folder.iterdir()) == files
    assert {path.stat().st_mode & 0o777 for path in (folder, *files)} == {0o700, 0o600}


def test_a_backup_alone_brings_back_a_namespace_and_says_what_it_cannot_know(k8s, tmp_path):
    shop = k8s.namespace(*ONE_OF_EACH_CIPHER)
    recipient, dest = new_identity(tmp_path / "identity"), tmp_path / "backups"
    backup = step("backup", {**k8s.cluster.connection, "dest": dest, "recipients": [recipient], "rehearse": False})
    ansible = Ansible(path=[k8s.cluster.bin])
    ansible.playbook([{"hosts": "all", "gather_facts": False, "tasks": [backup]}]).succeeded()
    k8s.delete(shop, "namespace", shop)
    expire_history(k8s.etcd)
    ansible.playbook([{"hosts": "all", "gather_facts": False, "tasks": [backup]}]).succeeded()
    assert len(list(dest.glob("etcd-*"))) == 2
    given = {"undelete_sources": "history,backups", "backup_dest": dest}

    locked = k8s.undelete([f"namespaces/{shop}"], given)
    assert (locked.rc, locked.changed) == (2, False)
    assert "is encrypted. Give the file with its private key as remedy_restore_identity" in summary(locked)

    given["restore_identity"] = tmp_path / "identity"
    run = k8s.undelete([f"namespaces/{shop}"], given).succeeded()
    assert sources(run) == {("created", "unproven", "backups"), ("left", None, None)}
    assert "Brought back 4 objects, 4 of them not shown to be the last version." in summary(run)
    assert "even if that was deleted earlier on purpose" in summary(run)
    assert not k8s.undelete([f"namespaces/{shop}"], given).succeeded().changed


def test_an_object_that_was_deleted_twice_is_listed_twice_and_either_comes_back(k8s):
    def renewed():
        return k8s.get("kube-system", "lease/kube-controller-manager")["spec"]["renewTime"][:19]

    shop = k8s.namespace(lambda ns: config_map(ns, "settings", version="first"))
    k8s.delete(shop, "configmap/settings")
    then = renewed()
    wait_for(lambda: renewed() != then, "time to pass", interval=0.3)
    k8s.create(config_map(shop, "settings", version="second"))
    k8s.delete(shop, "configmap/settings")

    listing = k8s.undelete(None, {"top": 100}).succeeded()
    second, first = [one for one in commands_in(listing["Summary"]["msg"]) if shop in one]
    k8s.as_typed(first).succeeded()
    assert k8s.get(shop, "configmap/settings")["data"] == {"version": "first"}
    assert "remedy_undelete_before" not in second


def test_without_its_key_an_object_is_refused_and_the_old_configuration_opens_it(k8s, tmp_path):
    shop, original = k8s.namespace(*ONE_OF_EACH_CIPHER), k8s.keys.read_text()
    k8s.delete(shop, *NAMES)
    # No KMS plugin runs here, so this is only its prefix.
    k8s.etcd.put(sealed := f"/registry/podtemplates/{shop}/sealed", b"k8s:enc:kms:v2:vault:\x0a\x03abc")
    k8s.etcd.delete(sealed)
    # As after a rotation that kept the names. The apiserver has read the file already.
    k8s.keys.write_text(json.dumps(encryption_config()))
    try:
        by_the_api = k8s.undelete([f"secrets/{shop}/database"], check=True).succeeded()
        expire_history(k8s.etcd)
        refused = k8s.undelete([f"*/{shop}/*"])
        (tmp_path / "old.yaml").write_text(yaml.safe_dump(json.loads(original)), "utf-16", newline="\r\n")
        opened = k8s.undelete([f"*/{shop}/*"], {"undelete_encryption_config": tmp_path / "old.yaml"})
    finally:
        k8s.keys.write_text(original)

    assert actions(by_the_api.of("undelete")[0]) == {f"secrets/{shop}/database": "planned"}
    assert (refused.rc, refused.changed) == (2, False)
    for cipher in ("aescbc", "aesgcm", "secretbox"):
        assert f"is encrypted with the key {cipher}:first, and no key that was found opens it" in summary(refused)
    assert f"FAILED: podtemplates/{shop}/sealed is encrypted by KMS (kms:vault)" in summary(opened)
    assert "Brought back 3 objects, in the version that was deleted." in summary(opened)


def test_a_key_that_has_been_replaced_is_taken_from_a_backup(k8s, tmp_path):
    shop, original = k8s.namespace(*ONE_OF_EACH_CIPHER), k8s.keys.read_text()
    recipient, given = new_identity(tmp_path / "identity"), {"backup_dest": tmp_path / "backups"}
    backup = {**k8s.cluster.connection, "dest": given["backup_dest"], "recipients": [recipient], "rehearse": False}
    assert not Ansible(path=[k8s.cluster.bin]).task("backup", backup).failed
    k8s.delete(shop, *NAMES)
    expire_history(k8s.etcd)
    k8s.keys.write_text(json.dumps(encryption_config()))
    try:
        without = k8s.undelete([f"*/{shop}/*"])
        run = k8s.undelete([f"*/{shop}/*"], given | {"restore_identity": tmp_path / "identity"}).succeeded()
    finally:
        k8s.keys.write_text(original)

    assert (without.rc, without.changed) == (2, False)
    assert sources(run) == {("created", "exact", "log")}
    assert base64.b64decode(k8s.get(shop, "secret/database")["data"]["value"]) == b"old"


def test_bad_input_is_refused(k8s, tmp_path):
    shop = k8s.namespace(lambda ns: secret(ns, "database", "x"))
    k8s.delete(shop, "secret/database")
    (tmp_path / "notes").write_text("resources: none")
    (tmp_path / "pasted").write_text("```yaml\nresources: []\n```")
    wanted = {"objects": [f"secrets/{shop}/database"]}
    cases = {
        "names no object": {"objects": ["shop"]},
        "A * stands for a whole name": {"objects": [f"secrets/{shop}/data*"]},
        f"The nearest is secrets/{shop}/database": {"objects": [f"secrets/{shop}/databse"]},
        "The nearest is secrets/": {"objects": ["secrets/database"]},
        "end in a comma": {"objects": f"secrets/{shop}/database,"},
        "outside the period": wanted | {"before": "2020-01-01"},
        "leaves nothing to read": wanted | {"sources": ["backups"]},
        "are not brought back": {"objects": [f"events/{shop}/*"]},
        "is not a time": wanted | {"since": "2026-13-01"},
        "is not an EncryptionConfiguration": wanted | {"encryption_config": tmp_path / "notes"},
        "is not valid YAML or JSON at line 1": wanted | {"encryption_config": tmp_path / "pasted"},
        "does not exist": wanted | {"backup_dest": tmp_path / "nowhere"},
        "cannot be written": wanted | {"dest": tmp_path / "notes/below"},
        "holds no Kubernetes cluster": wanted | {"prefixes": ["/other"]},
    }
    given = k8s.cluster.connection | {"kubeconfig": k8s.plane.kubeconfig}
    run = Ansible().tasks([step("undelete", given | options, name=told) for told, options in cases.items()])
    for told in cases:
        assert_refused(run[told], told)
    assert k8s.get(shop, "secrets")["items"] == []
    untouched = k8s.undelete([f"namespaces/{shop}"]).succeeded()
    assert f"namespaces/{shop} exists, and no deletion of it is on record" in summary(untouched)


@pytest.mark.long
def test_another_clusters_api_backup_or_inventory_entry_is_not_mixed_in(k8s, tmp_path):
    shop = k8s.namespace(lambda ns: secret(ns, "database", "x"))
    k8s.delete(shop, "secret/database")
    wanted = [f"secrets/{shop}/*"]
    with Cluster(1, "3.6") as other, ControlPlane(other.connection) as plane:
        other.members[0].etcdctl.run("snapshot", "save", tmp_path / "other.db")
        refused = k8s.undelete(wanted, {"kubeconfig": plane.kubeconfig})
        hosts = {"a": k8s.variables, "b": other.variables}
        fleet = Ansible({"all": {"hosts": hosts, "vars": {"ansible_connection": "local"}}})
        both = fleet.playbook("remedy.etcd.undelete", {"remedy_undelete": wanted})

    assert [(run.rc, run.changed) for run in (refused, both)] == [(2, False)] * 2
    assert "is not shown to be the one that uses this etcd" in summary(refused)
    assert "add --limit a" in summary(both)
    (result,) = k8s.undelete(wanted, {"backup_dest": tmp_path / "other.db"}).succeeded().of("undelete")
    assert "other.db is from another Kubernetes cluster" in result.warnings
