"""What a detour must bear to be the default: other users of nftables, thousands of connections, and IPv6."""

import contextlib

import pytest

from tests.lab.ansible import step
from tests.lab.crowd import Crowd
from tests.lab.hosts.machine import eventually, on_each
from tests.lab.hosts.systemd_form import SSL
from tests.live.hosts.test_detour import frozen_on_detour, is_clean, start_detour
from tests.live.scenarios import EAGER, actions, assert_refused

LOOPBACK = "https://127.0.0.1:2379"
SIX_UNIT = """\
[Service]
ExecStart=/usr/local/bin/etcd --name={name} --data-dir=/var/lib/six --initial-cluster={peers} \
 --listen-client-urls=http://[::1]:3379,http://[{address}]:3379 --advertise-client-urls=http://{name}.six:3379 \
 --listen-peer-urls=http://[{address}]:3380 --initial-advertise-peer-urls=http://[{address}]:3380
"""


def crowd_on(host, size, servers=LOOPBACK, **options):
    files = [f"{SSL}/ca.pem", f"{SSL}/admin-{host.name}.pem", f"{SSL}/admin-{host.name}-key.pem"]
    return Crowd(host, size, servers, files, **options)


def forwarded_to_others(lab, host):
    lines = host.run("ss -Htnp state established | grep remedy-forward", check=False).stdout.splitlines()
    return sum(line.split()[3] in (f"{other.address}:2379" for other in lab.hosts) for line in lines)


@pytest.fixture
def lab(systemd_lab):
    systemd_lab.etcd.delete("/remedy.etcd/")
    systemd_lab.fragment(4)
    yield systemd_lab
    eventually("the rule and the processes to go", lambda: all(map(is_clean, systemd_lab.hosts)), timeout=90)


def test_a_detour_makes_no_set(lab):
    host = lab.followers()[0]
    with crowd_on(host, 3), frozen_on_detour(lab, host) as run:
        ruleset = host.run("nft --json list ruleset").stdout
    assert "redirect" in ruleset
    # A named set is an object of that kind, and an anonymous one an expression.
    assert '"set"' not in ruleset
    assert not run.wait()["defrag"].failed, run.output


def test_other_clients_get_through_beyond_a_logins_1024_descriptors(lab):
    host = lab.followers()[0]
    others = crowd_on(host, 700, name="other-client", waits=False)
    with crowd_on(host, 3), frozen_on_detour(lab, host) as run, contextlib.ExitStack() as stack:
        stack.enter_context(others)
        with contextlib.suppress(TimeoutError):
            others.await_all(timeout=30)
        assert others.answered == 700
        assert 3 <= forwarded_to_others(lab, host) < 700
    assert not run.wait()["defrag"].failed, run.output


@pytest.mark.long
def test_two_thousand_connections_go_to_another_member_and_come_back(lab):
    host = lab.followers()[0]
    with crowd_on(host, 2000) as crowd:
        with frozen_on_detour(lab, host) as run:
            crowd.await_all()
            assert forwarded_to_others(lab, host) >= 2000
        result = run.wait()["defrag"]
        assert (result.failed, actions(result)[host.name]) == (False, "defragmented"), run.output
        assert "no pause" not in result.warnings
        assert is_clean(host)
        crowd.await_all()


@pytest.mark.long
def test_a_limit_that_cannot_be_raised_is_refused_before_any_change(lab):
    host = lab.followers()[0]
    python = "/usr/local/bin/python-with-few-files"
    limited = "prlimit --nofile=1024:1024 setpriv --bounding-set=-sys_resource /usr/bin/python3"
    host.write(python, f'#!/bin/sh\nexec {limited} "$@"\n', mode=0o755)
    task = step("defrag", {**EAGER, "strategy": "detour"}, name="defrag", vars={"ansible_python_interpreter": python})
    try:
        with crowd_on(host, 600):
            result = lab.ansible.tasks([task], hosts=host.name, check=True)["defrag"]
    finally:
        host.run(["rm", python])
    assert_refused(result, "600 connections", "limits.conf", "next best strategy")


@contextlib.contextmanager
def cluster_on_ipv6(lab):
    """A second cluster on the same hosts, whose members advertise names that have only IPv6 addresses."""
    addresses = {host.name: f"2001:db8::{number}" for number, host in enumerate(lab.hosts, 1)}
    peers = ",".join(f"{name}=http://[{address}]:3380" for name, address in addresses.items())
    names = "".join(f"{address} {name}.six\n" for name, address in addresses.items()) + "::1 localhost # .six\n"

    def start(host):
        host.run(f"ip address add {addresses[host.name]}/64 dev eth0 nodad")
        host.run("cat >> /etc/hosts", input=names)
        unit = SIX_UNIT.format(name=host.name, address=addresses[host.name], peers=peers)
        host.write("/run/systemd/system/etcd-six.service", unit)
        host.run("systemctl daemon-reload && systemctl start etcd-six")

    def remove(host):
        host.run("systemctl stop etcd-six; rm -rf /var/lib/six /run/systemd/system/etcd-six.service")
        host.run(f"systemctl daemon-reload; ip address del {addresses[host.name]}/64 dev eth0")
        host.run("grep -v '[.]six' /etc/hosts > /run/hosts && cat /run/hosts > /etc/hosts")

    try:
        on_each(lab.hosts, start)
        eventually("its quorum", lambda: lab.hosts[0].run("etcdctl --endpoints=[::1]:3379 endpoint health --cluster"))
        yield
    finally:
        on_each(lab.hosts, remove)


@pytest.mark.parametrize("dialled", ["localhost", "[::1]"])
@pytest.mark.long
def test_a_detour_over_ipv6(lab, dialled):
    host = lab.hosts[0]
    with cluster_on_ipv6(lab), Crowd(host, 40, f"http://{dialled}:3379") as crowd:
        run = start_detour(lab, host, endpoints=["http://[::1]:3379"], rule="`true`", move_leader=False)
        most = 0
        while run.process.poll() is None:
            lines = host.run("ss -Htnp state established | grep remedy-forward", check=False).stdout.splitlines()
            most = max(most, sum(line.split()[3].startswith("[2001:db8::") for line in lines))
        assert most >= 40, run.output
        result = run.wait()["defrag"]
        assert (result.failed, actions(result)[host.name]) == (False, "defragmented"), run.output
        crowd.await_all()
