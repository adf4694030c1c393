"""Renewing etcd's certificates with the real kubeadm."""

from datetime import UTC, datetime

import pytest

from tests.lab.ansible import private_step, step
from tests.lab.client import EtcdError
from tests.lab.hosts.certificates import load, redate
from tests.lab.hosts.kubeadm_form import PKI
from tests.lab.hosts.machine import eventually
from tests.live.scenarios import assert_refused

LEAVES = ("etcd/server", "etcd/peer", "etcd/healthcheck-client", "apiserver-etcd-client")
RENEW = {"remedy_renew": True}


def renewal(**keywords):
    variables = {"renew_within": "30d", "wait_timeout": "10m", "allow_downtime": False}
    return private_step("_certificates.operation.renew", variables, **keywords)


def summary(run):
    return " ".join(" ".join(run["Summary"]["msg"]).split())


def days_left(host, name):
    return (load(host, name).not_valid_after_utc - datetime.now(UTC)).days


def checksums(*hosts):
    return [host.run(f"find {PKI} -type f | sort | xargs sha256sum").stdout for host in hosts]


def processes(lab):
    return [(host.etcd_pid(), host.pids("kube-apiserver")) for host in lab.hosts]


@pytest.fixture
def lab(kubeadm_lab):
    """Puts the certificates back. The old ones stay valid."""
    for host in kubeadm_lab.hosts:
        host.run(f"cp -a {PKI} /root/pki-before")
    yield kubeadm_lab
    for host in kubeadm_lab.hosts:
        host.run(f"cp -a /root/pki-before/. {PKI} && rm -rf /root/pki-before /var/lib/remedy-etcd/certificates-*")


def test_a_cluster_whose_certificates_have_expired_comes_back_with_one_command(lab):
    for host in lab.hosts:
        for name in LEAVES:
            redate(host, name, -1)
    expired, old_pids = lab.hosts[0].read(f"{PKI}/etcd/peer.crt"), [host.etcd_pid() for host in lab.hosts]
    # Open connections outlive their certificates.
    for host in lab.hosts:
        host.signal("KILL", host.etcd_pid())
    for host, pid in zip(lab.hosts, old_pids, strict=True):
        eventually("etcd to start again", lambda host=host, pid=pid: host.etcd_pid() not in (None, pid))
    with pytest.raises(EtcdError):
        lab.client(lab.hosts[0], timeout=2).revision()

    run = lab.ansible.playbook("remedy.etcd.certificates", RENEW, verbosity=3).succeeded()

    for host in lab.hosts:
        assert lab.client(host).revision()
        assert lab.kubectl("get", "--raw=/readyz/etcd", via=host) == "ok"
        assert min(days_left(host, name) for name in LEAVES) > 360
    assert "Renewed 12 certificates on node1, node2, node3. etcd is up" in summary(run)
    first = next(result for result in run.of("renew") if result.get("old_files") and result.host == "node1")
    assert lab.hosts[0].read(f"{first['old_files']}/etcd/peer.crt") == expired
    assert lab.hosts[0].run(["stat", "-c", "%a", first["old_files"]]).stdout == "700\n"
    assert "PRIVATE KEY" not in run.output


@pytest.mark.long
def test_a_running_cluster_is_planned_refused_renewed_without_a_restart_and_left_alone(lab):
    host = lab.hosts[1]
    for name in ("etcd/peer", "apiserver-etcd-client"):
        redate(host, name, 5)
    before, running = checksums(*lab.hosts), processes(lab)

    check = lab.ansible.playbook("remedy.etcd.certificates", RENEW, check=True).succeeded()
    assert "Would renew 2 certificates on node2." in summary(check)
    assert "expires in 4 days" in summary(check)
    roles = {(one["role"], one["served"]) for one in check.of("certificate_info")[0]["certificates"]}
    files = {(role, False) for role in ("ca", "server", "peer", "healthcheck-client", "apiserver-etcd-client")}
    assert roles == files | {("server", True), ("peer", True)}

    # A kubeadm that renews one certificate, and at the next replaces only the key.
    broken = (
        f'#!/bin/sh\n[ $3 = etcd-peer ] && exec /usr/bin/kubeadm "$@"\necho >{PKI}/$3.key; echo no room >&2; exit 1\n'
    )
    host.write("/opt/broken/kubeadm", broken, mode=0o755)
    tasks = [
        renewal(name="failure", environment={"PATH": "/opt/broken:/usr/bin:/bin"}),
        step("ansible.builtin.shell", {"cmd": f"rm -r /opt/broken; mv {PKI}/etcd/ca.key /root/"}),
        renewal(name="external CA"),
        step("ansible.builtin.shell", {"cmd": f"mv /root/ca.key {PKI}/etcd/"}),
    ]
    refusals = lab.ansible.tasks(tasks, hosts=host.name)
    assert_refused(refusals["failure"], "no room", "old files are back")
    assert_refused(refusals["external CA"], "ca.key is missing")
    assert checksums(*lab.hosts) == before

    run = lab.ansible.playbook("remedy.etcd.certificates", RENEW).succeeded()
    assert "Renewed 2 certificates on node2." in summary(run)
    assert min(days_left(host, name) for name in LEAVES) > 360
    after = checksums(*lab.hosts)
    assert [len(set(old.splitlines()) - set(new.splitlines())) for old, new in zip(before, after, strict=True)] == [
        0,
        4,
        0,
    ]
    assert processes(lab) == running

    repeat = lab.ansible.tasks([renewal(name="task")], hosts=host.name)["task"]
    assert (repeat.failed, repeat.changed, checksums(*lab.hosts)) == (False, False, after)


@pytest.mark.long
def test_a_member_that_does_not_load_its_new_certificate_is_restarted(lab):
    host, path = lab.hosts[2], f"{PKI}/etcd/server.crt"
    redate(host, "etcd/server", 5)
    pid = host.etcd_pid()
    # As with files that are mounted singly: the container goes on seeing the old ones.
    pin = (
        "import ctypes, os, sys; libc = ctypes.CDLL(None); "
        f"assert libc.setns(os.open('/proc/{pid}/ns/mnt', 0), 0) == 0; "
        "assert all(libc.mount(os.fsencode(p + '.old'), os.fsencode(p), None, 4096, None) == 0 for p in sys.argv[1:])"
    )
    files = [path, path.replace(".crt", ".key")]
    host.run("; ".join(f"cp {file} {file}.old" for file in files))
    try:
        host.run(["python3", "-c", pin, *files])
        result = lab.ansible.tasks([renewal(name="task")], hosts=host.name)["task"]
    finally:
        host.run(["rm", *(f"{file}.old" for file in files)])
    assert (result.failed, result["restarted"], result["verified"]) == (False, True, True), result.output
    assert host.etcd_pid() != pid
    assert min(one["days_left"] for one in result["certificates"]) > 360


def test_elsewhere_the_makers_command_is_given(systemd_lab):
    run = systemd_lab.ansible.playbook("remedy.etcd.certificates", RENEW | {"remedy_renew_within": "400d"})
    assert (run.rc, run.changed) == (2, False), run.output
    assert "force_etcd_cert_refresh=true" in summary(run)
    assert "/etc/ssl/etcd/ssl/member-node3.pem" in summary(run)
