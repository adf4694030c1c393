"""The detour on stock kubeadm: the API works while a member is frozen, and whatever is killed, nothing is left."""

import contextlib
import ipaddress
import re
import time

import pytest
from cryptography import x509

from tests.lab.ansible import step
from tests.lab.faults import SlowDefrag
from tests.lab.hosts.apiservers import renewals_on_each_apiserver
from tests.lab.hosts.certificates import redate
from tests.lab.hosts.kubeadm_form import PKI
from tests.lab.hosts.machine import eventually
from tests.lab.past_defrags import slow_defrag
from tests.lab.server_log import History
from tests.live.hosts.sites import summary
from tests.live.scenarios import EAGER, actions, assert_refused

VARIABLES = {"remedy_snapshot": False, **{f"remedy_{name}": value for name, value in EAGER.items()}}
JOB, STANDBY, FORWARDER = PARTS = ("remedy-detour", "remedy-standby", "remedy-forward")
FOREIGN_TABLE = "table ip lab { chain output { type filter hook output priority 0; %s }; }"

OWN_THE_TABLE = """
import ctypes, signal
nft = ctypes.CDLL("libnftables.so.1")
nft.nft_ctx_new.restype = ctypes.c_void_p
nft.nft_run_cmd_from_buffer(ctypes.c_void_p(nft.nft_ctx_new(0)), b"table ip remedy-etcd-detour { flags owner; }")
signal.pause()
"""


def start_detour(lab, host, check=False, **options):
    task = step("defrag", {**EAGER, "strategy": "detour", **options}, name="defrag")
    return lab.ansible.tasks([task], hosts=host.name, check=check, background=True)


def pod_pids(lab):
    return [host.run("pgrep '^(etcd|kube-)'").stdout for host in lab.hosts]


def is_diverting(host):
    return "2379" in host.run("nft list chain ip remedy-etcd-detour output", check=False).stdout


def is_clean(host):
    return "remedy" not in host.run("nft list tables; ps -eo comm=,stat= | grep -v ' Z'").stdout


def without_a_lease(lab):
    """With no part left to reset its connections, an apiserver can wait out gRPC's 20 s, which no lease outlasts."""
    leases = ("-n", "kube-system", "get", "leases", "kube-controller-manager", "kube-scheduler")
    holders = lab.kubectl(*leases, "-o", "jsonpath={..holderIdentity}")
    return next(host for host in (*lab.followers(), lab.leader()) if f"{host.name}_" not in holders)


def await_working_api(load):
    moment = time.monotonic()
    eventually("a write through each apiserver", lambda: load.renewed_since(moment), timeout=30)


@contextlib.contextmanager
def frozen_on_detour(lab, host):
    """Yields the run, with the member's defrag held until the block ends."""
    with SlowDefrag(lab.client(host)):
        run = start_detour(lab, host)
        run.wait_until(lambda: lab.client(host).metrics()["etcd_disk_defrag_inflight"], "the defrag", interval=0.3)
        yield run


@contextlib.contextmanager
def foreign_rule(host, rule):
    host.run(["nft", FOREIGN_TABLE % rule])
    try:
        yield
    finally:
        host.run("nft delete table ip lab")


@pytest.fixture
def lab(kubeadm_lab):
    kubeadm_lab.etcd.delete("/remedy.etcd/")
    kubeadm_lab.fragment(4)
    pids = pod_pids(kubeadm_lab)
    yield kubeadm_lab
    eventually("the rule and the processes to go", lambda: all(map(is_clean, kubeadm_lab.hosts)), timeout=60)
    # Other tests count the cluster's leases.
    kubeadm_lab.etcd.delete("/registry/leases/kube-system/load-")
    assert pod_pids(kubeadm_lab) == pids


def with_a_slow_past(lab):
    """Earlier tests leave a past of brief defrags, after which auto skips the detour."""
    for client in lab.clients:
        slow_defrag(client, 1.1)
    lab.fragment(4)


def test_the_default_takes_the_detour_check_apply_repeat(lab):
    with_a_slow_past(lab)
    variables, history, leader = VARIABLES, History(lab.hosts), lab.leader()
    plan = lab.ansible.playbook("remedy.etcd.defrag", variables, check=True).succeeded()
    assert "The strategy is detour: each apiserver knows only its own member" in summary(plan)
    assert (plan.changed, history.defrags()) == (True, [])

    with foreign_rule(lab.hosts[0], "tcp dport 9 drop;"):
        rules = lab.hosts[0].run("nft list ruleset").stdout
        run = lab.ansible.playbook("remedy.etcd.defrag", variables).succeeded()
        assert lab.hosts[0].run("nft list ruleset").stdout == rules
    assert all(f"sending the apiserver of {host.name}" in run.output for host in lab.hosts)
    assert sorted(history.defragmented()) == [host.name for host in lab.hosts]
    assert (history.defragmented()[-1], history.overlaps()) == (leader.name, [])
    assert all(map(is_clean, lab.hosts))

    floor = {"remedy_min_db_size": max(int(client.status()["dbSize"]) for client in lab.clients) + 1_000_000}
    assert not lab.ansible.playbook("remedy.etcd.defrag", variables | floor).succeeded().changed


def test_only_the_apiserver_is_diverted_and_it_works_while_its_member_is_frozen(lab):
    host = lab.followers()[0]
    version = "curl -sS --max-time 5 --cacert ca.crt --cert server.crt --key server.key https://127.0.0.1:{}/metrics"
    own_id = f'server_id="{int(lab.client(host).status()["header"]["member_id"]):x}"'
    with renewals_on_each_apiserver(lab) as load:
        with frozen_on_detour(lab, host) as run:
            await_working_api(load)
            port = host.run("nft list table ip remedy-etcd-detour | grep -o 'to :[0-9]*'").stdout.strip()[4:]
            assert own_id in host.run(f"cd /etc/kubernetes/pki/etcd; {version.format(2379)}").stdout
            assert not host.run(f"cd /etc/kubernetes/pki/etcd; {version.format(port)}", check=False).stdout
        result = run.wait()["defrag"]
        await_working_api(load)
    assert (result.failed, result["strategy"], actions(result)[host.name]) == (False, "detour", "defragmented")
    assert is_clean(host)


@pytest.mark.parametrize("victim", ["controller", JOB, STANDBY, FORWARDER, "all"])
@pytest.mark.parametrize("moment", ["leaving", "frozen", "returning"])
@pytest.mark.long_cases(
    *(f"{moment}-{victim}" for moment in ("leaving", "returning") for victim in ("controller", *PARTS, "all")),
    *(f"frozen-{victim}" for victim in ("controller", *PARTS)),
)
def test_a_killed_part_leaves_a_working_api(lab, moment, victim):
    host = without_a_lease(lab) if victim == "all" else lab.followers()[0]

    def kill(run):
        if victim == "controller":
            run.kill()
            host.cut_ssh()
        else:
            host.run(["pkill", "-KILL", "--exact", "|".join(PARTS) if victim == "all" else victim])

    with renewals_on_each_apiserver(lab) as load:
        if moment == "leaving":
            run = start_detour(lab, host)
            run.wait_until(lambda: host.pids(FORWARDER), "the forwarder")
            kill(run)
        else:
            with frozen_on_detour(lab, host) as run:
                if moment == "frozen":
                    kill(run)
                    # With no part left, the apiserver is back on its own member, which thaws below.
                    if victim != "all":
                        await_working_api(load)
            if moment == "returning":
                run.wait_until(lambda: not is_diverting(host), "the way back")
                kill(run)
        await_working_api(load)
        assert "Traceback" not in run.wait().output
        eventually("the detour to end", lambda: is_clean(host), timeout=60)
        await_working_api(load)


def test_an_earlier_detour_that_still_owns_its_table_is_no_reason_to_refuse(lab):
    """As just after a killed controller. The real one ends too soon to be met every time, so this is a stand-in."""
    host = lab.followers()[0]
    host.run(["systemd-run", "--collect", "--unit=earlier-detour", "python3", "-c", OWN_THE_TABLE])
    try:
        eventually("the table", lambda: host.run("nft list table ip remedy-etcd-detour"), timeout=30)
        plan = start_detour(lab, host, check=True).wait()["defrag"]
    finally:
        host.run("systemctl stop earlier-detour")
    assert (plan.failed, plan.changed) == (False, True), plan.output


@pytest.mark.long
def test_the_apiserver_moves_on_when_the_other_member_stops_answering(lab):
    (host, other), leader = lab.followers(), lab.leader()
    with renewals_on_each_apiserver(lab) as load, frozen_on_detour(lab, host) as run:
        other.freeze_etcd()
        try:
            moment, requests = time.monotonic(), load.requests[lab.hosts.index(host)]
            eventually(
                "a write", lambda: any(start > moment and not error for start, _took, error in requests), timeout=30
            )
            assert f"{leader.address}:2379" in host.run("ss -Htnp | grep remedy-forward").stdout
        finally:
            other.thaw_etcd()
    assert not run.wait()["defrag"].failed, run.output


def test_refusals_give_the_reason_and_the_next_best_strategy(lab):
    with_a_slow_past(lab)
    (host, other), history = lab.followers(), History(lab.hosts)
    library = host.run("ls /usr/lib/*/libnftables.so.1.*").stdout.strip()
    host.run(["mv", library, "/root/libnftables"])
    try:
        assert_refused(start_detour(lab, host).wait()["defrag"], host.name, "lacks nftables", "here is online")
        plan = lab.ansible.playbook("remedy.etcd.defrag", VARIABLES, check=True).succeeded()
        assert re.search(rf"For {host.name}, the strategy is online: .* lacks nftables", summary(plan))
        assert re.search(rf"For .*{other.name}.*, the strategy is detour", summary(plan))
    finally:
        host.run(["mv", "/root/libnftables", library])

    original = other.read(f"{PKI}/etcd/server.crt")
    redate(other, "etcd/server", 365, names=[x509.IPAddress(ipaddress.ip_address(other.address))])
    try:
        assert_refused(start_detour(lab, host).wait()["defrag"], other.endpoint, "must name 127.0.0.1")
    finally:
        other.write(f"{PKI}/etcd/server.crt", original)

    with foreign_rule(host, "ct status dnat drop;"):
        assert_refused(start_detour(lab, host).wait()["defrag"], "given up before the defrag", "another firewall rule")
    assert history.defrags() == []


def test_refused_where_no_apiserver_is_beside_the_member(systemd_lab):
    systemd_lab.fragment(4)
    assert_refused(start_detour(systemd_lab, systemd_lab.followers()[0]).wait()["defrag"], "no apiserver", "online")
