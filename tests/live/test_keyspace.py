"""keyspace_info: against etcdctl's counts, and on what a real apiserver writes."""

import base64
import json
import subprocess
import time

import pytest

from tests.lab import programs
from tests.lab.ansible import Ansible, step
from tests.lab.client import EtcdError, fill
from tests.lab.control_plane import ControlPlane
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for
from tests.live.scenarios import assert_refused, assert_says

pytestmark = pytest.mark.xdist_group("keyspace")

ANSWER = ("revision", "keys", "live_bytes", "history_bytes", "groups", "largest", "busiest")
PRIVATE = "never-in-a-result"
WIDGETS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
            }
        ],
    },
}


def answer(result):
    assert (result.failed, result.changed) == (False, False), result.output
    return {name: result[name] for name in ANSWER}


def count(member, prefix):
    return json.loads(member.etcdctl.run("get", "--prefix", "--keys-only", "-w", "json", prefix)).get("count", 0)


@pytest.mark.parametrize("version", programs.ETCD_SERIES)
def test_totals_agree_with_etcdctl_live_and_in_a_file(tmp_path, version):
    with Cluster(1, version) as cluster:
        member, file = cluster.members[0], tmp_path / "copie é.db"
        client = member.client
        fill(client, "/registry/configmaps/ci/", 1.5, value_size=5000)
        fill(client, "/compacted/", 0.1, value_size=5000)
        client.delete("/compacted/")
        # A compaction keeps what its own revision deleted.
        client.put("/app/big", b"x" * 900_000)
        client.compact()
        fill(client, "/deleted/", 0.1, value_size=5000)
        client.delete("/deleted/")
        client.put("/deleted/000003", "again")
        for number in range(9):
            client.put("/app/counter", str(number))
        member.etcdctl.run("snapshot", "save", file)
        live = {**cluster.connection, "scratch_dir": tmp_path}
        tasks = [live, {**live, "route": "etcdctl"}, {"snapshot": file}]

        run = Ansible(path=[cluster.bin]).tasks([step("keyspace_info", options) for options in tasks])

        found = answer(run.results[0])
        assert [answer(result) for result in run.results[1:]] == [found, found]
        assert (found["keys"], found["revision"]) == (count(member, ""), client.revision())
        assert [group["resource"] for group in found["groups"]] == ["configmaps", "/app/", "/deleted/"]
        for group, prefix in zip(found["groups"], ["/registry/configmaps/ci/", "/app/", "/deleted/"], strict=True):
            stored = sum(len(key) + len(value) for key, value in client.items(prefix).items())
            assert group["keys"] == count(member, prefix)
            assert 0 < group["live_bytes"] - stored < 16 * group["keys"]
        assert [group["history_bytes"] // 100_000 for group in found["groups"]] == [0, 0, 1]
        assert found["largest"][0]["key"] == "/app/big"
        busiest = [(key["key"], key["revisions"]) for key in found["busiest"][:2]]
        assert busiest == [("/app/counter", 9), ("/deleted/000003", 3)]
        assert list(tmp_path.iterdir()) == [file]


def test_a_struggling_cluster_is_read_from_a_follower_and_a_dead_one_from_its_files(tmp_path):
    with Cluster(3, tls="mutual", flags={"quota-backend-bytes": 2**21}) as cluster:
        leader, (first, second) = cluster.leader(), cluster.followers()
        with pytest.raises(EtcdError, match="space exceeded"):
            fill(leader.client, "/registry/events/ci/", 20, value_size=100_000)

        def served(member):
            calls = member.client.metrics().items()
            return sum(n for name, n in calls if "started_total" in name and 'grpc_method="Snapshot"' in name)

        full = Ansible().task("keyspace_info", cluster.connection, check=True)
        assert answer(full)["groups"][0]["keys"] == count(leader, "/registry/events/")
        assert [served(leader), served(cluster[full["member"]])] == [0, 1]

        first.stop()
        second.stop()
        saved, bumped = tmp_path / "saved.db", tmp_path / "bumped"
        leader.etcdctl.run("snapshot", "save", saved)
        restore = ["snapshot", "restore", saved, f"--data-dir={bumped}", "--bump-revision=1000", "--mark-compacted"]
        subprocess.run([cluster.bin / "etcdutl", *restore], env={}, capture_output=True, check=True)
        saved.write_bytes(saved.read_bytes()[:1_000_000])
        cases = {
            "no quorum": {**cluster.connection, "timeout": "2s"},
            "member's file": {"snapshot": first.data_dir / "member/snap/db"},
            "restored": {"snapshot": bumped / "member/snap/db"},
            "cut": {"snapshot": saved},
            "no folder": {**cluster.connection, "timeout": "2s", "scratch_dir": tmp_path / "missing"},
            "top": {"top": 0},
        }
        run = Ansible().tasks([step("keyspace_info", options, name=name) for name, options in cases.items()])

    assert answer(run["no quorum"]) == answer(run["member's file"]) == answer(full)
    assert "cannot confirm" in run.output
    assert "has no checksum" in run.output
    assert answer(run["restored"]) == answer(full) | {"revision": full["revision"] + 1000}
    assert_refused(run["cut"], str(saved), "cut short")
    assert_refused(run["no folder"], "scratch_dir")
    assert_refused(run["top"], "top")


def test_what_a_real_apiserver_wrote_has_kubectls_names_and_its_writers(tmp_path):
    provider = {"aescbc": {"keys": [{"name": "key1", "secret": base64.b64encode(bytes(32)).decode()}]}}
    encryption = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    config = tmp_path / "encryption.json"
    config.write_text(json.dumps(encryption | {"resources": [{"resources": ["secrets"], "providers": [provider]}]}))
    flags = {"encryption-provider-config": config}
    with Cluster(1) as cluster, ControlPlane(cluster.connection, flags) as plane:

        def write(method, path, manager, body):
            return plane.request(method, f"{path}?fieldManager={manager}", body)[0] in (200, 201)

        def create(path, manager, name, **content):
            assert write("POST", path, manager, {"metadata": {"name": name}, **content})

        core, widgets = "/api/v1/namespaces/default", "/apis/example.com/v1/namespaces/default/widgets"
        assert write("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "installer", WIDGETS)
        widget = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "note": PRIVATE}
        wait_for(lambda: write("POST", widgets, "installer", widget), "the custom resource to be served")
        for number in range(5):
            create(f"{core}/configmaps", "hoarder", f"c{number}", data={"a": PRIVATE * 20_000})
        create(f"{core}/secrets", "sealed", "s", stringData={"a": PRIVATE * 10_000})
        create("/api/v1/nodes", "kubelet", "n", spec={"unschedulable": True})
        create(f"{core}/endpoints", "installer", "e")
        backend = {"defaultBackend": {"service": {"name": "s", "port": {"number": 80}}}}
        create("/apis/networking.k8s.io/v1/namespaces/default/ingresses", "installer", "i", spec=backend)
        # managedFields count whole seconds.
        time.sleep(1)
        for number in range(60):
            assert write("PATCH", f"{widgets}/w", "widget-operator", {"spec": {"beat": number}})

        result = Ansible().task("keyspace_info", cluster.connection, verbosity=4)

        found = answer(result)
        groups = {(group["resource"], group["namespace"]): group for group in found["groups"]}
        listed = plane.kubectl(*found["groups"][0]["command"].split()[1:], "-o", "name").split()
        names = plane.kubectl("api-resources", "-o", "name").split()

    busiest = found["busiest"][0]
    assert (busiest["resource"], busiest["name"], busiest["revisions"]) == ("widgets.example.com", "w", 61)
    assert busiest["writers"] == ["widget-operator", "installer"]
    assert list(groups)[:2] == [("configmaps", "default"), ("secrets", "default")]
    assert [(group["writers"], group["encrypted"]) for group in found["groups"][:2]] == [
        (["hoarder"], False),
        ([], True),
    ]
    assert len(listed) == found["groups"][0]["keys"] == 5
    assert groups["nodes", None]["writers"] == ["kubelet"]
    resources = {group["resource"] for group in found["groups"] if group["command"]}
    assert {"services", "endpoints", "ingresses"} < resources <= {*names, *(name.partition(".")[0] for name in names)}
    assert PRIVATE not in result.output + json.dumps(result)


def test_the_playbook_reads_a_cluster_and_files(tmp_path):
    with Cluster(1) as cluster:
        member, saved = cluster.members[0], tmp_path / "etcd.db"
        fill(member.client, "/registry/configmaps/ci/", 1)
        member.client.put("/{{ 6 * 7 }}/<b>key", "text stays text")
        member.etcdctl.run("snapshot", "save", saved)
        live = Ansible(hosts=("a", "b")).playbook("remedy.etcd.keyspace", cluster.variables).succeeded()
    assert_says(live["Summary"], "configmaps in ci take 976", "kubectl get configmaps -n ci", "/{{ 6 * 7 }}/")
    page = (live.folder / "etcd-reports/keyspace-a.html").read_text()
    assert all(words in page for words in ("configmaps in ci take 976", "/{{ 6 * 7 }}/&lt;b&gt;key"))
    assert all(words in page for words in ("unused or overhead", "<pre>kubectl get configmaps -n ci", "read at 20"))
    assert json.loads((live.folder / "etcd-reports/keyspace-a.json").read_text())["version"] == 1
    assert_says(live["Summary"], "Report: ")

    files = Ansible().playbook("remedy.etcd.keyspace", {"remedy_paths": [saved, tmp_path / "missing.db"]})
    assert files.rc != 0
    assert_says(files["Summary"], "Read 1 of 2 files", "missing.db cannot be read", "configmaps in ci take 976")
