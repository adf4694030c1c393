"""The lab's own promises: checked downloads, no leftovers, and checks that can fail."""

import functools
import hashlib
import http.server
import re
import signal
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import pytest

from tests.lab import programs
from tests.lab.ansible import ROOT
from tests.lab.client import EtcdError
from tests.lab.faults import SlowDefrag
from tests.lab.load import Load
from tests.lab.loopback import Cluster
from tests.lab.memory_watch import MemoryWatch
from tests.lab.server_log import History
from tests.lab.waiting import wait_for

RELEASE = "v3.5.0"
PROGRAM = b"#!/bin/sh\necho fetched\n"


@pytest.fixture
def downloads(tmp_path):
    """A web server on loopback with an etcd release and a Kubernetes release."""
    site = tmp_path / "site"
    kubernetes = site / programs.KUBERNETES_RELEASE / "bin/linux" / programs.architecture()
    for folder in (site / RELEASE, kubernetes):
        folder.mkdir(parents=True)
    for name in programs.KUBERNETES_PROGRAMS:
        (kubernetes / name).write_bytes(PROGRAM)
        (kubernetes / f"{name}.sha256").write_text(hashlib.sha256(PROGRAM).hexdigest())
    name = f"etcd-{RELEASE}-linux-{programs.architecture()}"
    archive = site / RELEASE / f"{name}.tar.gz"
    with tarfile.open(archive, "w:gz") as contents:
        for program in ("etcd", "etcdctl"):
            contents.add(kubernetes / "kubectl", f"{name}/{program}")
    sums = f"{'0' * 64}  other.zip\n{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n"
    archive.with_name("SHA256SUMS").write_text(sums)

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("fetch", "program", "download"),
    [
        (functools.partial(programs.etcd_from_release, RELEASE), "etcdctl", "*.tar.gz"),
        (programs.kubernetes_from_release, "kube-apiserver", "kube-apiserver"),
    ],
    ids=["etcd", "kubernetes"],
)
def test_a_release_is_used_only_if_its_checksum_matches(downloads, tmp_path, fetch, program, download):
    fetch(tmp_path / "good", downloads)
    assert subprocess.check_output([tmp_path / "good/bin" / program]) == b"fetched\n"

    next((tmp_path / "site").rglob(download)).write_bytes(b"something else")
    with pytest.raises(programs.Unavailable, match="checksum"):
        fetch(tmp_path / "bad", downloads)
    assert not (tmp_path / "bad/bin" / program).exists()


def test_a_cluster_goes_away_when_its_owner_is_killed():
    owner = """
from tests.lab.loopback import Cluster
cluster = Cluster(1).start()
cluster.members[0].freeze()
print(cluster.folder, cluster.members[0].process.pid, flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", owner], cwd=ROOT, stdin=-1, stdout=-1, text=True) as process:
        folder, pid = process.stdout.readline().split()
        assert Path(f"/proc/{pid}/exe").exists()
        process.kill()
    wait_for(lambda: not Path(f"/proc/{pid}/exe").exists() and not Path(folder).exists(), "the lab to go")


def test_the_checks_notice_a_lost_write_and_the_overlap_that_etcdctl_causes():
    with Cluster(2) as cluster:
        with Load(cluster.clients) as load:
            cluster.fragment(2)
        assert load.verify() > 0
        cluster.leader().client.delete(next(iter(load.acknowledged)))
        with pytest.raises(AssertionError, match="lost 1 of"):
            load.verify()

        history = History(cluster.members)
        with SlowDefrag(cluster.clients[0]), SlowDefrag(cluster.clients[1]):
            with pytest.raises(EtcdError, match="deadline exceeded"):
                cluster.members[0].etcdctl.copy(timeout=3).run("defrag", "--cluster")
            assert len(history.overlaps()) == 1


def test_the_memory_log_names_the_running_test(request):
    wait_for(lambda: request.node.nodeid in MemoryWatch().path.read_text()[-2000:], "the next line")
    assert re.search(r"free \d+\.\d+ GiB, tmpfs \d+\.\d+ GiB: ", MemoryWatch().path.read_text()[-2000:])


@pytest.mark.root
@pytest.mark.cgroup_v1
def test_a_run_that_takes_too_much_memory_ends_alone():
    script = """
import subprocess, sys
from tests.lab.memory_watch import limited
with limited(2**26):
    print(subprocess.call([sys.executable, "-c", "b'x' * (2**27 + len(__name__))"]))
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert int(run.stdout) == -signal.SIGKILL
