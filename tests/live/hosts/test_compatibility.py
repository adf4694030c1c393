"""A playbook written against an earlier release still runs, on top of what that release left behind."""

import json
import shutil

from tests.lab.ansible import ROOT, step
from tests.lab.hosts.disasters import restore, summary

STORED = ROOT / "tests/compatibility/1.0.0"
OF_1_1_0 = ROOT / "tests/compatibility/1.1.0"


def test_its_journal_lock_snapshot_and_report_are_opened_and_its_playbook_runs(systemd_lab):
    lab, host, journal = systemd_lab, systemd_lab["node1"], (STORED / "journal.json").read_text()
    (file,), settings = json.loads(journal)["options"]["files"], host.read("/etc/etcd.env")
    cluster_id = int(lab.etcd.status()["header"]["cluster_id"])
    # The playbook expects to prune one snapshot, and those with that release's names no longer count.
    lab.ansible.tasks([step("snapshot", {"dest": "/var/tmp/compatibility/"})], hosts=host.name).succeeded()
    host.run("touch -d 2020-01-01 /var/tmp/compatibility/*.db")
    host.write(old := f"/var/tmp/compatibility/etcd-{cluster_id:x}-20200101T000000.000Z.db", "left alone")
    lab.etcd.put("/remedy.etcd/lock", (STORED / "lock.json").read_text())
    host.stop_etcd()
    host.write(file["path"], file["after"], mode=0o640)
    host.write("/var/lib/remedy-etcd/journal-var%2Flib%2Fetcd.json", journal)

    task = step("timing", {"election_timeout": "7s", "wait_timeout": "10s"}, name="timing")
    result = lab.ansible.tasks([task], hosts=host.name)["timing"]
    lab.client(lab["node2"]).delete("/remedy.etcd/")
    assert "An interrupted edit_files job on node1 was undone" in result.warnings, result.output
    assert "the lock is held by ops@controller for the timing change of node1" in result.msg
    assert host.read(file["path"]) == file["before"]

    lab.ansible.playbook(STORED / "site.yml").succeeded()
    assert host.read(old) == "left alone"
    host.write("/etc/etcd.env", settings, mode=0o640)


def test_the_playbook_of_1_1_0_runs_on_top_of_its_backup(systemd_lab, tmp_path):
    lab = systemd_lab
    earlier = shutil.copytree(OF_1_1_0 / "backup", tmp_path / "backups/etcd-678d0a07a3ddb8ce-20261231T141901.743Z")
    for value in ("earlier", "later"):
        lab.etcd.put("/registry/configmaps/shop/prices", value)
    pids = [host.etcd_pid() for host in lab.hosts]
    try:
        lab.ansible.playbook(OF_1_1_0 / "site.yml", {"scratch": tmp_path}).succeeded()
        plans = lab.ansible.playbook(OF_1_1_0 / "site.yml", {"scratch": tmp_path}, check=True).succeeded()
    finally:
        lab.etcd.delete("/registry/configmaps/shop/")
    assert "Would restore 3 members" in plans.output
    assert earlier.exists()
    assert [host.etcd_pid() for host in lab.hosts] == pids


def test_an_encrypted_backup_of_1_1_0_can_be_restored(systemd_lab):
    consents = {"allow_rollback": True, "allow_other_cluster": True}
    variables = {"restore_identity": OF_1_1_0 / "identity.txt", **consents}
    run = restore(systemd_lab, OF_1_1_0 / "encrypted-backup", variables, check=True).succeeded()
    assert "revision 6" in summary(run)
