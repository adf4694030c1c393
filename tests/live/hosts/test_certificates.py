"""Renewing certificates with the real kubeadm."""

import json
import re
from datetime import UTC, datetime
from ipaddress import ip_address

import pytest
from cryptography import x509

from tests.lab.ansible import private_step, step
from tests.lab.client import EtcdError
from tests.lab.hosts import images
from tests.lab.hosts.certificates import load, redate, redate_kubeconfig, redate_kubelets
from tests.lab.hosts.disasters import commands_in, diagnose, summary
from tests.lab.hosts.kubeadm_form import PKI
from tests.lab.hosts.machine import eventually
from tests.live.scenarios import assert_refused

LEAVES = ("etcd/server", "etcd/peer", "etcd/healthcheck-client", "apiserver-etcd-client")
LEAVES += ("apiserver", "apiserver-kubelet-client", "front-proxy-client")
KUBECONFIGS = ("admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf")
PODS = ("etcd", *images.CONTROL_PLANE)
KUBECTL = "kubectl --kubeconfig=/etc/kubernetes/admin.conf"
POD = {"hostNetwork": True, "tolerations": [{"operator": "Exists"}], "terminationGracePeriodSeconds": 0}
POD["containers"] = [{"name": "pause", "image": images.PAUSE_IMAGE, "imagePullPolicy": "Never"}]
LABELS = {"app": "renewed"}
DEPLOYMENT = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "renewed"}}
DEPLOYMENT["spec"] = {"selector": {"matchLabels": LABELS}, "template": {"metadata": {"labels": LABELS}, "spec": POD}}
RENEW = {"remedy_renew": True}


def renewal(**keywords):
    variables = {"renew_within": "30d", "wait_timeout": "10m", "allow_downtime": False}
    return private_step("_certificates.operation.renew", variables, **keywords)


def days_left(host, name):
    return (load(host, name).not_valid_after_utc - datetime.now(UTC)).days


def checksums(*hosts):
    return [host.run(f"find {PKI} -type f | sort | xargs sha256sum").stdout for host in hosts]


def processes(lab):
    return [(host.etcd_pid(), host.pids("kube-apiserver")) for host in lab.hosts]


@pytest.fixture
def lab(kubeadm_lab):
    """The renewed certificates stay, since the control plane runs with them."""
    yield kubeadm_lab
    kubeadm_lab.form.write_kubeconfigs()
    for host in kubeadm_lab.hosts:
        host.run("rm -rf /var/lib/remedy-etcd/certificates-*")


def test_a_cluster_whose_certificates_have_all_expired_comes_back_with_one_command(lab):
    for host in lab.hosts:
        for name in LEAVES:
            redate(host, name, -1)
        for name in filter(lambda name, host=host: host.exists(f"/etc/kubernetes/{name}"), KUBECONFIGS):
            redate_kubeconfig(host, name, -1)
    expired = lab.hosts[0].read(f"{PKI}/etcd/peer.crt")
    # Open connections outlive their certificates.
    for host in lab.hosts:
        pids = [pid for program in PODS for pid in host.pids(program[:15])]
        host.signal("KILL", *pids)
        eventually("etcd to start again", lambda host=host, pids=pids: host.etcd_pid() not in (None, *pids))
    # This node was off for so long that its kubelet missed its own renewal, and now cannot start.
    redate_kubelets(lab.hosts[2], -1)
    lab.hosts[2].reboot()
    with pytest.raises(EtcdError):
        lab.client(lab.hosts[0], timeout=2).revision()
    assert lab.hosts[0].run(f"{KUBECTL} --request-timeout=3s get nodes", check=False).returncode
    findings, told = diagnose(lab)
    assert (findings[0]["id"], "x509" in summary(told).partition("Not judged")[2]) == ("cert_problem", False)

    run = lab.ansible.playbook("remedy.etcd.certificates", RENEW, verbosity=3).succeeded()

    assert "Renewed 32 certificates on node1, node2, node3." in summary(run)
    assert "kubectl and the controllers work" in summary(run)
    assert "The new admin.conf is /etc/kubernetes/admin.conf" in summary(run)
    assert "A worker's kubelet" in summary(run)
    assert "quorum" not in summary(run)
    for host in lab.hosts:
        assert host.run(f"{KUBECTL} get --raw=/readyz").stdout == "ok"
        assert min(days_left(host, name) for name in LEAVES) > 360
        assert "<invalid>" not in host.run("kubeadm certs check-expiration").stdout
    lab.form.write_kubeconfigs()
    lab.kubectl("apply", "--filename=-", input=json.dumps(DEPLOYMENT))
    try:
        lab.kubectl("rollout", "status", "deployment/renewed", "--timeout=120s")
        # That takes the apiserver's certificate for kubelets.
        lab.kubectl("logs", "deployment/renewed")
    finally:
        lab.kubectl("delete", "deployment/renewed", "--wait=false")
    first = next(result for result in run.of("renew") if result.get("old_files") and result.host == "node1")
    assert lab.hosts[0].read(f"{first['old_files'][0]}/etcd/peer.crt") == expired
    assert lab.hosts[0].run(["stat", "-c", "%a", first["old_files"][0]]).stdout == "700\n"
    assert not re.search("PRIVATE KEY|client-key-data", run.output)
    assert not lab.ansible.playbook("remedy.etcd.certificates", RENEW).succeeded().changed


@pytest.mark.long
def test_only_kubernetes_own_have_expired_and_every_playbook_says_so(lab):
    """etcd is well, and its certificates have a year left."""
    host = lab.hosts[1]
    redate(host, "apiserver", -1)
    redate_kubeconfig(host, "scheduler.conf", -2)
    before, running = checksums(*lab.hosts), processes(lab)
    status = lab.ansible.playbook("remedy.etcd.status").succeeded()
    assert "on node2, the certificate in /etc/kubernetes/scheduler.conf expired 2 days ago" in summary(status)
    finding = diagnose(lab)[0][0]
    assert (finding["id"], finding["severity"]) == ("cert_problem", "critical")

    check = lab.ansible.playbook("remedy.etcd.certificates", RENEW, check=True).succeeded()
    assert "Would renew 2 certificates on node2. Would restart kube-scheduler on node2." in summary(check)
    host.run(f"mv {PKI}/ca.key /root/")
    refused = lab.ansible.playbook("remedy.etcd.certificates", RENEW)
    host.run(f"mv /root/ca.key {PKI}/")
    assert (refused.rc, refused.changed) == (2, False), refused.output
    assert f"on node2 stay due. kubeadm cannot sign on this host: {PKI}/ca.key is missing" in summary(refused)
    assert checksums(*lab.hosts) == before

    # As a run leaves it that was killed before it restarted anything.
    host.run("kubeadm certs renew scheduler.conf")
    (scheduler,) = host.pids("kube-scheduler")
    run = lab.ansible.as_typed(commands_in([finding["remedy"]])[0]).succeeded()
    assert "Renewed 1 certificate on node2. Restarted kube-scheduler on node2." in summary(run)
    assert (processes(lab), scheduler in host.pids("kube-scheduler")) == (running, False)
    assert lab.kubectl("get", "--raw=/readyz", via=host) == "ok"


def test_a_certificate_that_lacks_its_members_address_gets_it(lab):
    host, names = lab.hosts[1], [x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1"))]
    for name in ("etcd/peer", "etcd/server"):
        redate(host, name, 200, names)
    before = checksums(host)
    check = lab.ansible.playbook("remedy.etcd.certificates", RENEW, check=True).succeeded()
    assert f"Would add {host.address} to 2 certificates on node2." in summary(check)
    host.run(f"mv {PKI}/etcd/ca.key /root/")
    refusal = lab.ansible.tasks([renewal(name="task")], hosts=host.name)["task"]
    host.run(f"mv /root/ca.key {PKI}/etcd/")
    assert_refused(refusal, f"{PKI}/etcd/peer.crt must also name {host.address}")
    assert checksums(host) == before

    run = lab.ansible.playbook("remedy.etcd.certificates", RENEW, verbosity=3).succeeded()
    assert "PRIVATE KEY" not in run.output
    assert lab.client(host).revision()
    for name in ("etcd/peer", "etcd/server"):
        found = load(host, name).extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        assert (list(found), days_left(host, name)) == ([*names, x509.IPAddress(ip_address(host.address))], 199)
    assert not lab.ansible.tasks([renewal(name="task")], hosts=host.name)["task"].changed


@pytest.mark.long
def test_a_running_cluster_is_planned_refused_renewed_without_a_restart_and_left_alone(lab):
    host = lab.hosts[1]
    for name in ("etcd/peer", "apiserver-etcd-client"):
        redate(host, name, 5)
    before, running = checksums(*lab.hosts), processes(lab)

    check = lab.ansible.playbook("remedy.etcd.certificates", RENEW, check=True).succeeded()
    assert "Would renew 2 certificates on node2." in summary(check)
    assert "expires in 4 days" in summary(check)
    listing = next(result for result in check.of("certificate_info") if result.host == host.name)
    roles = {(one["role"], one["served"]) for one in listing["certificates"]}
    files = {"ca", "kubernetes-ca", *(name.removeprefix("etcd/") for name in LEAVES), *KUBECONFIGS} - {
        "super-admin.conf"
    }
    assert roles == {(role, False) for role in files} | {("server", True), ("peer", True), ("apiserver", True)}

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
    assert min(days_left(host, name) for name in ("etcd/peer", "apiserver-etcd-client")) > 360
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
    # kubelet too, if a controller lost its lease while etcd was down.
    restarted = set(result["restarted"]) - {"kubelet"}
    assert (result.failed, restarted, result["verified"]) == (False, {"etcd"}, True), result.output
    assert host.etcd_pid() != pid
    assert min(one["days_left"] for one in result["certificates"] if one["role"] == "server") > 360


def test_elsewhere_the_makers_command_is_given(systemd_lab):
    run = systemd_lab.ansible.playbook("remedy.etcd.certificates", RENEW | {"remedy_renew_within": "400d"})
    assert (run.rc, run.changed) == (2, False), run.output
    assert "force_etcd_cert_refresh=true" in summary(run)
    assert "/etc/ssl/etcd/ssl/member-node3.pem" in summary(run)
