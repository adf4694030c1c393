"""What the Kubernetes API feels of a defrag: the slowest Lease update under etcdctl, online and drained.

One real kube-apiserver lists all three members, which run under systemd and hold 1 GB of live data.
"""

import threading
import time

from tests.bench.figure import SCALE, Figure
from tests.lab import programs
from tests.lab.client import fill
from tests.lab.control_plane import ControlPlane
from tests.lab.hosts.lab import HostLab

NEEDS_ROOT = True
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
HOLDERS = 3
PAUSE = 0.1
LIMIT = 1800


class Renewals:
    """Renews a few Leases as controllers do, but ten times a second, and keeps each request's time."""

    def __init__(self, plane):
        self.seconds, self.failures = [], []
        self._plane = plane
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._renew, args=(n,), daemon=True) for n in range(HOLDERS)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error):
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        assert self.seconds, "no Lease was renewed"

    def _renew(self, holder):
        connection, deadline = self._plane.connection(), time.monotonic() + LIMIT
        while not self._stopping.wait(PAUSE) and (started := time.monotonic()) < deadline:
            change = {"spec": {"holderIdentity": str(started)}}
            try:
                status, reply = self._plane.request("PATCH", f"{LEASES}/bench-{holder}", change, connection)
            except Exception as error:
                status, reply, connection = None, repr(error), self._plane.connection()
            self.seconds.append(time.monotonic() - started)
            if status != 200:
                self.failures.append(reply)
                print(f"  a request failed: {reply}")


def longest_downtime(lab, since):
    """By each host's journal, the longest time from the signal that stops etcd until it serves again."""
    longest = 0
    for host in lab.hosts:
        journal = host.run(f"journalctl --sync; journalctl --unit=etcd --output=short-unix --since=@{since:.0f}")
        stopped, served = (
            [float(line.split()[0]) for line in journal.stdout.splitlines() if words in line]
            for words in ("received signal; shutting down", "ready to serve client requests")
        )
        longest = max(longest, served[-1] - stopped[0])
    return longest


def run():
    with HostLab("systemd") as lab:
        files = {"ca_cert": "ca.crt", "client_cert": "client.crt", "client_key": "client.key"}
        etcd = {"endpoints": [host.endpoint for host in lab.hosts]} | {o: lab.pki / f for o, f in files.items()}
        # Left alone, three members of this size grow to 6 GB each.
        for host in lab.hosts:
            host.run("echo GOMEMLIMIT=3GiB >> /etc/etcd.env && systemctl restart etcd")
        fill(lab.client(lab.leader()), "/live/", 1000 * SCALE)

        def etcdctl():
            flags = ["--cacert", etcd["ca_cert"], "--cert", etcd["client_cert"], "--key", etcd["client_key"]]
            flags += ["--endpoints", lab.hosts[0].endpoint, "--command-timeout=600s"]
            lab.run(programs.etcd_bin() / "etcdctl", *flags, "defrag", "--cluster", timeout=LIMIT)

        def playbook(strategy):
            variables = {
                "remedy_defrag_strategy": strategy,
                "remedy_min_unused_percent": 1,
                "remedy_min_db_size": 0,
                "remedy_settle": 5,
                "remedy_snapshot": False,
            }
            lab.ansible.playbook("remedy.etcd.defrag", variables).succeeded()

        def measure(defragment, *arguments):
            lab.fragment(50 * SCALE + 2)
            before = [int(client.status()["dbSize"]) for client in lab.clients]
            with Renewals(plane) as renewals:
                defragment(*arguments)
                time.sleep(2)
            after = [int(client.status()["dbSize"]) for client in lab.clients]
            assert all(new < old for new, old in zip(after, before, strict=True)), f"sizes: {before}, then {after}"
            return max(renewals.seconds), len(renewals.failures)

        with ControlPlane(etcd, prefix=lab.network.enter(), connect=lab.network.connect) as plane:
            for holder in range(HOLDERS):
                assert plane.request("POST", LEASES, {"metadata": {"name": f"bench-{holder}"}})[0] == 201
            with Renewals(plane) as idle:
                time.sleep(10)
            yield Figure("slowest write, no defrag", max(idle.seconds), "s")

            baseline, failures = measure(etcdctl)
            yield Figure("failed requests, etcdctl", failures, "")

            slowest, failures = measure(playbook, "online")
            yield Figure("slowest write, online", slowest, "s", baseline, "etcdctl defrag --cluster")
            yield Figure("failed requests, online", failures, "")

            started = time.time()
            slowest, failures = measure(playbook, "drain")
            yield Figure("slowest write, drain", slowest, "s", baseline, "etcdctl defrag --cluster", 0.1)
            yield Figure("failed requests, drain", failures, "", limit=0)
            yield Figure("longest time that a drained member was down", longest_downtime(lab, started), "s")
