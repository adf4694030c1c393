"""Give a member a past, from which the next defrag's stall is forecast."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.lab.faults import SlowDefrag
from tests.lab.waiting import wait_for


def slow_defrag(client, seconds):
    """The database must be fragmented first, so that there is enough of it to hold up."""
    with ThreadPoolExecutor(1) as pool:
        with SlowDefrag(client):
            done = pool.submit(client.copy().defragment)
            wait_for(lambda: client.metrics()["etcd_disk_defrag_inflight"], "the defrag")
            time.sleep(seconds)
        done.result()
