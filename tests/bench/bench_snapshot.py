"""The memory and time that a snapshot of 1 GB takes."""

import sys
import time

from tests.bench.figure import SCALE, Figure
from tests.lab.ansible import Ansible
from tests.lab.client import fill
from tests.lab.loopback import Cluster

# The kernel's high-water mark for the largest process that the command started, directly or not.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(result):
    assert not result.failed, result.output
    return int(result.output.split()[-1]) * 1024 / 1e6


def run():
    with Cluster(1, tls="mutual") as cluster:
        member = cluster.members[0]
        fill(member.client, "/live/", 1000 * SCALE)
        ansible = Ansible(prefix=[sys.executable, "-c", PEAK_MEMORY])
        result = ansible.task("snapshot", {**cluster.connection, "dest": cluster.folder / "ours.db"})
        assert result["size"] > 1e9 * SCALE, result.output
        yield Figure("largest process during a snapshot", peak_megabytes(result), "MB", limit=100)
        yield Figure("largest process during a ping", peak_megabytes(ansible.task("ansible.builtin.ping")), "MB")

        started = time.monotonic()
        member.etcdctl.copy(timeout=600).run("snapshot", "save", cluster.folder / "etcdctl.db")
        yield Figure("snapshot task", result.seconds, "s", time.monotonic() - started, "etcdctl snapshot save")
