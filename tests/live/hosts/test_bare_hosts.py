"""From hosts that have only their programs, a bucket and a key, to a working cluster."""

import base64
import contextlib
import hashlib
import json
import os
import re
import shutil
import tarfile
import uuid

import pytest

from tests.lab import buckets
from tests.lab.hosts import images
from tests.lab.hosts.disasters import commands_in, forget_restores, leftovers, restore, summary
from tests.lab.hosts.encryption import encrypting_secrets
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.machine import eventually, on_each
from tests.live.hosts.test_restore_kubeadm import assert_kubernetes_works
from tests.live.test_backup import new_identity

LOST = {
    "kubeadm": f"/etc/kubernetes {DATA_DIR} /var/lib/kubelet",
    "systemd": f"/etc/etcd.env /etc/ssl/etcd /etc/systemd/system/etcd.service* {DATA_DIR}",
}
FILES = {"restore_files": True}


def reinstall(*hosts):
    """The files go while all is running. Then the power goes, as it does when a host is installed anew."""

    def lose(host):
        host.run(f"rm -rf {LOST[host.lab.form.name]} /var/lib/remedy-etcd /etc/systemd/system/*/etcd.service; sync")
        host.cut_power()

    on_each(hosts, lose)
    on_each(hosts, lambda host: host.boot())


def listing(host):
    """Of all that a member needs, with owners and modes."""
    find = "find /etc/etcd.env /etc/ssl/etcd /etc/systemd/system/etcd.service"
    return host.run(f"{find} -printf '%p %m %u %g\\n' -type f -exec sha256sum {{}} + | sort", check=False).stdout


@contextlib.contextmanager
def off_site(lab, tmp_path, kind):
    """A backup in a bucket. Yields the variables of a restore, and the environment. Each run has a new home."""
    buckets.fetch_programs()
    with lab.network.inside(), buckets.BucketServer(kind) as server:
        place, identity = f"s3://{server.new_bucket()}/etcd", tmp_path / "identity"
        given = {"remedy_backup_dest": place, "remedy_backup_recipients": new_identity(identity)}
        lab.ansible.playbook("remedy.etcd.backup", given, env=server.env).succeeded()
        yield place, {"restore_identity": str(identity)}, server.env


def back_up(lab, folder):
    run = lab.ansible.playbook("remedy.etcd.backup", {"remedy_backup_dest": folder}).succeeded()
    assert "could restore" not in run.output
    return folder / os.path.basename(run.of("backup")[0]["path"])


def as_release_1_1_0(backup):
    """Its manifest has no setups and no history, and its archives have nothing of kubelet's."""
    manifest = json.loads((backup / "manifest.json").read_text())
    del manifest["setups"], manifest["history"]
    for host in manifest["host_files"]:
        rewrite(backup, manifest, host, keep=lambda name: not name.startswith("var/lib/kubelet"))


def rewrite(backup, manifest, host, keep=bool, add=()):
    stored = manifest["host_files"][host]
    path, old = backup / stored["name"], backup / "old.tar"
    path.rename(old)
    with tarfile.open(old) as source, tarfile.open(path, "w") as target:
        for entry in (entry for entry in source if keep(entry.name)):
            target.addfile(entry, source.extractfile(entry))
        for entry in add:
            target.addfile(entry)
    old.unlink()
    stored.update(size=path.stat().st_size, sha256=hashlib.sha256(path.read_bytes()).hexdigest())
    manifest["host_paths"][host] = [one for one in manifest["host_paths"][host] if keep(one[1:])]
    (backup / "manifest.json").write_text(json.dumps(manifest))


def next_command(run):
    return commands_in(run["Summary"]["msg"])[-1]


@pytest.fixture
def lab(systemd_lab):
    yield systemd_lab
    forget_restores(systemd_lab)


@pytest.fixture
def nodes(kubeadm_lab):
    yield kubeadm_lab
    forget_restores(kubeadm_lab)


def assert_nodes_report_again(lab):
    """The backup has them Ready too, so only a lease that moves shows that kubelet works."""

    def renewals():
        leases = json.loads(lab.kubectl("get", "leases", "--namespace=kube-node-lease", "--output=json"))["items"]
        return {(lease["metadata"]["name"], lease["spec"]["renewTime"]) for lease in leases}

    before = renewals()
    eventually("each kubelet to renew its lease", lambda: len(renewals() - before) == len(lab.hosts))
    lab.kubectl("wait", "--for=condition=Ready", "nodes", "--all", "--timeout=120s")


def test_kubernetes_comes_back_from_a_bucket_although_the_first_run_is_killed(nodes, tmp_path):
    with encrypting_secrets(nodes):
        nodes.kubectl("create", "secret", "generic", "kept", "--from-literal=word=hunter2")
        version = nodes.kubectl("get", "secret", "kept", "--output=jsonpath={.metadata.resourceVersion}")
        with off_site(nodes, tmp_path, "seaweedfs") as (place, key, env):
            reinstall(*nodes.hosts)
            killed = restore(nodes, place, FILES | key, env=env, background=True)
            killed.wait_until("Look at each member again")
            killed.kill()
            nodes["node1"].reboot()
            assert [host.pids("etcd") + host.pids("kubelet") for host in nodes.hosts] == [[], [], []]
            run = restore(nodes, place, FILES | key, env=env).succeeded()

        assert "its apiserver answers, on node1, node2, node3" in summary(run), run.output
        assert_nodes_report_again(nodes)
        for host in nodes.hosts:
            word = nodes.kubectl("get", "secret", "kept", "--output=jsonpath={.data.word}", via=host)
            assert base64.b64decode(word) == b"hunter2"
            host.run("test -L /var/lib/kubelet/pki/kubelet-client-current.pem")
        stored = nodes.etcd.call("kv/range", key=base64.b64encode(b"/registry/secrets/default/kept").decode())
        assert base64.b64decode(stored["kvs"][0]["value"]).startswith(b"k8s:enc:aescbc:v1:site:")
        assert_kubernetes_works(nodes, version)


@pytest.mark.long
def test_a_backup_of_1_1_0_says_how_to_make_kubelets_state_and_a_missing_image_is_pulled(nodes, tmp_path):
    as_release_1_1_0(back_up(nodes, tmp_path))
    reinstall(*nodes.hosts)
    # The lab has no registry. This crictl finds the image under another name.
    image, ctr = f"{images.REPOSITORY}/etcd:{images.ETCD_TAG}", "ctr --namespace=k8s.io images"
    nodes["node2"].run(f"{ctr} tag {image} lab.invalid/elsewhere:1 && {ctr} rm {image}")
    nodes["node2"].write(
        "/usr/local/bin/crictl", f'#!/bin/sh\n{ctr} tag lab.invalid/elsewhere:1 "$2"; rm "$0"', mode=0o755
    )

    assert "lacks kubelet's configuration" in summary(restore(nodes, tmp_path, FILES, check=True).succeeded())
    stopped = restore(nodes, tmp_path, FILES)
    assert "lacks kubelet's configuration" in summary(stopped), stopped.output
    for host, command in re.findall(r"On (\w+), as root, run `([^`]+)`", summary(stopped)):
        nodes[host].run(command)
    nodes.ansible.as_typed(next_command(stopped)).succeeded()
    nodes["node2"].run(re.search("on each node, run `([^`]+)`", summary(stopped))[1])
    assert_nodes_report_again(nodes)
    nodes.rebuild()


@pytest.mark.parametrize("kind", buckets.KINDS)
@pytest.mark.long_cases("seaweedfs")
def test_systemd_members_come_back_by_the_printed_commands(lab, tmp_path, kind):
    lab.etcd.put(name := f"/kept/{uuid.uuid4()}", "yes")
    before = [listing(host) for host in lab.hosts]
    with off_site(lab, tmp_path, kind) as (place, key, env):
        reinstall(*lab.hosts)
        lab["node2"].write("/etc/etcd.env", "# from the package\n")
        ansible = lab.ansible
        ansible.env, identity = env, f"remedy_restore_identity={key['restore_identity']}"
        diagnosis = ansible.playbook("remedy.etcd.diagnose", {"remedy_backup_dest": place}, args=["-e", identity])
        refused = ansible.playbook("remedy.etcd.restore", {"remedy_restore_from": place}, args=["-e", identity])
        commands = [re.sub(r"-i \S+", "", next_command(run)) for run in (diagnosis, refused)]
        assert (diagnosis.rc, refused.rc, commands[0]) == (2, 2, commands[1])

        assert "remedy_restore_from=BACKUPS" in next_command(ansible.playbook("remedy.etcd.status"))
        wrong = ansible.playbook("remedy.etcd.status", {"remedy_backup_dest": "s3://no-such-bucket"})
        assert "the bucket does not exist" in summary(wrong)

        plan = ansible.as_typed(next_command(refused)).succeeded()
        assert all(line in summary(plan) for line in ("new /etc/ssl/etcd/ssl/ca.pem", "differs /etc/etcd.env"))
        assert [host.exists("/etc/ssl/etcd") for host in lab.hosts] == [False] * 3
        killed = restore(lab, place, FILES | key, env=env, background=True)
        killed.wait_until("making the new data")
        killed.kill()
        on_each(lab.hosts, lambda host: host.reboot())
        assert [host.pids("etcd") for host in lab.hosts] == [[], [], []]
        finish = commands_in(ansible.playbook("remedy.etcd.diagnose")["Summary"]["msg"])[0]
        assert "remedy_restore_files=true" in finish
        run = ansible.as_typed(finish).succeeded()
        again = ansible.as_typed(next_command(plan))

    assert "Restored 3 members" in summary(run)
    assert (again.rc, again.changed, "has quorum" in summary(again)) == (2, False, True), again.output
    assert [client.get(name) for client in lab.clients] == [b"yes"] * 3
    assert [listing(host) for host in lab.hosts] == before
    assert lab["node2"].run("cat /var/lib/remedy-etcd/replaced-*/etc/etcd.env").stdout == "# from the package\n"
    assert [(leftovers(host), host.run("systemctl is-enabled etcd").returncode) for host in lab.hosts] == [([], 0)] * 3


@pytest.mark.long
def test_one_reinstalled_host_gets_its_files_and_then_rejoins(lab, tmp_path):
    back_up(lab, tmp_path)
    lab.etcd.put(name := f"/later/{uuid.uuid4()}", "yes")
    pids = [host.etcd_pid() for host in lab.hosts[:2]]
    reinstall(lab["node3"])
    run = lab.ansible.playbook("remedy.etcd.diagnose", {"remedy_backup_dest": tmp_path, "remedy_sample": 1})
    for _step in ("plan", "files", "rejoin"):
        run = lab.ansible.as_typed(next_command(run)).succeeded()
    assert lab.client(lab["node3"]).get(name) == b"yes"
    assert ([host.etcd_pid() for host in lab.hosts[:2]], leftovers(lab["node3"])) == (pids, [])


def test_data_that_is_newer_than_the_backup_outlives_the_loss_of_the_files(lab, tmp_path):
    lab.etcd.put("/before", "yes")
    back_up(lab, tmp_path)
    lab.etcd.put(name := f"/later/{uuid.uuid4()}", "yes")
    eventually("node1 to have it on disk", lambda: lab["node1"].run(f"grep -q {name} {DATA_DIR}/member/snap/db"))
    lab["node1"].run(f"cp -a {DATA_DIR} /var/lib/kept")
    reinstall(*lab.hosts)
    lab["node1"].run(f"mv /var/lib/kept {DATA_DIR}")

    run = restore(lab, tmp_path, FILES).succeeded()
    assert "There is newer data on node1" in summary(run), run.output
    assert [host.pids("etcd") for host in lab.hosts] == [[], [], []]
    for _step in ("plan", "restore"):
        run = lab.ansible.as_typed(next_command(run)).succeeded()
    assert [client.get(name) for client in lab.clients] == [b"yes"] * 3


@pytest.mark.long
def test_a_backup_of_1_1_0_replaces_the_etcd_that_a_package_has_started(lab, tmp_path):
    lab.etcd.put(name := f"/kept/{uuid.uuid4()}", "yes")
    as_release_1_1_0(back_up(lab, tmp_path))
    reinstall(*lab.hosts)
    unit = f"[Service]\nUser=etcd\nExecStart=/usr/local/bin/etcd --data-dir={DATA_DIR}\n"
    for host in lab.hosts:
        host.write("/etc/systemd/system/etcd.service", unit)
        host.run(f"install -d -o etcd {DATA_DIR} && systemctl daemon-reload && systemctl start etcd")
        eventually("the package's etcd", lambda host=host: host.run("etcdctl endpoint health"))
    run = restore(lab, tmp_path, FILES).succeeded()
    assert "Left out" not in summary(run)
    assert [client.get(name) for client in lab.clients] == [b"yes"] * 3


@pytest.mark.long
def test_refusals_come_before_any_file_is_written(lab, tmp_path):
    good = back_up(lab, tmp_path / "good")
    first = lab["node1"]
    on_each(lab.hosts, lambda host: host.run(f"rm -r /etc/ssl/etcd {DATA_DIR}/member"))

    def refused(source, words, **variables):
        run = restore(lab, source, FILES | variables)
        assert (run.rc, run.changed, words in summary(run)) == (2, False, True), run.output
        assert [host.exists("/etc/ssl/etcd") or leftovers(host) for host in lab.hosts] == [[], [], []]

    refused(good, "etcd still runs")
    reinstall(*lab.hosts)
    refused(good, "remedy_allow_data_loss", allow_data_loss=False)
    refused("survivors", "needs a backup")
    other = shutil.copytree(good, tmp_path / "shared" / "other")
    shutil.copytree(good, tmp_path / "shared" / good.name)
    manifest = json.loads((good / "manifest.json").read_text())
    (other / "manifest.json").write_text(json.dumps(manifest | {"cluster": manifest["cluster"] | {"authority": "x"}}))
    refused(tmp_path / "shared", f"remedy_restore_from={other}")
    forged = shutil.copytree(good, tmp_path / "forged")
    rewrite(forged, manifest, "node2", add=[tarfile.TarInfo("etc/cron.d/x")])
    refused(forged, "not a file that its manifest lists")
    for harm, mend, words in [
        ("usermod -l other etcd", "usermod -l etcd other", "useradd --system etcd"),
        ("mv /usr/local/bin/etcd /root", "mv /root/etcd /usr/local/bin", "/usr/local/bin/etcd is not installed"),
    ]:
        first.run(harm)
        refused(good, words)
        first.run(mend)
    restore(lab, good, FILES).succeeded()


@pytest.mark.long
def test_a_backup_warns_only_when_no_host_could_restore_it(lab, tmp_path):
    def hide_tools(host):
        host.run("mv /usr/local/bin/etcdctl /usr/local/bin/etcdutl /root")

    try:
        on_each(lab.hosts[:2], hide_tools)
        back_up(lab, tmp_path)
        hide_tools(lab.hosts[2])
        run = lab.ansible.playbook("remedy.etcd.backup", {"remedy_backup_dest": tmp_path}).succeeded()
    finally:
        on_each(lab.hosts, lambda host: host.run("mv /root/etcdctl /root/etcdutl /usr/local/bin", check=False))
    assert "No host of this run has a tool that could restore this backup. No etcdutl" in summary(run)
