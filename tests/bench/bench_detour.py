"""What the Kubernetes API of stock kubeadm feels of a defrag: under etcdctl, and from the playbook as it comes.

Each apiserver knows only its own member, and has a client that updates a Lease ten times a second. A defrag is held for
10 s by a snapshot that nobody reads, which freezes the member as a large database does, and needs no memory. In one
more run, a second process that counts as the apiserver holds 2,000 connections to the member on each host.
"""

import contextlib
import json
import re
import threading
import time

from tests.bench.figure import SCALE, Figure
from tests.lab import programs
from tests.lab.crowd import Crowd
from tests.lab.faults import SlowDefrag
from tests.lab.hosts.apiservers import renewals_on_each_apiserver
from tests.lab.hosts.kubeadm_form import PKI
from tests.lab.hosts.lab import HostLab
from tests.lab.server_log import History

NEEDS_ROOT = True
RUNS = max(1, round(3 * SCALE))
FREEZE = 10
CROWD = 2000
CLIENT_FILES = [f"{PKI}/{name}" for name in ("etcd/ca.crt", "apiserver-etcd-client.crt", "apiserver-etcd-client.key")]
COUNTED = ("failed requests", "restarted pods", "leases that changed hands")
VARIABLES = {
    "remedy_min_unused_percent": 1,
    "remedy_min_db_size": 0,
    "remedy_settle": 2,
    "remedy_snapshot": False,
}


@contextlib.contextmanager
def slow_defrags(lab):
    stopping = threading.Event()

    def hold(client):
        with SlowDefrag(client):
            while not stopping.wait(0.5):
                if client.metrics()["etcd_disk_defrag_inflight"]:
                    stopping.wait(FREEZE)
                    return

    threads = [threading.Thread(target=hold, args=(client,)) for client in lab.clients]
    for thread in threads:
        thread.start()
    time.sleep(1)
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()


def processes_and_holders(lab):
    leases = json.loads(lab.kubectl("get", "leases", "-n=kube-system", "-o=json"))["items"]
    elected = [lease["spec"] for lease in leases if lease["metadata"]["name"].startswith("kube-")]
    assert [spec["leaseDurationSeconds"] for spec in elected] == [15, 15]
    pids = {(host.name, pid) for host in lab.hosts for pid in host.run("pgrep '^(etcd|kube-)'").stdout.split()}
    return pids, {spec["holderIdentity"] for spec in elected}


def measure(lab, defragment):
    """The slowest write, and the numbers of failed requests, restarted pods and leases that changed hands."""
    lab.fragment(4)
    started = time.monotonic()
    before, history = processes_and_holders(lab), History(lab.hosts)
    with slow_defrags(lab), renewals_on_each_apiserver(lab) as load:
        defragment()
        time.sleep(2)
    defrags = history.defrags()
    assert len(defrags) == 3, defrags
    assert min(defrag.end - defrag.start for defrag in defrags) >= FREEZE, defrags
    way = f"{defragment.__name__}, {time.monotonic() - started:.0f} s"
    print(f"    {way}: slowest write {load.slowest:.3f} s; failed: {load.failures}", flush=True)
    lab.wait_healthy()
    gone = [len(old - new) for old, new in zip(before, processes_and_holders(lab), strict=True)]
    return load.slowest, len(load.failures), *gone


def run():
    with HostLab("kubeadm") as lab:

        def etcdctl():
            flags = ["--cacert", lab.pki / "ca.crt", "--cert", lab.pki / "client.crt", "--key", lab.pki / "client.key"]
            flags += ["--endpoints", lab.hosts[0].endpoint, "--command-timeout=600s"]
            lab.run(programs.etcd_bin("3.6") / "etcdctl", *flags, "defrag", "--cluster", timeout=600)

        def playbook():
            output = lab.ansible.playbook("remedy.etcd.defrag", VARIABLES).succeeded().output
            for line in re.findall(r".*(?:strategy online|defragmented online).*", output):
                print(f"    {line}", flush=True)

        # A new cluster is still busy with itself.
        time.sleep(20)
        with renewals_on_each_apiserver(lab) as idle:
            time.sleep(20)
        yield Figure("slowest write, no defrag", idle.slowest, "s")
        # Ours first: etcdctl's stalls restart controllers, whose start would then be measured.
        with contextlib.ExitStack() as stack:
            crowds = [
                stack.enter_context(Crowd(host, CROWD, "https://127.0.0.1:2379", CLIENT_FILES)) for host in lab.hosts
            ]
            ours = {f"playbook, {CROWD} connections": [measure(lab, playbook)]}
            for crowd in crowds:
                crowd.await_all()
        ours[f"playbook, {RUNS} runs"] = [measure(lab, playbook) for _run in range(RUNS)]
        baseline, *theirs = measure(lab, etcdctl)
        for way, runs in ours.items():
            slowest, *counts = zip(*runs, strict=True)
            yield Figure(f"slowest write, {way}", max(slowest), "s", baseline, "etcdctl defrag --cluster", 0.1)
            for name, count in zip(COUNTED, counts, strict=True):
                yield Figure(f"{name}, {way}", sum(count), "", limit=0)
        for name, count in zip(COUNTED, theirs, strict=True):
            yield Figure(f"{name}, etcdctl", count, "")
