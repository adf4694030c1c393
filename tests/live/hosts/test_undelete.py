"""A namespace is deleted on kubeadm, and comes back from each source."""

import json

import pytest

from tests.lab import deletions
from tests.lab.deletions import actions, as_list, config_map, essence
from tests.lab.hosts.disasters import commands_in, summary
from tests.lab.hosts.encryption import encrypting_secrets
from tests.lab.hosts.host import DATA_DIR
from tests.lab.hosts.machine import eventually, on_each
from tests.live.leaks import Secrets
from tests.live.test_backup import new_identity


class Shop:
    def __init__(self, lab, name):
        self.lab, self.name, self.marked = lab, name, Secrets()
        lab.kubectl("create", "--filename=-", input=as_list(deletions.shop(name, self.marked.new("password"))))
        self.await_running()
        assert lab.etcd.get(f"/registry/secrets/{name}/database").startswith(b"k8s:enc:aescbc:")

    def kubectl(self, *arguments):
        return self.lab.kubectl(f"--namespace={self.name}", *arguments)

    def await_running(self):
        for workload in ("deployment/web", "statefulset/db"):
            self.kubectl("rollout", "status", workload, "--timeout=180s")

    def contents(self):
        return essence(self.kubectl("get", deletions.KINDS, "--output=json"))

    def delete(self):
        """One object goes earlier and on purpose, and another is written afterwards."""
        self.kubectl("delete", "configmap/prices")
        self.before = self.contents()
        self.kubectl("delete", "namespace", self.name)
        self.lab.kubectl("create", "--filename=-", input=as_list([config_map("default", self.name, written="later")]))
        self.later = self.lab.kubectl("get", f"configmap/{self.name}", "--output=json")

    def undelete(self, variables=None, **options):
        given = {"undelete": f"namespaces/{self.name}", **(variables or {})}
        return self.lab.ansible.playbook(
            "remedy.etcd.undelete", {f"remedy_{k}": v for k, v in given.items()}, **options
        )

    def assert_is_back(self, run):
        self.await_running()
        assert self.contents() == self.before
        assert json.loads(self.kubectl("get", f"pv/{self.name}", "--output=json"))["status"]["phase"] == "Bound"
        assert self.lab.kubectl("get", f"configmap/{self.name}", "--output=json") == self.later
        assert self.marked.found_in(run.output + str(run.results)) == []


def copies(run):
    return {
        one["object"]: (one["version"], one["source"]) for one in run.of("undelete")[-1]["objects"] if one["version"]
    }


def expire_history(lab):
    deletions.expire_history(lab.etcd)
    for client in lab.clients[1:]:
        client.defragment()


@pytest.fixture(scope="module")
def lab(_kubeadm):
    _kubeadm.heal()
    with encrypting_secrets(_kubeadm):
        _kubeadm.kubectl("apply", "--filename=-", input=as_list([deletions.definition()]))
        _kubeadm.kubectl("wait", "--for=condition=Established", "crd", "--all")
        yield _kubeadm
        _kubeadm.kubectl("delete", "namespaces", "--selector=team=shop")
        _kubeadm.kubectl("delete", "pv,crd", "--all")
        on_each(_kubeadm.hosts, lambda host: host.run(f"rm -rf {DATA_DIR}/remedy-undelete"))


def test_from_history_alone(lab):
    shop = Shop(lab, "from-history")
    shop.delete()
    listing = lab.ansible.playbook("remedy.etcd.undelete", {"remedy_undelete_sources": "history"}).succeeded()
    command = commands_in(listing["Summary"]["msg"])[0]
    assert lab.ansible.as_typed(f"{command} --check").succeeded().changed
    assert shop.name not in lab.kubectl("get", "namespaces")

    run = lab.ansible.as_typed(f"{command} -vvvv").succeeded()

    assert set(copies(run).values()) == {("exact", "history")}
    shop.assert_is_back(run)
    assert not lab.ansible.as_typed(command).succeeded().changed


def test_from_the_log_alone_after_a_killed_run(lab):
    shop = Shop(lab, "from-log")
    owner = json.loads(shop.kubectl("get", "widget/blue", "--output=json"))
    reference = {"apiVersion": owner["apiVersion"], "kind": "Widget", "name": "blue", "uid": owner["metadata"]["uid"]}
    shop.kubectl("patch", "secret/database", f"--patch={json.dumps({'metadata': {'ownerReferences': [reference]}})}")
    shop.delete()
    expire_history(lab)

    killed = shop.undelete(background=True)
    killed.wait_until("creating services", interval=0.005)
    killed.kill()
    assert "remedy.etcd/undeleting" in shop.kubectl("get", "secret/database", "--show-labels")
    run = shop.undelete().succeeded()

    assert set(copies(run).values()) == {("exact", "log")}
    assert actions(run.of("undelete")[0])["secrets/from-log/database"] == "exists"
    shop.assert_is_back(run)
    assert not shop.undelete().succeeded().changed


def test_from_a_backup_and_the_log(lab, tmp_path):
    shop, backups = Shop(lab, "from-backup"), {"backup_dest": tmp_path / "backups"}
    taking = {"remedy_backup_recipients": new_identity(tmp_path / "key"), "remedy_backup_rehearse": False}
    lab.ansible.playbook("remedy.etcd.backup", taking | {"remedy_backup_dest": tmp_path / "backups"}).succeeded()
    shop.kubectl("annotate", "role/reader", "changed=after the backup")
    first = lab.hosts[0].run(f"ls {DATA_DIR}/member/wal/*.wal").stdout.split()[-1]
    deletions.outgrow_log(lab.client(lab.leader()), entries=10_000)
    on_each(lab.hosts, lambda host: eventually("the purge", lambda: host.run(f"! ls {first[:-20]}*"), 120, 1))
    shop.kubectl("patch", "configmap/settings", '--patch={"data": {"colour": "red"}}')
    shop.delete()
    expire_history(lab)
    assert (
        "secrets/from-backup/database" in summary(shop.undelete(check=True).succeeded()).partition("GONE FOR GOOD")[2]
    )

    run = shop.undelete(backups | {"restore_identity": tmp_path / "key"}).succeeded()

    found = copies(run)
    assert found["secrets/from-backup/database"] == ("exact", "backups")
    assert found["configmaps/from-backup/settings"] == ("exact", "log")
    assert [name for name, (version, _source) in found.items() if version != "exact"] == ["roles/from-backup/reader"]
    assert "roles/from-backup/reader OLDER backups" in summary(run)
    shop.assert_is_back(run)
    assert not shop.undelete(backups | {"restore_identity": tmp_path / "key"}).succeeded().changed


def test_a_kubeconfig_alone_reaches_the_history_and_says_so(lab):
    shop = Shop(lab, "from-pods")
    shop.delete()
    given = {"remedy_kubeconfig": lab.kubeconfig, "remedy_undelete": "namespaces/from-pods"}

    run = lab.ansible_without_hosts.playbook("remedy.etcd.undelete", given).succeeded()

    assert "With only a kubeconfig, no log can be read" in run.of("undelete")[0].warnings
    shop.assert_is_back(run)
    on_each(lab.hosts, lambda host: eventually("etcdctl to end", lambda: not host.pids("etcdctl")))


def test_a_members_damaged_log_is_passed_over_for_anothers(lab):
    lab.kubectl("create", "configmap", "passed-over", "--from-literal=a=b")
    lab.kubectl("delete", "configmap", "passed-over")
    expire_history(lab)
    host = lab.hosts[0]
    # Secured evidence makes this host the first choice.
    on_each(lab.hosts, lambda one: one.run(f"rm -rf {DATA_DIR}/remedy-undelete"))
    lab.ansible.playbook("remedy.etcd.undelete", args=["--limit", host.name]).succeeded()
    newest = host.run(f"ls {DATA_DIR}/member/wal/*.wal").stdout.split()[-1]
    # It swaps bytes of the ids at its start, and a second time gives them back. etcd reads them only when it starts.
    host.run(swap := f"dd if={newest} of={newest} bs=32 skip=1 seek=1 count=1 conv=swab,notrunc")
    try:
        run = lab.ansible.playbook("remedy.etcd.undelete", {"remedy_undelete": "cm/default/passed-over"}).succeeded()
    finally:
        host.run(swap)
    assert f"the log on {host.name} was passed over" in summary(run)
    assert lab.kubectl("delete", "configmap", "passed-over")
