"""Three real members in k0s's layout, each with only 127.0.0.1:2379 for clients. A shell script stands in for k0s."""

import re

import pytest

from tests.lab.hosts.disasters import diagnose, summary
from tests.lab.hosts.machine import on_each
from tests.lab.hosts.systemd_form import SSL
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.long

HOME = "/var/lib/moved-k0s"
PKI = f"{HOME}/pki"
UNIT = "/etc/systemd/system/k0scontroller.service"
CONTROLLER = """#!/bin/sh
_K0S_MANAGED=yes {home}/bin/etcd --name={host.name} --data-dir={home}/etcd \\
  --listen-client-urls=https://127.0.0.1:2379 --advertise-client-urls=https://127.0.0.1:2379 --client-cert-auth=true \\
  --listen-peer-urls=https://{host.address}:2380 --initial-advertise-peer-urls=https://{host.address}:2380 \\
  --trusted-ca-file={pki}/etcd/ca.crt --cert-file={pki}/etcd/server.crt --key-file={pki}/etcd/server.key \\
  --peer-trusted-ca-file={pki}/etcd/ca.crt --peer-cert-file={pki}/etcd/peer.crt --peer-key-file={pki}/etcd/peer.key \\
  --initial-cluster={peers} --heartbeat-interval=250 --election-timeout=3000 &
wait
"""
ETCDCTL = (
    f"etcdctl --endpoints=https://127.0.0.1:2379 --cacert={PKI}/etcd/ca.crt "
    f"--cert={PKI}/apiserver-etcd-client.crt --key={PKI}/apiserver-etcd-client.key"
)


@pytest.fixture
def k0s(systemd_lab):
    peers = ",".join(f"{host.name}=https://{host.address}:2380" for host in systemd_lab.hosts)

    def install(host):
        host.run(f"systemctl disable --now etcd && mkdir -p {PKI}/etcd {HOME}/bin {HOME}/etcd")
        host.run(f"ln -s /usr/local/bin/etcd {HOME}/bin/ && cp {SSL}/ca.pem {PKI}/etcd/ca.crt")
        for ours, theirs in (("member", "etcd/server"), ("member", "etcd/peer"), ("admin", "apiserver-etcd-client")):
            pair = f"{SSL}/{ours}-{host.name}"
            host.run(f"cp {pair}.pem {PKI}/{theirs}.crt && cp {pair}-key.pem {PKI}/{theirs}.key")
        host.write(f"{HOME}/k0s", CONTROLLER.format(home=HOME, pki=PKI, host=host, peers=peers), mode=0o755)
        start = f"{HOME}/k0s controller --data-dir={HOME}"
        host.write(UNIT, f"[Service]\nExecStart={start}\n[Install]\nWantedBy=multi-user.target\n")
        host.run("systemctl daemon-reload && systemctl enable --now k0scontroller")

    def remove(host):
        host.run(f"systemctl disable --now k0scontroller; rm -rf {HOME} {UNIT}; systemctl enable --now --no-block etcd")

    try:
        on_each(systemd_lab.hosts, install)
        for host in systemd_lab.hosts:
            wait_for(lambda host=host: host.run(f"{ETCDCTL} put /a b", check=False).returncode == 0, "a write")
        yield systemd_lab
    finally:
        on_each(systemd_lab.hosts, remove)


def roles(run):
    rows = (re.split(r"\s{2,}", line.strip()) for line in run["Summary"]["msg"])
    return {cells[0]: cells[1] for cells in rows if re.fullmatch(r"node\d", cells[0])}


def test_each_member_is_seen_from_its_own_host_and_a_stopped_one_is_told_from_a_hidden_one(k0s):
    whole = k0s.ansible.playbook("remedy.etcd.status", {"remedy_status_require_healthy": True})
    assert (whole.rc, sorted(roles(whole).values())) == (0, ["follower", "follower", "leader"]), whole.output
    assert "Healthy. It can lose 1 more member." in summary(whole)
    assert {look["discovery"]["platform"] for look in whole.of("look")} == {"k0s"}
    assert not {"member_unreachable", "data_lost"} & {finding["id"] for finding in diagnose(k0s)[0]}

    k0s["node3"].run("systemctl stop k0scontroller")
    wait_for(lambda: k0s["node1"].run(f"{ETCDCTL} put /a c", check=False).returncode == 0, "a write")
    wounded = k0s.ansible.playbook("remedy.etcd.status").succeeded()
    assert [name for name, role in roles(wounded).items() if role in ("DOWN", "not seen")] == ["node3"]
    assert "NOT HEALTHY. If one more member fails" in summary(wounded)
    assert "journalctl -u k0scontroller.service" in summary(wounded)
    findings = {finding["id"]: finding["summary"] for finding in diagnose(k0s)[0]}
    assert findings["member_unreachable"] == "Member node3 does not answer."
    assert "data_lost" not in findings


def test_a_backup_is_taken_and_every_change_is_refused_with_the_makers_way(k0s, tmp_path):
    pids = [host.pids("etcd") for host in k0s.hosts]
    backup = k0s.ansible.playbook("remedy.etcd.backup", {"remedy_backup_dest": str(tmp_path)})
    assert "`k0s backup --save-path=DIR`" in summary(backup), backup.output
    recent = {"remedy_backup_dest": str(tmp_path), "remedy_backup_max_age": "1h"}
    k0s.ansible.playbook("remedy.etcd.backup", recent, args=["--limit", "node2"]).succeeded()
    assert (backup.rc, len(list(tmp_path.glob("etcd-*/snapshot.db")))) == (0, 1)

    for playbook, variables, way in [
        ("settings", {"settings": {"snapshot-count": 5000}}, "extraArgs in k0s.yaml, set snapshot-count=5000"),
        ("rejoin", {"replace_member": "node2"}, "`k0s etcd leave --peer-address ADDRESS`"),
        ("rejoin", {"remove_member": "node2"}, "`k0s etcd member-list` shows for node2"),
        ("restore", {"restore_from": str(tmp_path), "allow_data_loss": True}, "`k0s restore ARCHIVE`"),
        ("defrag", {"min_db_size": 0, "min_unused_percent": 0}, "give an endpoint for each member"),
    ]:
        run = k0s.ansible.playbook(f"remedy.etcd.{playbook}", {f"remedy_{key}": one for key, one in variables.items()})
        assert (run.rc, run.changed, way in summary(run)) == (2, False, True), run.output
    assert [host.pids("etcd") for host in k0s.hosts] == pids
