"""A playbook written against release 1.0.0 still runs, on top of what that release left behind."""

import json

from tests.lab.ansible import ROOT, step

STORED = ROOT / "tests/compatibility/1.0.0"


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
