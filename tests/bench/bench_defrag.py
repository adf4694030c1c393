"""What the safety checks add to a defrag: three members with 1 GB of live data, beside etcdctl."""

import time
from statistics import median

from tests.bench.figure import SCALE, Figure
from tests.lab.ansible import Ansible
from tests.lab.client import fill
from tests.lab.loopback import Cluster

ROUNDS = 3
ROOMY = {"quota-backend-bytes": 4 * 2**30}


def run():
    with Cluster(3, tls="mutual", flags=ROOMY) as cluster:
        fill(cluster.leader().client, "/live/", 1000 * SCALE)
        options = {**cluster.connection, "settle": 0, "min_unused_percent": 0, "min_db_size": 0}
        etcdctl, ours = [], []
        for _round in range(ROUNDS):
            cluster.fragment(20)
            started = time.monotonic()
            cluster.members[0].etcdctl.copy(timeout=600).run("defrag", "--cluster")
            etcdctl.append(time.monotonic() - started)

            cluster.fragment(20)
            result = Ansible().task("defrag", options)
            assert [member["action"] for member in result["members"]] == ["defragmented"] * 3, result.output
            ours.append(result.seconds)
        yield Figure("defrag task", median(ours), "s", median(etcdctl), "etcdctl defrag --cluster")
        allowance = 1.2 * median(etcdctl) + 3 * len(cluster.members)
        yield Figure("defrag task", median(ours), "s", allowance, "1.2 x etcdctl + 3 s a member", 1)
