"""Discovery on platforms that cannot run here: their files, over a private view of this machine, and a real etcd."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.lab import programs
from tests.lab.ansible import ROOT, Ansible, step
from tests.lab.container import RUN_CONTAINER
from tests.lab.control_plane import ControlPlane
from tests.lab.loopback import Cluster
from tests.lab.sandbox import SYSTEM_PATH, Sandbox
from tests.live.scenarios import assert_refused

pytestmark = [pytest.mark.root, pytest.mark.xdist_group("layouts")]

# The new process table hides every etcd on the machine, so that only the files speak.
OVERLAY = (
    'for top in etc var/lib; do mount -t overlay layout -o "lowerdir=$0/$top:/$top" /$top || exit; done; exec "$@"'
)

# Discovery without Ansible, once the process whose id is given has started the named program.
DISCOVER = """
import json, pathlib, subprocess, sys, time
from ansible_collections.remedy.etcd.plugins.module_utils._host.survey import survey
from ansible_collections.remedy.etcd.plugins.plugin_utils._discovery.hosts import installations
while sys.argv[2:] and not pathlib.Path(f"/proc/{sys.argv[2]}/cmdline").read_text().startswith(sys.argv[1]):
    time.sleep(0.05)
evidence = survey()
found = [one.as_result() | {"etcdctl": one.tools.get("etcdctl", "")} for one in installations(evidence)]
for one in found:
    one["etcdctl_says"] = one["etcdctl"] and subprocess.check_output([one["etcdctl"], "version"], text=True)
print(json.dumps({"found": found, "evidence": evidence}))
"""
TOKEN = "s3cret-join-token"


class Layout:
    def __init__(self, root, cluster=None):
        self.root, self.cluster, self.member = root, cluster, cluster and cluster.members[0]
        self.prefix = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", OVERLAY, root]
        for top in ("etc", "var/lib"):
            (root / top).mkdir(parents=True)

    def make_writable(self):
        """Returns the folder in which all that is written under /var/lib lands."""
        (self.root / "work").mkdir()
        mount = (
            'mount -t overlay layout -o "lowerdir=/var/lib,upperdir=$0/changes,workdir=$0/work" /var/lib && exec "$@"'
        )
        self.prefix += ["sh", "-c", mount, self.root]
        (self.root / "changes").mkdir()
        return self.root / "changes"

    def write(self, path, text):
        target = self.root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)

    def credentials(self, *paths):
        for source, path in zip((self.cluster.ca_cert, *self.cluster.identity), paths, strict=True):
            self.write(path, "")
            shutil.copy(source, self.root / path.lstrip("/"))

    def rancher(self, flavour, home, **settings):
        member, tls = self.member, f"{home}/server/tls/etcd"
        self.credentials(f"{tls}/server-ca.crt", f"{tls}/client.crt", f"{tls}/client.key")
        config = {
            "name": member.name,
            "data-dir": f"{home}/server/db/etcd",
            "advertise-client-urls": member.url,
            "listen-client-http-urls": member.http_url,
            "client-transport-security": {
                "trusted-ca-file": f"{tls}/server-ca.crt",
                "cert-file": f"{tls}/server-client.crt",
            },
        }
        self.write(f"{home}/server/db/etcd/config", yaml.safe_dump(config | settings))

    def openshift(self, fencing=False):
        """Returns where its CA is."""
        inner, outer = "/etc/kubernetes/static-pod-certs", "/etc/kubernetes/static-pod-resources/etcd-certs"
        files = {
            "ETCDCTL_CACERT": "configmaps/etcd-all-bundles/server-ca-bundle.crt",
            "ETCDCTL_CERT": "secrets/etcd-all-certs/etcd-peer-master-0.crt",
            "ETCDCTL_KEY": "secrets/etcd-all-certs/etcd-peer-master-0.key",
        }
        self.credentials(*(os.path.join(outer, path) for path in files.values()))
        variables = {name: f"{inner}/{path}" for name, path in files.items()}
        variables |= {"ETCDCTL_ENDPOINTS": ",".join(self.cluster.endpoints), "ETCD_DATA_DIR": "/var/lib/etcd"}
        flags = ["--name=${NAME}", f"--advertise-client-urls={self.member.url}"]
        script = " \\\n  ".join(["set -e\nexec nice -n -19 etcd", *flags, "|| exit"])
        container = {
            "name": "etcd",
            "command": ["/bin/sh", "-c", script],
            "env": [{"name": name, "value": value} for name, value in variables.items()],
            "volumeMounts": [{"name": "certs", "mountPath": inner}, {"name": "data", "mountPath": "/var/lib/etcd/"}],
            "livenessProbe": {"timeoutSeconds": 30, "periodSeconds": 5, "failureThreshold": 5},
        }
        if fencing:
            # Only the container for etcdctl is left. On a real node, the member's address is read from its process.
            address = {"name": "ETCD_ADVERTISE_CLIENT_URLS", "value": self.member.url}
            container = {
                "name": "etcdctl",
                "env": [*container["env"], address],
                "volumeMounts": container["volumeMounts"],
            }
        volumes = [
            {"name": "certs", "hostPath": {"path": outer}},
            {"name": "data", "hostPath": {"path": "/var/lib/etcd"}},
        ]
        volumes.append({"name": "resources", "hostPath": {"path": "/etc/kubernetes/static-pod-resources/etcd-pod-7"}})
        pod = {
            "kind": "Pod",
            "metadata": {"namespace": "openshift-etcd"},
            "spec": {"containers": [container], "volumes": volumes},
        }
        self.write("/etc/kubernetes/manifests/etcd-pod.yaml", json.dumps(pod))
        return f"{outer}/{files['ETCDCTL_CACERT']}"

    def discover(self, server="", title=""):
        """The one member found while the shell command `server` runs, as a program of that title."""
        script = f'({server}) >/dev/null & "$0" -c "$1" "$2" $!' if server else '"$0" -c "$1"'
        command = [*self.prefix, "bash", "-c", script, sys.executable, DISCOVER, title]
        env = {"PATH": SYSTEM_PATH, "PYTHONPATH": ROOT / "collections"}
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr
        assert TOKEN not in done.stdout
        (found,) = json.loads(done.stdout)["found"]
        return found

    def tasks(self, tasks, **options):
        return Ansible(prefix=self.prefix, path=[self.cluster.bin]).tasks(tasks, **options)

    def look_and_drain(self):
        drain = {"strategy": "drain", "rule": "`true`"}
        run = self.tasks([step("member_info", name="look"), step("defrag", drain, name="drain")], verbosity=4)
        assert not run["look"].failed, run.output
        assert run["look"]["healthy"]
        assert run["drain"].failed
        assert not run["drain"].changed
        return run


@pytest.mark.parametrize(("flavour", "home"), [("k3s", "/var/lib/rancher/k3s"), ("rke2", "/var/lib/moved")])
def test_rancher_layouts(shared_cluster, tmp_path, flavour, home):
    layout = Layout(tmp_path, shared_cluster(3, tls="mutual", gateway="split"))
    member, tls = layout.member, f"{home}/server/tls/etcd"
    moved = f"data-dir: '{home}'  # the big disk\r\n" if "rancher" not in home else ""
    layout.write(f"/etc/rancher/{flavour}/config.yaml", f"token: s3cret-join-token\r\n{moved}")
    layout.rancher(flavour, home)

    run = layout.look_and_drain()

    found = run["look"]["discovery"]
    assert (found["platform"], found["member"], found["client_key"]) == (flavour, member.name, f"{tls}/client.key")
    assert found["data_dir"] == f"{home}/server/db/etcd"
    assert found["sources"]["endpoints"] == f"{home}/server/db/etcd/config"
    assert run["look"]["route"] == "etcdctl"
    assert "cannot be restarted safely" in run["drain"].msg
    assert f"`systemctl start {found['unit']}`" in run["drain"].msg
    assert TOKEN not in run.output


HOME, SERVER_DIR = "/var/lib/moved", "cd /etc/rancher"
RANCHERS_JSON = json.dumps({"token": TOKEN, "data-dir": HOME}, indent=2)


@pytest.mark.parametrize(
    ("flavour", "files", "server"),
    [
        (
            "rke2",
            {"rke2/config.yaml": "data-dir: /var/lib/old", "rke2/config.yaml.d/50-rancher.yaml": RANCHERS_JSON},
            "",
        ),
        ("k3s", {}, f"{SERVER_DIR}; exec -a k3s sh server --token {TOKEN} -d {HOME}"),
        ("k3s", {}, f"{SERVER_DIR}; K3S_TOKEN={TOKEN} K3S_DATA_DIR={HOME} exec -a k3s sh server"),
        ("k3s", {"own.yml": RANCHERS_JSON}, f"{SERVER_DIR}; exec -a k3s sh server --config=/etc/rancher/own.yml"),
        ("rke2", {"own": RANCHERS_JSON}, f"{SERVER_DIR}; RKE2_CONFIG_FILE=/etc/rancher/own exec -a rke2 sh server"),
        ("k3s", {}, f"cd {HOME}/server; exec -a 'k3s server' sleep 600"),
    ],
    ids=["drop-in", "flag", "variable", "config flag", "config variable", "hidden command line"],
)
def test_a_moved_rancher_data_directory_is_found(tmp_path, flavour, files, server):
    layout = Layout(tmp_path)
    for name, text in {**files, "server": "sleep 600; exit"}.items():
        layout.write(f"/etc/rancher/{name}", text)
    layout.write(f"{HOME}/server/db/etcd/config", "name: node1-0123abcd\n")
    layout.write(f"/var/lib/rancher/{flavour}/server/db/etcd/config", "name: left-behind\n")

    found = layout.discover(server, flavour)

    assert (found["platform"], found["member"]) == (flavour, "node1-0123abcd")
    assert found["data_dir"] == f"{HOME}/server/db/etcd"


def test_etcdctl_is_borrowed_from_an_rke2_etcd_that_is_not_root(tmp_path):
    layout, folder = Layout(tmp_path), "/var/lib/rancher/rke2/server/db/etcd"
    with Sandbox() as sandbox:
        client, peer = (f"http://127.0.0.1:{sandbox.port()}" for _port in range(2))
        config = {"name": "cis", "data-dir": folder, "listen-peer-urls": peer}
        layout.write(
            f"{folder}/config", yaml.safe_dump(config | {"listen-client-urls": client, "advertise-client-urls": client})
        )
        layout.write("/etc/run-container", RUN_CONTAINER)
        (tmp_path / "etc/run-container").chmod(0o755)
        # The layout is read-only, and etcd must write its data.
        writable = f"mount -t tmpfs -o size=512M data {folder} && cp {tmp_path}{folder}/config {folder}"
        start = f"exec /etc/run-container {programs.etcd_bin()} 65534:65534 {folder} --config-file={folder}/config"

        found = layout.discover(f"{writable} && {start}", "/usr/local/bin/etcd")

    assert (found["platform"], found["member"]) == ("rke2", "cis")
    assert found["etcdctl"] == f"/proc/{found['pid']}/root/usr/local/bin/etcdctl"
    assert found["etcdctl_says"].startswith("etcdctl version")


def test_rke2s_probe_is_known_to_fail_under_nospace(shared_cluster, tmp_path):
    layout, home = Layout(tmp_path, shared_cluster(3, tls="mutual", gateway="split")), "/var/lib/rancher/rke2"
    layout.rancher("rke2", home)
    client, predicted, observed = layout.member.client, {}, {}
    client.alarm("ACTIVATE", layout.member.id, "NOSPACE")
    try:
        for path in ("/health?exclude=NOSPACE&serializable=true", "/health?serializable=true"):
            probe = {"httpGet": {"path": path, "port": 2381}, "timeoutSeconds": 15, "failureThreshold": 8}
            pod = {"kind": "Pod", "spec": {"containers": [{"name": "etcd", "livenessProbe": probe}]}}
            layout.write(f"{home}/agent/pod-manifests/etcd.yaml", yaml.safe_dump(pod))
            predicted[path] = layout.discover()["liveness_fails_under_nospace"]
            cert, key = layout.cluster.identity
            tls = ["--cacert", layout.cluster.ca_cert, "--cert", cert, "--key", key]
            answer = subprocess.check_output(["curl", "-s", "--noproxy", "*", *tls, layout.member.http_url + path])
            observed[path] = json.loads(answer)["health"] == "false"
        plan = layout.tasks([step("defrag", name="plan", check_mode=True)])["plan"]
    finally:
        client.alarm("DEACTIVATE", layout.member.id, "NOSPACE")
    assert predicted == observed
    assert list(observed.values()) == [False, True]
    assert "control-plane-probe-configuration" in plan.warnings, plan.output


@pytest.mark.long
def test_exposed_metrics_are_read_where_client_ports_speak_only_grpc(tmp_path):
    cluster = Cluster(2, tls="mutual", gateway="split")
    port, quotas = cluster.sandbox.port(), {"etcd-1": 2**28, "etcd-2": 2**29}
    for member, host in zip(cluster.members, ("127.0.0.1", "[::1]"), strict=True):
        member.flags["listen-metrics-urls"] = f"http://{host}:{port}"
        member.flags["quota-backend-bytes"] = quotas[member.name]
    peer = cluster.members[1]
    peer.url = peer.flags["advertise-client-urls"] = f"https://[::1]:{peer.port}"
    peer.flags["listen-client-urls"] += f",{peer.url}"
    with cluster:
        layout = Layout(tmp_path, cluster)
        settings = {"listen-client-http-urls": "", "listen-metrics-urls": f"http://127.0.0.1:{port}"}
        layout.rancher("k3s", "/var/lib/rancher/k3s", **settings)
        look = layout.tasks([step("member_info", name="look")])["look"]
    assert {member["name"]: member["quota"] for member in look["members"]} == quotas, look.output


@pytest.mark.parametrize(("fencing", "refusal"), [(False, "operator owns the etcd pods"), (True, "Pacemaker")])
def test_openshift_layout(shared_cluster, tmp_path, fencing, refusal):
    layout = Layout(tmp_path, shared_cluster(3, tls="mutual", gateway="split"))
    ca_cert = layout.openshift(fencing)

    run = layout.look_and_drain()

    found = run["look"]["discovery"]
    assert (found["platform"], found["data_dir"]) == ("openshift", "/var/lib/etcd")
    assert (found["variant"], found["liveness_seconds"]) == (("fencing", None) if fencing else ("", 150))
    assert found["ca_cert"] == ca_cert
    assert found["sources"]["ca_cert"] == "/etc/kubernetes/manifests/etcd-pod.yaml"
    assert refusal in run["drain"].msg


@pytest.mark.long
def test_a_cluster_without_etcd_pods_is_told_its_own_way(shared_cluster):
    metadata = {"name": "node1", "labels": {"node-role.kubernetes.io/control-plane": ""}}
    systems = {
        "talosctl -n IP etcd snapshot": {"osImage": "Talos (v1.11.2)", "kubeletVersion": "v1.34.1"},
        "k3s runs etcd inside its server": {"osImage": "Ubuntu 24.04", "kubeletVersion": "v1.34.1+k3s1"},
    }
    with ControlPlane(shared_cluster(1).connection) as plane:
        assert plane.request("POST", "/api/v1/nodes", {"metadata": metadata})[0] == 201
        for advice, info in systems.items():
            assert plane.request("PATCH", "/api/v1/nodes/node1/status", {"status": {"nodeInfo": info}})[0] == 200
            result = Ansible(python=sys.executable).task("member_info", {"kubeconfig": str(plane.kubeconfig)})
            assert_refused(result, "no etcd pods", advice)


def test_a_host_with_an_old_python_is_told_what_to_set():
    result = Ansible(python=programs.python("3.8")).task("member_info")
    assert_refused(result, "Python 3.9 or newer", "ansible_python_interpreter")
