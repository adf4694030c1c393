"""Reading large snapshots, through the real task, against `etcdutl snapshot status`."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from tests.bench.figure import SCALE, Figure
from tests.bench.memory import measured_task
from tests.lab.client import encode
from tests.lab.loopback import Cluster

BATCH_BYTES = 1_000_000


def custom_resource(size):
    """JSON with many small fields, which is the slowest kind of value to decode."""
    managed = [{"manager": "filler", "operation": "Update", "time": "2025-03-01T00:00:00Z"}]
    spec = {f"field-{number:05}": "x" * 21 for number in range((size - 120) // 40)}
    return json.dumps({"metadata": {"managedFields": managed}, "spec": spec})


def write_objects(client, numbers, size):
    value, batch = encode(custom_resource(size)), BATCH_BYTES // (size + 100)
    for start in range(0, len(numbers), batch):
        keys = (f"/registry/example.com/fillers/team-{n % 50}/filler-{n:07}" for n in numbers[start : start + batch])
        client.call("kv/txn", success=[{"request_put": {"key": encode(key), "value": value}} for key in keys])


def measure(folder, size, *counts):
    """At each count of objects: the task's seconds and megabytes, and etcdutl's seconds."""
    file, written = folder / "etcd.db", 0
    with Cluster(1, "3.6", flags={"max-txn-ops": 100_000}, parent=folder) as cluster:
        member = cluster.members[0]
        for count in (round(count * SCALE) for count in counts):
            write_objects(member.client, range(written, count), size)
            written = count
            member.etcdctl.copy(timeout=600).run("snapshot", "save", file)
            result, memory = measured_task("keyspace_info", {"snapshot": file})
            assert (result["keys"], result["groups"][0]["writers"]) == (count, ["filler"]), result.output
            started = time.monotonic()
            subprocess.run([cluster.bin / "etcdutl", "snapshot", "status", file], capture_output=True, check=True)
            yield result.seconds, memory, time.monotonic() - started


def run():
    with tempfile.TemporaryDirectory() as name:
        (small, _memory, _baseline), (large, memory, baseline) = measure(Path(name), 10_000, 10_000, 100_000)
        yield Figure("keyspace_info on 1 GB of 10 kB objects", large, "s", baseline, "etcdutl snapshot status", limit=5)
        yield Figure("peak memory of the task's largest process", memory, "MB", limit=200)
        yield Figure("the same 1 GB", large, "s", small, "100 MB", limit=10)
        ((seconds, memory, baseline),) = measure(Path(name), 200, 1_000_000)
        yield Figure(
            "keyspace_info on a million small keys", seconds, "s", baseline, "etcdutl snapshot status", limit=5
        )
        yield Figure("peak memory of the task's largest process", memory, "MB", limit=200)
