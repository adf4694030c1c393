"""What a leadership transfer costs: the writes that it drops, and the time for which the cluster takes none.

Three members with mutual TLS each take a write ten times a second, through 50 transfers of each kind.
"""

import itertools
import statistics
import time

from ansible_collections.remedy.etcd.plugins.module_utils._etcd import on_host

from tests.bench.figure import SCALE, Figure
from tests.lab.load import Load
from tests.lab.loopback import Cluster
from tests.lab.server_log import History

TRANSFERS = max(3, round(50 * SCALE))
CLAIM = {"token": "bench", "ttl": 600}


def windows(history):
    """From each request to the new leader's election, in milliseconds."""
    marks = ("leadership transfer starting", "became leader at term")
    events = sorted((moment, text) for _name, moment, text in history.entries() if any(mark in text for mark in marks))
    return [1000 * (end - start) for (start, text), (end, _text) in itertools.pairwise(events) if text == marks[0]]


def run():
    with Cluster(3, tls="mutual", flags={"heartbeat-interval": 100, "election-timeout": 1000}) as cluster:
        options = {name: value if name == "endpoints" else str(value) for name, value in cluster.connection.items()}
        access = {"options": {**options, "timeout": 5}, "discovered": {}, "route": "auto"}

        def by_etcdctl(leader, successor):
            leader.etcdctl.run("move-leader", successor.hex_id)

        def by_us(leader, successor):
            transfer = {"endpoint": leader.client.url, "member_id": successor.hex_id, "timeout": 30}
            on_host.call("move_leader", {**transfer, "claim": CLAIM}, **access)

        def measure(transfer):
            history = History(cluster.members)
            with Load([member.client for member in cluster.members], interval=0.1, timeout=1) as load:
                for _transfer in range(TRANSFERS):
                    time.sleep(0.3)
                    transfer(cluster.leader(), cluster.followers()[0])
                time.sleep(1)
            assert len(history.transfers()) == TRANSFERS
            return statistics.median(windows(history)), len(load.errors)

        on_host.call(
            "hold_lock", {"endpoint": cluster.members[0].client.url, "claim": CLAIM, "replaces": [None]}, **access
        )
        their_window, their_failures = measure(by_etcdctl)
        window, failures = measure(by_us)
        yield Figure("median time without a leader", window, "ms", their_window, "etcdctl move-leader")
        yield Figure(f"writes dropped in {TRANSFERS} transfers", failures, "")
        yield Figure(f"writes dropped in {TRANSFERS} transfers by etcdctl", their_failures, "")
