"""The makers' steps, where a wrong argument or a missing step would cost data. The tools themselves are not run."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from ansible.parsing.splitter import parse_kv
from ansible_collections.remedy.etcd.plugins.plugin_utils._platforms.advice import makers_way
from ansible_collections.remedy.etcd.plugins.plugin_utils._platforms.record import Task
from ansible_collections.remedy.etcd.plugins.plugin_utils._platforms.snapshots import delivered_words

BACKUP = Path(__file__).parents[1] / "compatibility/1.1.0/backup"
KUBESPRAY = {"platform": "kubespray", "variant": "docker", "data_dir": "/var/lib/etcd"}
ON_THE_NODE = [{"platform": "k3s"}, {"platform": "rke2"}, {"platform": "unmanaged"}]


@pytest.fixture
def sources(tmp_path):
    shutil.copytree(BACKUP, tmp_path / "backups/one")
    shutil.copytree(BACKUP, tmp_path / "with space")
    (tmp_path / "encrypted").mkdir()
    (tmp_path / "encrypted/snapshot.db.age").write_bytes(b"age-encryption.org/v1\n")
    (tmp_path / "cut.db").write_bytes((BACKUP / "snapshot.db").read_bytes()[:-100])
    return tmp_path


def commands(text):
    return re.findall("`([^`]+)`", text)


def in_order(text, *phrases):
    places = [text.find(phrase) for phrase in phrases]
    return min(places) >= 0 and places == sorted(places)


@pytest.mark.parametrize(
    ("source", "given"),
    [
        ("backups/one", "backups/one/snapshot.db"),
        ("backups/one/snapshot.db", "backups/one/snapshot.db"),
        ("with space", "with space/snapshot.db"),
        *((source, None) for source in ("backups", "encrypted", "encrypted/snapshot.db.age", "cut.db", "absent.db")),
    ],
)
def test_kubespray_is_given_only_a_whole_plain_snapshot(sources, source, given):
    text = makers_way(KUBESPRAY, Task.RESTORE, file=str(sources / source))
    word = shlex.split(commands(text)[-1])[-1]
    variables = json.loads(word) if word.startswith("{") else parse_kv(word)
    assert variables == {"etcd_snapshot": str(sources / given) if given else "SNAPSHOT"}
    assert ("age -d" in text) == source.startswith("encrypted")


def test_kubespray_fetches_a_delivered_snapshot_before_its_playbook_deletes_anything():
    text = makers_way(KUBESPRAY, Task.RESTORE, words=delivered_words("node1", "/var/lib/x", None))
    assert in_order(text, "umask 077; ssh node1 sudo cat /var/lib/x/snapshot.db > etcd-snapshot.db", "cp -aT")
    assert shlex.split(commands(text)[-1])[-1] == "etcd_snapshot=$PWD/etcd-snapshot.db"


@pytest.mark.parametrize("task", [Task.RESTORE, Task.RECOVER_QUORUM])
def test_kubesprays_first_host_is_a_survivor_and_its_data_is_copied(task):
    text = makers_way(KUBESPRAY, task)
    assert in_order(text, "deletes", "surviving host first", "cp -aT /var/lib/etcd ", "recover-control-plane.yml")


@pytest.mark.parametrize("member", ON_THE_NODE, ids=str)
@pytest.mark.parametrize("source", ["backups", "backups/one", "backups/one/snapshot.db", "encrypted", "cut.db"])
def test_a_tool_on_the_node_is_given_no_path_of_the_controller(sources, member, source):
    text = makers_way(member, Task.RESTORE, file=str(sources / source))
    (restore,) = [one for one in commands(text) if "restore" in one.replace(str(sources), "")]
    assert str(sources) not in restore
    assert re.search(r"Copy \S+ to that node as (\S+)\.\n", text)[1] in restore


@pytest.mark.parametrize("name", ["k3s", "rke2"])
@pytest.mark.parametrize("task", [Task.RESTORE, Task.RECOVER_QUORUM])
def test_a_reset_leaves_one_cluster_and_keeps_the_local_snapshots(name, task):
    text = makers_way({"platform": name}, task)
    steps = ("on every server", "remove `server:`", "--cluster-reset", "--token", "original first", "set `server:`")
    assert in_order(text, *steps, f"mv -T /var/lib/rancher/{name}/server/db ")
    assert ("--etcd-s3=false" in text) == (task is Task.RESTORE)


def test_openshift_needs_its_second_file_and_every_step(sources):
    text = makers_way({"platform": "openshift"}, Task.RESTORE, file=str(sources / "backups/one"))
    assert in_order(text, "static_kuberesources", "disable-etcd.sh", "cluster-restore.sh DIR", "guard off")
    assert str(sources) not in text
    off, on = (json.loads(shlex.split(one)[-1])["spec"] for one in commands(text) if one.startswith("oc patch"))
    assert list(off["unsupportedConfigOverrides"].values()) == [True]
    assert on == {"unsupportedConfigOverrides": None}


@pytest.mark.parametrize("task", [Task.RESTORE, Task.RECOVER_QUORUM])
def test_talos_saves_a_database_before_it_wipes(task):
    assert in_order(makers_way({"platform": "talos"}, task), "cp /var/lib/etcd/member/snap/db", "Wipe", "bootstrap")


def test_talos_does_not_renew_its_ca():
    assert "not its CA" in makers_way({"platform": "talos"}, Task.RENEW_CERTIFICATES)
