"""An encrypted backup of 1 GB, to a folder and to a bucket, beside the same by hand."""

import statistics
import tempfile
import time
from pathlib import Path

from pyrage import x25519

from tests.bench.figure import ROUNDS, SCALE, Figure
from tests.bench.memory import measured
from tests.lab import buckets
from tests.lab.client import fill
from tests.lab.hosts.lab import GIB, USER, HostLab

NEEDS_ROOT = True
ALLOWED_RATIO, ALLOWED_SECONDS = 1.5, 5
SAVED = "/var/tmp/saved.db"


def run():
    buckets.fetch_programs()
    recipient = str(x25519.Identity.generate().to_public())
    with (
        HostLab("systemd", disk_space=13 * GIB) as lab,
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        lab.network.inside(),
        buckets.BucketServer("seaweedfs") as server,
    ):
        fill(lab.etcd, "/live/", 1000 * SCALE)

        def back_up(dest):
            given = {"remedy_backup_dest": dest, "remedy_backup_keep": 1, "remedy_backup_recipients": recipient}
            started = time.monotonic()
            run, memory = measured(lab.ansible, lambda one: one.playbook("remedy.etcd.backup", given, env=server.env))
            assert run.succeeded().of("backup")[0]["size"] > 1e9 * SCALE, run.output
            return time.monotonic() - started, memory

        places = {"a folder": f"{folder}/backups", "a bucket": f"s3://{server.new_bucket()}/etcd"}
        # The first round is not counted: in it, the server waits for its own new volumes.
        rounds = [
            {
                "by hand": _by_hand(lab, Path(folder), recipient),
                **{name: back_up(dest) for name, dest in places.items()},
            }
            for _round in range(1 + ROUNDS)
        ][1:]

    baseline = statistics.median(one["by hand"] for one in rounds)
    limit = ALLOWED_RATIO + ALLOWED_SECONDS / baseline
    for name in places:
        seconds, memory = zip(*(one[name] for one in rounds), strict=True)
        yield Figure(f"backup to {name}", statistics.median(seconds), "s", baseline, "etcdctl, scp and age", limit)
        yield Figure("its largest process on the controller", max(memory), "MB", limit=150)


def _by_hand(lab, folder, recipient):
    host, plain, started = lab.followers()[0], folder / "snapshot.db", time.monotonic()
    host.run(f"set -a; . /etc/etcd.env; etcdctl snapshot save {SAVED} && chown {USER} {SAVED}")
    lab.scp(f"{USER}@{host.address}:{SAVED}", plain)
    lab.run("age", "-r", recipient, "-o", folder / "snapshot.db.age", plain)
    seconds = time.monotonic() - started
    host.run(f"rm {SAVED}")
    for path in folder.glob("snapshot.db*"):
        path.unlink()
    return seconds
