"""What the restore playbook takes from a folder of backups, and what it leaves for the next restore."""

import base64
import json
import os
from pathlib import Path

import pyrage
import pytest

from tests.lab.hosts.disasters import commands_in, crash, cut_off, lose_quorum, restore, summary, wipe_while_running
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.lab import HostLab
from tests.lab.hosts.machine import eventually, on_each
from tests.lab.hosts.storage import task_on

pytestmark = pytest.mark.long
MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
ENCRYPTION = "/etc/kubernetes/pki/encryption.json"


@pytest.fixture
def lab():
    with HostLab("systemd") as made:
        yield made


def back_up(lab, folder, state=None, host="node1", **options):
    """Also where the task fails, as it does for a lost history."""
    for number in range(10 * bool(state)):
        lab.client(lab[host]).put(f"/state/{number}", state)
    return Path(task_on(lab[host], "backup", {"dest": str(folder), **options})["path"])


def edit_manifest(backup, **changes):
    manifest = json.loads((backup / "manifest.json").read_text()) | changes
    (backup / "manifest.json").write_text(json.dumps({key: one for key, one in manifest.items() if one is not None}))


def assert_takes(lab, folder, backup, variables=None, **options):
    run = restore(lab, folder, variables, check=True, **options).succeeded()
    assert f"Source: the backup {backup}," in summary(run), run.output
    return run


def assert_asks(lab, folder, *copies):
    run = restore(lab, folder)
    assert (run.rc, run.changed) == (2, False), run.output
    offered = commands_in(run["Summary"]["msg"])
    assert all(any(f"remedy_restore_from={copy} " in command for command in offered) for copy in copies), run.output


def test_a_backup_of_the_emptied_cluster_is_not_taken(lab, tmp_path):
    good = back_up(lab, tmp_path, "good")
    on_each(lab.hosts, lambda host: host.freeze_etcd())
    on_each(lab.hosts, wipe_while_running)
    lab.wait_healthy()
    empty = back_up(lab, tmp_path)
    assert f"Passed over: {empty}" in summary(assert_takes(lab, tmp_path, good, {"allow_rollback": True}))
    written_to = back_up(lab, tmp_path, "new")
    lose_quorum(lab)
    assert_asks(lab, tmp_path, good, written_to)


def test_of_two_lone_members_with_default_settings_each_gets_its_own(lab, tmp_path):
    for host in lab.hosts[:2]:
        crash(host)
        host.write("/etc/etcd.env", f"ETCD_DATA_DIR={DATA_DIR}\n")
        host.run(f"rm -r {DATA_DIR}/member; systemctl start etcd; etcdctl put /host {host.name}")
    ours = back_up(lab, tmp_path, host="node1")
    back_up(lab, tmp_path, host="node2")
    assert_takes(lab, tmp_path, ours, {"allow_rollback": True}, args=["--limit=node1"])


def test_after_a_restore_and_a_reinstall_the_later_backup_is_taken_and_pruning_goes_on(lab, tmp_path):
    before = back_up(lab, tmp_path, "before")
    restore(lab, before, {"allow_rollback": True}).succeeded()
    after = back_up(lab, tmp_path, "after")
    on_each(lab.hosts, crash)
    on_each(lab.hosts, lambda host: host.run(f"rm -r {DATA_DIR}/* /var/lib/remedy-etcd"))
    on_each(lab.hosts, lambda host: host.start_etcd())
    lab.wait_healthy()

    assert_takes(lab, tmp_path, after, {"allow_rollback": True})
    restore(lab, tmp_path, {"allow_rollback": True}).succeeded()
    assert [back_up(lab, tmp_path, "last", keep=1)] == list(tmp_path.iterdir())


def test_the_revision_after_a_restore_has_14_digits_also_on_the_way_back_to_the_old_data(lab, tmp_path):
    backup = back_up(lab, tmp_path, "saved")
    lab.etcd.put("/state/0", "later")
    restore(lab, backup, {"allow_rollback": True}).succeeded()
    restored = lab.etcd.revision()
    assert restored < 10**14

    old = lab["node1"].run(f"ls -d {DATA_DIR}/remedy-old-*").stdout.strip()
    restore(lab, "survivors", {"allow_rollback": True, "restore_survivor": f"node1:{old}"}).succeeded()
    assert (lab.etcd.get("/state/0"), restored < lab.etcd.revision() < 10**14) == (b"later", True)


def test_a_second_restore_of_etcd_3_4_counts_three_voters():
    with HostLab("systemd", series="3.4") as lab:
        lab.etcd.put("/kept", "x")
        restore(lab, "survivors", {"allow_rollback": True}).succeeded()
        on_each(lab.hosts, crash)
        assert "the newest of 3 of the 3 voters" in summary(restore(lab, "survivors", check=True).succeeded())


@pytest.mark.parametrize("fault", ["cut", "newer format"])
def test_a_newest_backup_whose_manifest_cannot_be_read_is_not_passed_over(lab, tmp_path, fault):
    older, newest = back_up(lab, tmp_path, "older"), back_up(lab, tmp_path, "newest")
    if fault == "cut":
        os.truncate(newest / "manifest.json", 200)
    else:
        edit_manifest(newest, format=2)
    lose_quorum(lab)
    assert_asks(lab, tmp_path, older, newest / "snapshot.db")


def test_a_later_backup_from_a_member_that_lagged_is_not_taken(lab, tmp_path):
    lagging = lab["node3"]
    lab.etcd.put("/early", "x")
    lab.client(lagging).revision()
    with cut_off(lagging):
        eventually("a write without it", lambda: lab.etcd.put("/late", "x"))
        confirmed = back_up(lab, tmp_path, "good")
        lagged = back_up(lab, tmp_path, host=lagging.name)
    assert json.loads((lagged / "manifest.json").read_text())["confirmed"] is False
    lose_quorum(lab)
    assert_takes(lab, tmp_path, confirmed)


def test_an_old_backup_with_a_date_in_the_future_is_not_taken(lab, tmp_path):
    edit_manifest(back_up(lab, tmp_path, "old"), taken_at="2099-01-01T00:00:00+00:00")
    newest = back_up(lab, tmp_path, "new")
    lose_quorum(lab)
    assert_takes(lab, tmp_path, newest)


def test_encrypted_backups_of_release_1_1_0_are_opened_in_order_to_compare_them(lab, tmp_path):
    key = pyrage.x25519.Identity.generate()
    (tmp_path / "key").write_text(f"{key}\n")
    taken = [back_up(lab, tmp_path / "backups", state, recipients=[str(key.to_public())]) for state in ("old", "new")]
    for backup in taken:
        edit_manifest(backup, history=None)
    lose_quorum(lab)
    assert_takes(lab, tmp_path / "backups", taken[1], {"restore_identity": str(tmp_path / "key")})


@pytest.mark.cgroup_v1
def test_a_backup_from_before_a_rotation_of_the_encryption_key_is_refused(tmp_path):
    def use_key(name):
        keys = [{"name": name, "secret": base64.b64encode(os.urandom(32)).decode()}]
        rule = {"resources": ["secrets"], "providers": [{"aescbc": {"keys": keys}}, {"identity": {}}]}
        config = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [rule]}
        on_each(lab.hosts, lambda host: host.write(ENCRYPTION, json.dumps(config)))

    def is_encrypted():
        lab.kubectl("delete", "secret", "one", "--ignore-not-found")
        lab.kubectl("create", "secret", "generic", "one", "--from-literal=a=b")
        return lab.etcd.get("/registry/secrets/default/one").startswith(b"k8s:enc:aescbc:v1:old:")

    with HostLab("kubeadm") as lab:
        use_key("old")
        flag = f"sed -i 's,^    - kube-apiserver$,&\\n    - --encryption-provider-config={ENCRYPTION},' {MANIFEST}"
        on_each(lab.hosts, lambda host: host.run(flag))
        eventually("an encrypted Secret", is_encrypted, 300)
        backup = back_up(lab, tmp_path)
        assert_takes(lab, backup, backup, {"allow_rollback": True})

        use_key("new")
        refused = restore(lab, backup, {"allow_rollback": True}, check=True)
        assert (refused.rc, "encrypted with the key aescbc:old" in summary(refused)) == (2, True), refused.output
        assert_takes(lab, backup, backup, {"allow_rollback": True, "allow_unreadable_secrets": True})
