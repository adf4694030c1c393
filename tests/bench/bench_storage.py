"""A member's downtime for a move, and `disk_benchmark` beside fio."""

import json
import shutil
import statistics
import time

from tests.bench.figure import SCALE, Figure
from tests.lab.client import fill
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.lab import GIB, HostLab
from tests.lab.hosts.machine import eventually
from tests.lab.hosts.machine import run as run_here
from tests.lab.hosts.storage import task_on

NEEDS_ROOT = True
ROUNDS = 3


def run():
    with HostLab("systemd", disk_space=10 * GIB) as lab:
        lab.make_leader(lab["node3"])
        yield from _against_fio(lab["node1"])
        yield from _downtime(lab, lab["node1"])


def _task(host, module, options):
    result = task_on(host, module, options)
    assert not result.failed, result.output
    return result


def _seconds(work):
    started = time.monotonic()
    work()
    return time.monotonic() - started


def _downtime(lab, host):
    megabytes = round(500 * SCALE)
    fill(lab.etcd, "/data/", megabytes)
    device, spare, client = host.add_disk("8G"), host.add_disk("8G"), lab.client(host, timeout=5)
    host.run(f"mkfs.xfs -q {spare} && mount {spare} /mnt")

    def restart():
        host.run("systemctl restart etcd")
        eventually("a read", client.revision, interval=0.02)

    moves, baselines = [], []
    with lab.write_load() as load:
        for _round in range(ROUNDS):
            baselines.append(_seconds(restart) + _seconds(lambda: host.run(f"cp -a {DATA_DIR} /mnt/copy")))
            options = {"backing": "volume", "device": device, "format": "xfs", "allow_slow_device": True}
            moves.append(_task(host, "data_dir", options)["downtime_seconds"])
            _task(host, "data_dir", {"backing": "original"})
            host.run(f"rm -r /mnt/copy {DATA_DIR}.remedy && mount {device} /srv && rm -r /srv/* && umount /srv")
    load.verify()
    name = f"downtime of a member with {megabytes} MB that moves to a volume"
    yield Figure(name, statistics.median(moves), "s", statistics.median(baselines), "a restart plus cp -a", 2)


def _against_fio(host):
    device, seconds = host.add_disk(), max(5, round(30 * SCALE))
    host.run(f"mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 {device} && mount {device} /mnt")
    host.throttle(iops=40, device=device)
    ours = _task(host, "disk_benchmark", {"path": "/mnt", "max_duration": seconds})
    theirs = _fio_p99(host, seconds)
    host.run("umount /mnt")
    yield Figure("disk_benchmark's p99 at 40 IOPS", ours["fsync_p99_ms"], "ms", theirs, "fio's")
    yield Figure("its distance from fio's", 100 * abs(ours["fsync_p99_ms"] / theirs - 1), "percent", limit=20)
    yield Figure("the whole disk_benchmark task", ours.seconds, "s", limit=30)


def _fio_p99(host, seconds):
    """Lab hosts have no fio. This machine's writes into the host's mount, under the host's throttle."""
    assert shutil.which("fio"), "This benchmark needs fio: apt-get install fio"
    words = host.enter()
    throttled, init = words[: words.index("nsenter")], words[words.index("nsenter") + 1].removeprefix("--target=")
    recipe = ["--name=etcd", "--rw=write", "--ioengine=sync", "--fdatasync=1", "--size=22m", "--bs=2300"]
    where = [f"--directory=/proc/{init}/root/mnt", f"--runtime={seconds}", "--output-format=json"]
    job = json.loads(run_here(*throttled, "fio", *recipe, *where).stdout)["jobs"][0]
    return job["sync"]["lat_ns"]["percentile"]["99.000000"] / 1e6
