"""The examples and the restore guide, run as they are written."""

import re

import pytest

from tests.lab.ansible import ROOT
from tests.lab.hosts.disasters import forget_restores, lose_quorum
from tests.lab.server_log import History
from tests.release.tools import run

from .controller import controller_on

UNITS = "/etc/systemd/system/remedy-etcd-backup.*"


@pytest.mark.long
def test_the_site_playbook(systemd_lab):
    systemd_lab.fragment(4)
    history, backup_host = History(systemd_lab.hosts), systemd_lab.hosts[-1]
    backup_host.run("rm -rf /var/backups/etcd")

    def play(**options):
        variables = {"defrag_from": "1MB", "defrag_pause": 0}
        return systemd_lab.ansible.playbook(ROOT / "examples/site.yml", variables, **options).succeeded()

    checked = play(check=True, diff=True)
    assert checked.changed
    assert re.search(r"^-node1: .* MiB$", checked.output, re.MULTILINE), checked.output
    assert (history.defrags(), backup_host.exists("/var/backups/etcd")) == ([], False)

    applied = play()
    assert len(history.defrags()) == 3
    assert "Free disk space is unknown" not in applied.output
    assert [host for host in systemd_lab.hosts if host.exists(applied.of("snapshot")[0]["path"])] == [backup_host]
    assert not play().changed


@pytest.fixture
def scheduler(systemd_lab):
    """A host on which the guide's commands have enabled the nightly backup."""
    host, guide = systemd_lab.hosts[0], (ROOT / "docs/unattended.md").read_text()
    for unit in ROOT.glob("examples/systemd/*"):
        host.write(f"/tmp/examples/systemd/{unit.name}", unit.read_text())
    host.run(" && ".join(["cd /tmp", *re.findall(r"^sudo .*remedy-etcd-backup.*", guide, re.M)]))
    yield host
    host.run(f"systemctl disable --now remedy-etcd-backup.timer; rm -r /tmp/examples {UNITS}; systemctl daemon-reload")


def test_systemd_schedules_the_nightly_backup(scheduler):
    assert "remedy-etcd-backup" not in scheduler.run(f"systemd-analyze verify {UNITS}").stderr
    assert "remedy-etcd-backup.service" in scheduler.run("systemctl list-timers").stdout


@pytest.mark.long
def test_the_nightly_backup_runs_as_its_own_user(systemd_lab, scheduler, tmp_path):
    metrics, backups = "/var/lib/prometheus/node-exporter", "/var/lib/remedy-etcd-backups"
    with controller_on(scheduler, "ansible", tmp_path):
        try:
            scheduler.run(f"install -d -o ansible {metrics}")
            started = scheduler.run("systemctl start remedy-etcd-backup", check=False)
            assert started.returncode == 0, scheduler.run("journalctl -u remedy-etcd-backup -o cat").stdout
            assert scheduler.run(f"stat -c '%U %a' {backups}/etcd-*/snapshot.db").stdout == "ansible 600\n"
            exported = scheduler.run(f"cat {metrics}/*.prom").stdout
            assert re.search(r'^remedy_etcd_last_run_success\{.*playbook="backup"\} 1', exported, re.M), exported
            assert re.search(r"^remedy_etcd_last_rehearsal_timestamp_seconds\{.*\} [1-9]", exported, re.M), exported
        finally:
            scheduler.run(f"rm -rf {metrics} {backups}")


@pytest.mark.long
def test_the_restore_guide_brings_back_a_cluster_that_lost_quorum(systemd_lab, tmp_path):
    lab, guide = systemd_lab, (ROOT / "docs/restore.md").read_text()
    check, from_survivors, from_backup = re.findall(
        r"^ansible-playbook .*remedy.etcd.restore (?:.*\\\n)*.*", guide, re.M
    )
    status = "ansible-playbook -i inventory remedy.etcd.status"

    def typed(command):
        settings = {"ANSIBLE_COLLECTIONS_PATH": ROOT / "collections"}
        return run(*lab.network.enter(), "sh", "-c", command, cwd=tmp_path, env=settings)

    # The commands must ask for root themselves.
    (tmp_path / "inventory").write_text(lab.inventory.read_text().replace("    ansible_become: true\n", ""))
    assert "become" not in (tmp_path / "inventory").read_text()
    survivor, *lost = lab.hosts
    lab.etcd.put("/kept", "in the backup")
    typed("ansible-playbook -i inventory remedy.etcd.backup -e remedy_backup_dest=$PWD/backups")
    lab.etcd.put("/kept", "yes")
    for host in lost:
        host.run("systemctl stop etcd && rm -r /var/lib/etcd/member")
    # Restarted without quorum, it answers nothing.
    survivor.run("systemctl stop etcd && systemctl start --no-block etcd")

    assert "Would restore 3 members" in typed(check)
    assert "Restored 3 members" in typed(from_survivors)
    assert "Healthy. It can lose 1 more member." in typed(status)
    assert all(client.get("/kept") == b"yes" for client in lab.clients)

    lose_quorum(lab)
    assert "Restored 3 members" in typed(from_backup)
    assert all(client.get("/kept") == b"in the backup" for client in lab.clients)
    forget_restores(lab)
