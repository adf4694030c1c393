"""The memory and time that a snapshot of 1 GB takes."""

import time

from tests.bench.figure import SCALE, Figure
from tests.bench.memory import measured_task
from tests.lab.client import fill
from tests.lab.loopback import Cluster


def run():
    with Cluster(1, tls="mutual") as cluster:
        member = cluster.members[0]
        fill(member.client, "/live/", 1000 * SCALE)
        result, memory = measured_task("snapshot", {**cluster.connection, "dest": cluster.folder / "ours.db"})
        assert result["size"] > 1e9 * SCALE, result.output
        yield Figure("largest process during a snapshot", memory, "MB", limit=100)
        yield Figure("largest process during a ping", measured_task("ansible.builtin.ping")[1], "MB")

        started = time.monotonic()
        member.etcdctl.copy(timeout=600).run("snapshot", "save", cluster.folder / "etcdctl.db")
        yield Figure("snapshot task", result.seconds, "s", time.monotonic() - started, "etcdctl snapshot save")
