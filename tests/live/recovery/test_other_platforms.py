"""Where a platform keeps state beside etcd, the restore playbook leaves the work to its maker's tools."""

import hashlib
import re
import shlex
import subprocess
import tarfile

import pytest
import yaml

from tests.lab.ansible import ROOT, Ansible
from tests.lab.hosts.disasters import commands_in, summary
from tests.live.test_backup import new_identity
from tests.live.test_layouts import Layout

pytestmark = [pytest.mark.root, pytest.mark.xdist_group("layouts")]

OPENSHIFT_POD = {
    "kind": "Pod",
    "metadata": {"namespace": "openshift-etcd"},
    "spec": {"containers": [{"name": "etcd", "command": ["etcd", "--name=master-0", "--data-dir=/var/lib/etcd"]}]},
}


@pytest.mark.parametrize(
    ("path", "content", "source", "command"),
    [
        (
            "/var/lib/rancher/k3s/server/db/etcd/config",
            {"name": "a"},
            "/srv/s.db",
            "--cluster-reset-restore-path=/srv/s.db",
        ),
        ("/etc/kubernetes/manifests/etcd-pod.yaml", OPENSHIFT_POD, "survivors", "quorum-restore.sh"),
    ],
    ids=["k3s", "openshift"],
)
def test_it_refuses_and_prints_the_makers_command(tmp_path, path, content, source, command):
    layout = Layout(tmp_path)
    layout.write(path, yaml.safe_dump(content))
    variables = {"remedy_restore_from": source, "remedy_allow_data_loss": True}

    run = Ansible(prefix=layout.prefix).playbook("remedy.etcd.restore", variables)

    assert (run.rc, run.changed) == (2, False), run.output
    assert command in summary(run)


PODS = {"kube-apiserver": 12, "kube-controller-manager": 9, "kube-scheduler": 8, "etcd": 7}


class Node:
    """A platform's files in front of a real etcd, with an encrypted backup. The platform's tools are not run."""

    def __init__(self, layout, folder):
        self.changes, self.backups, identity = layout.make_writable(), folder / "backups", folder / "identity"
        self.ansible = Ansible(prefix=layout.prefix, path=[layout.cluster.bin])
        given = {"remedy_backup_dest": self.backups, "remedy_backup_recipients": new_identity(identity)}
        self.backup = self.ansible.playbook("remedy.etcd.backup", given).succeeded()
        self.key = ["-e", f"remedy_restore_identity={identity}"]

    def restore(self, check=False, **variables):
        given = {f"remedy_restore_{name}": value for name, value in {"from": self.backups, **variables}.items()}
        return self.ansible.playbook("remedy.etcd.restore", given, check=check, args=self.key)

    def delivered(self):
        """The folder's path on the node, and here."""
        (folder,) = self.changes.glob("remedy-etcd/*")
        assert {path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())} == {0o700, 0o600}
        (snapshot,) = (path.read_bytes() for path in folder.glob("snapshot*.db"))
        assert hashlib.sha256(snapshot[:-32]).digest() == snapshot[-32:]
        return f"/var/lib/{folder.relative_to(self.changes)}", folder


@pytest.fixture
def layout(shared_cluster, tmp_path):
    return Layout(tmp_path / "root", shared_cluster(1, tls="mutual"))


def test_openshift_gets_the_folder_that_its_script_takes(layout, tmp_path):
    layout.openshift()
    expected = {}
    for name, revision in PODS.items():
        if name != "etcd":
            volume = {"hostPath": {"path": f"/etc/kubernetes/static-pod-resources/{name}-pod-{revision}"}}
            layout.write(f"/etc/kubernetes/manifests/{name}-pod.yaml", yaml.safe_dump({"spec": {"volumes": [volume]}}))
        # An older revision, and a newer one that is not in use yet.
        for number in (1, revision, revision + 1):
            for file in (f"{name}-pod.yaml", "secrets/key/tls.key"):
                layout.write(f"/etc/kubernetes/{(path := f'static-pod-resources/{name}-pod-{number}/{file}')}", path)
                expected |= {path: path.encode()} if number == revision else {}
    node = Node(layout, tmp_path)
    assert "cluster-backup.sh" not in summary(node.backup)

    assert node.restore(check=True, node="localhost").succeeded().changed
    refused = node.restore()
    assert (refused.rc, list(node.changes.iterdir())) == (2, []), refused.output
    run = node.ansible.as_typed(commands_in(refused["Summary"]["msg"])[-1]).succeeded()

    path, folder = node.delivered()
    snapshot, resources = sorted(folder.iterdir())
    stamp = re.fullmatch(r"snapshot_(\d{4}-\d\d-\d\d_\d{6})\.db", snapshot.name)[1]
    assert resources.name == f"static_kuberesources_{stamp}.tar.gz"
    with tarfile.open(resources, "r:gz") as archive:
        assert {entry.name: archive.extractfile(entry).read() for entry in archive} == expected
    steps = ("Not restored yet", f"ls {path}/snapshot", "disable-etcd.sh", f"cluster-restore.sh {path}`", "guard off")
    assert re.search(".*".join(map(re.escape, steps)), summary(run)), run.output
    assert not node.restore(node="localhost").succeeded().changed

    # As the script unpacks it.
    subprocess.run(["tar", "-C", tmp_path, "-xzf", resources, "static-pod-resources"], check=True)

    earlier = {"remedy_restore_from": ROOT / "tests/compatibility/1.1.0/backup", "remedy_restore_node": "localhost"}
    for consent, words in ((False, "another cluster"), (True, "lacks the static pods' resources")):
        run = node.ansible.playbook("remedy.etcd.restore", earlier | {"remedy_allow_other_cluster": consent})
        assert (run.rc, words in summary(run), node.delivered()[0]) == (2, True, path), run.output


@pytest.mark.parametrize("flavour", ["k3s", "rke2"])
@pytest.mark.long_cases("rke2")
def test_k3s_and_rke2_get_the_snapshot_and_its_token(layout, tmp_path, flavour):
    layout.rancher(
        flavour, home := f"/var/lib/rancher/{flavour}", **{"initial-advertise-peer-urls": layout.member.peer_url}
    )
    layout.write(f"{home}/server/token", "K10abc::server:hunter2\n")
    node = Node(layout, tmp_path)
    run = node.restore(node="localhost").succeeded()

    path, folder = node.delivered()
    (reset,) = re.findall("`([^`]*--cluster-reset[^`]*)`", summary(run))
    assert f"--cluster-reset-restore-path={path}/snapshot.db" in shlex.split(reset)
    script = f'{flavour}() {{ echo "${flavour.upper()}_TOKEN"; }}; {reset.replace(path, str(folder))}'
    assert subprocess.check_output(["bash", "-c", script]) == b"K10abc::server:hunter2\n"
    assert "hunter2" not in run.output
    assert "cannot be restored from here" in summary(node.restore(files=True))
