"""From the command to the first write: a restore, beside the same by hand with etcdutl on all hosts at once."""

import tempfile
import time
from pathlib import Path

from tests.bench.figure import SCALE, Figure
from tests.lab.client import fill
from tests.lab.hosts.disasters import forget_restores, lose_quorum, restore
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.lab import GIB, USER, HostLab
from tests.lab.hosts.machine import eventually, on_each

NEEDS_ROOT = True
ALLOWED_SECONDS = 5
BY_HAND = f"""
set -ae; . /etc/etcd.env; systemctl stop etcd
etcdutl snapshot restore /var/tmp/snapshot.db --data-dir {DATA_DIR}/restored --name "$ETCD_NAME" \\
  --initial-advertise-peer-urls "$ETCD_INITIAL_ADVERTISE_PEER_URLS" --initial-cluster "$ETCD_INITIAL_CLUSTER" \\
  --initial-cluster-token by-hand --bump-revision 1000000000 --mark-compacted
chown -R etcd: {DATA_DIR}/restored; mv {DATA_DIR}/restored/member {DATA_DIR}; rmdir {DATA_DIR}/restored
systemctl start --no-block etcd; rm /var/tmp/snapshot.db
"""


def run():
    megabytes = round(500 * SCALE)
    with HostLab("systemd", disk_space=10 * GIB) as lab, tempfile.TemporaryDirectory() as folder:
        fill(lab.etcd, "/data/", megabytes)
        snapshot, first = Path(folder, "snapshot.db"), lab.hosts[0]
        first.run(f"set -a; . /etc/etcd.env; etcdctl snapshot save /var/tmp/saved.db && chown {USER} /var/tmp/saved.db")
        lab.scp(f"{USER}@{first.address}:/var/tmp/saved.db", snapshot)
        first.run("rm /var/tmp/saved.db")

        def by_hand(host):
            lab.scp(snapshot, f"{USER}@{host.address}:/var/tmp/snapshot.db")
            host.run(BY_HAND)

        lose_quorum(lab)
        started = time.monotonic()
        playbook = restore(lab, snapshot, background=True)
        ours = _first_write(lab) - started
        playbook.succeeded()
        whole = time.monotonic() - started

        forget_restores(lab)
        lose_quorum(lab)
        started = time.monotonic()
        on_each(lab.hosts, by_hand)
        theirs = _first_write(lab) - started

    name = f"restore of {megabytes} MB, from the command to the first write"
    yield Figure(name, ours, "s", theirs, "scp and etcdutl on all hosts at once")
    yield Figure("its time beyond that", ours - theirs, "s", limit=ALLOWED_SECONDS)
    yield Figure("the whole playbook, with its proof", whole, "s")


def _first_write(lab):
    client = lab.client(lab.hosts[0], timeout=1)
    eventually("a write", lambda: client.put("/first", "yes"), timeout=600, interval=0.1)
    return time.monotonic()
