"""What a backup or a restore brings to the controller never lies on its disk in the clear, also when it is killed."""

import contextlib
import gzip
import os
import sys

import pyrage
import pytest
import yaml

from tests.lab.ansible import Ansible, step
from tests.lab.hosts import openshift
from tests.lab.hosts.disasters import forget_restores, leftovers, lose_quorum, summary
from tests.lab.hosts.lab import USER
from tests.lab.hosts.systemd_form import SSL
from tests.lab.loopback import Cluster
from tests.live.leaks import ControllerDisk, Secrets

ROLLBACK = {"remedy_allow_data_loss": True, "remedy_allow_rollback": True}


@pytest.fixture
def lab(systemd_lab):
    yield systemd_lab
    forget_restores(systemd_lab)


@pytest.fixture
def disk(lab, tmp_path):
    with ControllerDisk(lab, tmp_path) as disk:
        yield disk


@pytest.fixture
def marked(lab):
    marked = Secrets()
    lab.etcd.put("/marked", marked.new("a value"))
    for host in lab.hosts:
        marked.add_key(f"the key of {host.name}", host.read(f"{SSL}/member-{host.name}-key.pem"))
    return marked


@pytest.fixture
def identity(tmp_path):
    key = pyrage.x25519.Identity.generate()
    (tmp_path / "identity").write_text(str(key))
    return key


@pytest.fixture
def several_pieces(lab):
    """Of a transfer, in either direction."""
    values = {f"/pieces/{number:02}": os.urandom(2**19).hex() for number in range(18)}
    for key, value in values.items():
        lab.etcd.put(key, value)
    yield lab.etcd.items("/pieces/")
    lab.etcd.delete("/pieces/")
    lab.etcd.compact()
    for client in lab.clients:
        client.defragment()


def snapshot_of(lab):
    save = "set -a; . /etc/etcd.env; etcdctl snapshot save /root/s.db >&2 && cat /root/s.db && rm /root/s.db"
    return lab["node1"].run(save, text=False).stdout


def staged(lab):
    return [
        path for host in lab.hosts for path in host.run("find /var/tmp -name 'remedy-etcd-backup-*'").stdout.split()
    ]


@contextlib.contextmanager
def stream_stops_after_5_mb(lab, then):
    stop = f'head -c 5500000 "$1"; touch /tmp/stopped; {then}'
    script = f'#!/bin/sh\ncase "$1" in */snapshot.db) {stop};; *) exec /bin/cat "$@";; esac'
    for host in lab.hosts:
        host.write("/usr/local/bin/cat", script, mode=0o755)
    try:
        yield lambda: any(host.exists("/tmp/stopped") for host in lab.hosts)
    finally:
        for host in lab.hosts:
            host.run("rm -f /usr/local/bin/cat /tmp/stopped")


def with_variables(lab, **variables):
    inventory = yaml.safe_load(lab.inventory.read_text())
    inventory["etcd"]["vars"] |= variables
    return inventory


@pytest.mark.long
def test_a_killed_encrypted_backup_leaves_nothing_that_the_next_does_not_remove(
    lab, disk, marked, identity, several_pieces, tmp_path
):
    variables = {"remedy_backup_dest": disk.path / "first", "remedy_backup_recipients": [str(identity.to_public())]}
    with stream_stops_after_5_mb(lab, then="sleep 60") as has_stopped:
        run = disk.ansible().playbook("remedy.etcd.backup", variables, background=True)
        run.wait_until(has_stopped, "a part of the snapshot")
        run.kill()
    assert disk.holds(marked) == []
    assert staged(lab), run.output

    # This one's stream breaks off, and it goes on from there.
    with stream_stops_after_5_mb(lab, then="exit 1") as has_stopped:
        disk.ansible().playbook(
            "remedy.etcd.backup", variables | {"remedy_backup_dest": tmp_path / "other"}
        ).succeeded()
        assert has_stopped()
    assert (disk.holds(marked), staged(lab)) == ([], [])
    opened = b"".join(pyrage.decrypt(path.read_bytes(), [identity]) for path in tmp_path.glob("other/*/*.age"))
    assert marked.found_in(opened) == list(marked)


@pytest.mark.long
def test_a_killed_restore_of_an_encrypted_file_leaves_nothing(lab, disk, marked, identity, several_pieces, tmp_path):
    (tmp_path / "sealed").write_bytes(pyrage.encrypt(snapshot_of(lab), [identity.to_public()]))
    lab.etcd.delete("/pieces/")
    variables = {"remedy_restore_from": tmp_path / "sealed", "remedy_restore_identity": tmp_path / "identity"}
    # A terminal would echo what is sent.
    ansible = disk.ansible(with_variables(lab, ansible_ssh_extra_args="-tt", ansible_pipelining=False))
    run = ansible.playbook("remedy.etcd.restore", variables | ROLLBACK, background=True)
    run.wait_until("making the new data")
    run.kill()
    assert disk.holds(marked) == []
    assert any(map(leftovers, lab.hosts))

    ansible.playbook("remedy.etcd.restore", variables | ROLLBACK).succeeded()
    assert lab.etcd.items("/pieces/") == several_pieces
    assert (disk.holds(marked), list(map(leftovers, lab.hosts))) == ([], [[], [], []])


@pytest.mark.long
def test_a_survivors_data_passes_through_unseen(lab, disk, marked, several_pieces):
    lab.client(lab["node2"]).revision()
    lose_quorum(lab, survivor=lab["node2"])
    variables = {"remedy_restore_from": "survivors", "remedy_allow_data_loss": True}
    run = disk.ansible().playbook("remedy.etcd.restore", variables, verbosity=4).succeeded()
    assert (disk.holds(marked), marked.found_in(run.output)) == ([], [])
    assert lab.etcd.items("/pieces/") == several_pieces


@pytest.mark.long
def test_a_gzipped_snapshot_restores_like_the_plain_one(lab, tmp_path):
    lab.etcd.put("/zipped", "before")
    before, packed = lab.etcd.items("/zipped"), gzip.compress(snapshot_of(lab), 1)
    lab.etcd.put("/zipped", "after")
    (tmp_path / "etcd.db.gz").write_bytes(packed)
    (tmp_path / "cut.gz").write_bytes(packed[:-20])

    def restore(name, **options):
        return lab.ansible.playbook(
            "remedy.etcd.restore", {"remedy_restore_from": tmp_path / name} | ROLLBACK, **options
        )

    assert "Would restore 3 members" in summary(restore("etcd.db.gz", check=True))
    assert "cut short or damaged" in summary(restore("cut.gz"))
    assert lab.etcd.items("/zipped") != before
    restore("etcd.db.gz").succeeded()
    assert lab.etcd.items("/zipped") == before


@pytest.mark.long
def test_an_encrypted_backup_with_only_a_kubeconfig(kubeadm_lab, identity, tmp_path):
    marked, node = Secrets(), kubeadm_lab.hosts[2]
    options = {"kubeconfig": kubeadm_lab.kubeconfig, "dest": tmp_path / "backups", "staging_dir": tmp_path}
    options |= {"recipients": [str(identity.to_public())], "rehearse": True}
    with kubeadm_lab.network.inside(node.name), Cluster(3, tls="mutual") as cluster:
        cluster.leader().client.put("/marked", marked.new("a value"))
        openshift.show_in_pods(kubeadm_lab, node, cluster)
        try:
            ansible = Ansible(python=sys.executable, path=[cluster.bin], env={"ANSIBLE_LOCAL_TEMP": tmp_path})
            run = ansible.tasks([step("backup", options)], background=True)
            run.wait_until("rehearsing", interval=0.01)
            run.kill()
            assert marked.found_under(tmp_path) == {}
            result = ansible.task("backup", options)
        finally:
            openshift.remove_pods(kubeadm_lab)
    assert result.get("rehearsed"), result.output
    (sealed,) = tmp_path.glob("backups/*/*.age")
    assert marked.found_in(pyrage.decrypt(sealed.read_bytes(), [identity])) == ["a value"]


@pytest.mark.long
def test_without_pipelining_a_request_stays_in_no_file(lab, disk, marked):
    """With the password in an option, and in the task's environment."""
    host, folder = lab["node1"], f"/home/{USER}/.ansible/tmp"
    for name, file in {"ours": "remedy-etcd-call", "theirs": "AnsiballZ__etcd.py"}.items():
        host.write(f"{folder}/ansible-tmp-{name}/{file}", "a call that never began")
    host.run(f"touch -d '5 minutes ago' {folder}/*/*; chown -R {USER}: /home/{USER}/.ansible")
    files = {"ca_cert": "ca.pem", "client_cert": "admin-node1.pem", "client_key": "admin-node1-key.pem"}
    options = {name: f"{SSL}/{file}" for name, file in files.items()}
    environment = dict(zip(("ETCDCTL_CACERT", "ETCDCTL_CERT", "ETCDCTL_KEY"), options.values(), strict=True))
    environment |= {"ETCDCTL_ENDPOINTS": host.endpoint, "ETCDCTL_USER": f"root:{marked.new('in the environment')}"}
    tasks = [
        step("member_info", {**options, "username": "root", "password": marked.new("in an option")}),
        step("member_info", environment=environment),
    ]
    ansible = disk.ansible(with_variables(lab, ansible_pipelining=False, ansible_remote_tmp=folder))
    run = ansible.tasks(tasks, hosts="node1", verbosity=4)

    assert (marked.found_in(run.output), disk.holds(marked)) == ([], [])
    assert [result.get("healthy") for result in run.results] == [True, True], run.output
    assert host.run(f"find {folder} -type f; rm -r {folder}").stdout.split() == [
        f"{folder}/ansible-tmp-theirs/AnsiballZ__etcd.py"
    ]
