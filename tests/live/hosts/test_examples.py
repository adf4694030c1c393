"""The example playbook and the restore guide, run as they are written."""

import re

from tests.lab.ansible import ROOT
from tests.lab.hosts.lab import HostLab
from tests.lab.server_log import History
from tests.release.tools import run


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


def test_the_restore_guide_brings_back_a_cluster_that_lost_quorum(tmp_path):
    guide = (ROOT / "docs/restore.md").read_text()
    save, copy, stop, restore, start, status = re.findall(r"```sh\n(.*?)```", guide, re.S)
    with HostLab("systemd") as lab:

        def typed(command):
            settings = {"ANSIBLE_COLLECTIONS_PATH": ROOT / "collections"}
            return run(*lab.network.enter(), "sh", "-c", command, cwd=tmp_path, env=settings)

        # The commands must ask for root themselves.
        (tmp_path / "inventory").write_text(lab.inventory.read_text().replace("    ansible_become: true\n", ""))
        assert "become" not in (tmp_path / "inventory").read_text()
        survivor, *lost = lab.hosts
        lab.etcd.put("/kept", "yes")
        for host in lost:
            host.run(f"{stop}rm -r /var/lib/etcd/member")

        assert "NOT HEALTHY" in typed(status)
        members = ",".join(f"{host.name}=https://{host.address}:2380" for host in lab.hosts)

        def restored(host, before=""):
            script = f"NAME={host.name} PEER_URL=https://{host.address}:2380 CLUSTER={members}\n{before}{restore}"
            return "Restored" in host.run(script, check=False).stdout

        assert not restored(survivor), "there is no snapshot yet"
        assert survivor.exists("/var/lib/etcd/member/wal")
        typed(save + copy)
        assert all(restored(host, stop) for host in lab.hosts)
        for host in lab.hosts:
            host.run(start)
        lab.wait_healthy()

        assert "Healthy. It can lose 1 more member." in typed(status)
        assert all(client.get("/kept") == b"yes" for client in lab.clients)
