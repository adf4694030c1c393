"""How long a user waits: small runs over SSH beside a ping, and the way out of NOSPACE beside the same by hand."""

import contextlib
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.bench.figure import ROUNDS, Figure
from tests.bench.typed import Terminal
from tests.lab.client import EtcdError
from tests.lab.hosts.lab import USER, HostLab
from tests.lab.hosts.machine import eventually, on_each

NEEDS_ROOT = True
QUOTA = 32 * 2**20
DEFRAGS = "etcd_disk_backend_defrag_duration_seconds_count"


def run():
    with HostLab("systemd") as lab:
        terminal = Terminal(lab.plain_inventory(), lab.network.enter())
        yield from _small_runs(lab, terminal)
        yield _out_of_space(lab, terminal)


def _small_runs(lab, terminal):
    runs = [
        ("status", _status, 1.5),
        ("defrag of an empty database, with the default pause", _defrag, 5),
        ("change of one setting, with no pause", _setting, 12),
    ]
    # The first command opens the SSH connections, which all later ones share.
    terminal.ping("etcd", len(lab.hosts))
    pings, times = [], {name: [] for name, _measure, _limit in runs}
    for _round in range(ROUNDS):
        for name, measure, _limit in runs:
            pings.append(terminal.ping("etcd", len(lab.hosts)))
            times[name].append(measure(lab, terminal))
    return [Figure(name, median(times[name]), "s", median(pings), "ping", limit) for name, _measure, limit in runs]


def _status(lab, terminal):
    seconds, output = terminal.playbook("status")
    assert "Healthy." in output, output
    assert output.count("follower") == len(lab.hosts) - 1, output
    return seconds


def _defrag(lab, terminal):
    before = [client.metrics()[DEFRAGS] for client in lab.clients]
    seconds, output = terminal.playbook("defrag", remedy_min_db_size=0, remedy_min_unused_percent=0)
    assert [client.metrics()[DEFRAGS] - 1 for client in lab.clients] == before, output
    return seconds


def _setting(lab, terminal):
    value = 20_002 if _has_snapshot_count(lab.hosts[0], 20_001) else 20_001
    seconds, output = terminal.playbook("settings", remedy_settings=f"snapshot-count={value}", remedy_settle=0)
    assert all(_has_snapshot_count(host, value) for host in lab.hosts), output
    return seconds


def _has_snapshot_count(host, value):
    environment = host.run("cat /proc/$(systemctl show --value --property MainPID etcd)/environ").stdout
    return f"ETCD_SNAPSHOT_COUNT={value}" in environment.split("\0")


def _out_of_space(lab, terminal):
    shrink = f"sed -i '/^ETCD_QUOTA_BACKEND_BYTES=/s/=.*/={QUOTA}/' /etc/etcd.env && systemctl restart etcd"
    on_each(lab.hosts, lambda host: host.run(shrink))
    lab.wait_healthy()
    ours, theirs = [], []
    for _round in range(ROUNDS):
        ours.append(_time_to_write(lab, lambda: terminal.playbook("remediate", remedy_compact="true")))
        theirs.append(_time_to_write(lab, lambda: _by_hand(lab)))
    name = f"remediate under NOSPACE at {QUOTA >> 20} MiB, from the command to the first write"
    return Figure(name, median(ours), "s", median(theirs), "compact, defrag and disarm with etcdctl over SSH")


def _time_to_write(lab, cure):
    client = lab.etcd
    with contextlib.suppress(EtcdError):
        for _revision in range(2 * QUOTA // 500_000):
            client.put("/history", b"x" * 500_000)
    eventually("NOSPACE", lambda: any(alarm["alarm"] == "NOSPACE" for alarm in client.alarms()), timeout=10)

    with ThreadPoolExecutor(1) as pool:
        started, curing = time.monotonic(), pool.submit(cure)
        while not _takes_a_write(client):
            if curing.done():
                curing.result()
                assert _takes_a_write(client), "the cure has ended, and writes are still refused"
            time.sleep(0.05)
        seconds = time.monotonic() - started
        curing.result()
    assert not client.alarms()
    assert all(int(member.status()["dbSize"]) < QUOTA / 2 for member in lab.clients)
    return seconds


def _takes_a_write(client):
    try:
        return bool(client.put("/first", "yes"))
    except EtcdError:
        return False


def _by_hand(lab):
    first = lab.hosts[0]
    revision = "$(etcdctl endpoint status -w fields | awk '/\"Revision\"/ {print $3}')"
    _ssh(lab, first, f"etcdctl compact --physical {revision}")
    for host in lab.hosts:
        _ssh(lab, host, "etcdctl defrag")
    _ssh(lab, first, "etcdctl alarm disarm")


def _ssh(lab, host, command):
    login = ["-F", "/dev/null", "-o", f"UserKnownHostsFile={lab.folder / 'known_hosts'}", "-i", lab.folder / "key"]
    script = shlex.quote(f"set -ae; . /etc/etcd.env; {command}")
    lab.run("ssh", *login, f"{USER}@{host.address}", f"sudo sh -c {script}")
