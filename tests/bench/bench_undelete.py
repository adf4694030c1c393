"""Bringing back a namespace of 1,000 objects from the log, against a snapshot and `kubectl create`."""

import contextlib
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from ansible_collections.remedy.etcd.plugins.module_utils._deletions.keys import Keys
from ansible_collections.remedy.etcd.plugins.module_utils._deletions.log import Log
from ansible_collections.remedy.etcd.plugins.module_utils._deletions.replay import Moment, replay

from tests.bench.bench_keyspace import write_objects
from tests.bench.figure import ROUNDS, SCALE, Figure
from tests.bench.memory import measured
from tests.lab.ansible import Ansible
from tests.lab.client import Client, encode
from tests.lab.deletions import config_map, custom, secret
from tests.lab.waiting import wait_for
from tests.lab.workloads import resource
from tests.live.undelete.kubernetes import kubernetes

OBJECTS, FULL_FILES, WRITERS = round(1000 * SCALE), 5, 6
ALLOWED_SECONDS = 10


def objects(namespace):
    makers = (
        lambda name: config_map(namespace, name, text="x" * 1000),
        lambda name: secret(namespace, name, "x" * 1000),
        lambda name: custom(namespace, name, text="x" * 1000),
        lambda name: resource("ServiceAccount", namespace, name),
    )
    return [resource("Namespace", None, namespace), *(makers[n % 4](f"object-{n}") for n in range(OBJECTS - 1))]


def update(url, writer, count):
    """As Kubernetes fills a log: one small object a request, each on the condition of its revision."""
    client, value, revisions = Client(url), encode("x" * 1000), {}
    for number in range(count):
        key = encode(f"/registry/example.com/sensors/plant/sensor-{writer}-{number % 100}")
        compare = {"key": key, "target": "MOD", "mod_revision": revisions.get(key, 0)}
        put, read = {"request_put": {"key": key, "value": value}}, {"request_range": {"key": key}}
        revisions[key] = client.call("kv/txn", compare=[compare], success=[put], failure=[read])["header"]["revision"]


def fill_log(member):
    def files():
        return sorted(member.data_dir.glob("member/wal/*.wal"))

    last, writer = files()[-1], 0
    with ProcessPoolExecutor(WRITERS) as pool:
        while len([path for path in files() if path > last]) <= round(FULL_FILES * SCALE):
            writers = range(writer, writer := writer + WRITERS)
            list(pool.map(update, [member.url] * WRITERS, writers, [2000] * WRITERS))
            member.client.compact()
    wait_for(lambda: len(files()) <= FULL_FILES + 1, "the purge", interval=1)
    return files()


def seconds_of(work):
    started = time.monotonic()
    work()
    return time.monotonic() - started


def reading_seconds(member, files):
    status = member.client.status()
    ids = f"{int(status['header']['cluster_id']):x}", member.hex_id
    with tempfile.TemporaryDirectory(dir=member.data_dir.parent) as folder:
        for path in files:
            os.link(path, Path(folder, path.name))
        with contextlib.closing(Log(folder, *ids)) as log:
            now = Moment(int(status["raftAppliedIndex"]), int(status["header"]["revision"]))
            return seconds_of(lambda: replay(log, Keys(["/registry"]), now, False, 0))


def one_round(k8s, folder, namespace):
    etcdctl = k8s.member.etcdctl.copy(timeout=600)
    by_hand = seconds_of(lambda: etcdctl.run("snapshot", "save", folder / "snapshot.db"))
    (folder / "snapshot.db").unlink()
    by_hand += seconds_of(lambda: k8s.create(*objects(namespace)))
    k8s.delete(namespace, "namespace", namespace)
    k8s.etcd.compact()
    variables, started = k8s.variables | {"remedy_undelete": f"namespaces/{namespace}"}, time.monotonic()
    run, memory = measured(
        Ansible(path=[k8s.cluster.bin]), lambda ansible: ansible.playbook("remedy.etcd.undelete", variables)
    )
    seconds = time.monotonic() - started
    created = [one["source"] for one in run.succeeded().of("undelete")[0]["objects"] if one["action"] == "created"]
    assert (len(created), created.count("log") >= OBJECTS - 1) == (OBJECTS, True), run.output
    return seconds, by_hand, memory


def run():
    flags = {"max-txn-ops": 100_000, "max-wals": FULL_FILES + 1}
    with tempfile.TemporaryDirectory() as name, kubernetes(folder := Path(name), flags=flags, parent=folder) as k8s:
        write_objects(k8s.etcd, range(round(97_000 * SCALE)), 10_000)
        *full, _in_use = fill_log(k8s.member)
        size = int(k8s.etcd.status()["dbSize"]) / 1e9
        ours, by_hand, memory = zip(
            *(one_round(k8s, folder, f"shop-{number}") for number in range(ROUNDS)), strict=True
        )
        ours, by_hand = statistics.median(ours), statistics.median(by_hand)
        name = f"undelete of {OBJECTS} objects, with {size:.2f} GB and {len(full)} full log files"
        yield Figure(name, ours, "s", by_hand, "etcdctl snapshot save and kubectl create")
        yield Figure("its time beyond twice that", ours - 2 * by_hand, "s", limit=ALLOWED_SECONDS)
        yield Figure("peak memory of the largest process", max(memory), "MB", limit=250)
        each = sum(reading_seconds(k8s.member, [path]) for path in full)
        yield Figure(
            "reading the files as one log", reading_seconds(k8s.member, full), "s", each, "one by one", limit=1.15
        )
