"""Discovery on platforms that cannot run here: their files, over a private view of this machine, and a real etcd."""

import json
import os
import shutil

import pytest
import yaml

from tests.lab.ansible import Ansible, step

pytestmark = [pytest.mark.root, pytest.mark.xdist_group("layouts")]

# The new process table hides every etcd on the machine, so that only the files speak.
OVERLAY = (
    'for top in etc var/lib; do mount -t overlay layout -o "lowerdir=$0/$top:/$top" /$top || exit; done; exec "$@"'
)


class Layout:
    def __init__(self, root, cluster):
        self.root, self.cluster, self.member = root, cluster, cluster.members[0]
        for top in ("etc", "var/lib"):
            (root / top).mkdir(parents=True)

    def write(self, path, text):
        target = self.root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)

    def credentials(self, *paths):
        for source, path in zip((self.cluster.ca_cert, *self.cluster.identity), paths, strict=True):
            self.write(path, "")
            shutil.copy(source, self.root / path.lstrip("/"))

    def look_and_drain(self):
        prefix = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", OVERLAY, self.root]
        drain = {"strategy": "drain", "rule": "`true`"}
        tasks = [step("member_info", name="look"), step("defrag", drain, name="drain")]
        run = Ansible(prefix=prefix, path=[self.cluster.bin]).tasks(tasks, verbosity=4)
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
    layout.credentials(f"{tls}/server-ca.crt", f"{tls}/client.crt", f"{tls}/client.key")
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
    layout.write(f"{home}/server/db/etcd/config", yaml.safe_dump(config))

    run = layout.look_and_drain()

    found = run["look"]["discovery"]
    assert (found["platform"], found["member"], found["client_key"]) == (flavour, member.name, f"{tls}/client.key")
    assert found["data_dir"] == f"{home}/server/db/etcd"
    assert found["sources"]["endpoints"] == f"{home}/server/db/etcd/config"
    assert run["look"]["route"] == "etcdctl"
    assert "cannot be restarted safely" in run["drain"].msg
    assert "s3cret-join-token" not in run.output


def test_openshift_layout(shared_cluster, tmp_path):
    layout = Layout(tmp_path, shared_cluster(3, tls="mutual", gateway="split"))
    inner, outer = "/etc/kubernetes/static-pod-certs", "/etc/kubernetes/static-pod-resources/etcd-certs"
    files = {
        "ETCDCTL_CACERT": "configmaps/etcd-all-bundles/server-ca-bundle.crt",
        "ETCDCTL_CERT": "secrets/etcd-all-certs/etcd-peer-master-0.crt",
        "ETCDCTL_KEY": "secrets/etcd-all-certs/etcd-peer-master-0.key",
    }
    layout.credentials(*(os.path.join(outer, path) for path in files.values()))
    variables = {name: f"{inner}/{path}" for name, path in files.items()}
    variables |= {"ETCDCTL_ENDPOINTS": ",".join(layout.cluster.endpoints), "ETCD_DATA_DIR": "/var/lib/etcd"}
    flags = ["--name=${NAME}", f"--advertise-client-urls={layout.member.url}"]
    script = " \\\n  ".join(["set -e\nexec nice -n -19 etcd", *flags, "|| exit"])
    container = {
        "name": "etcd",
        "command": ["/bin/sh", "-c", script],
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        "volumeMounts": [{"name": "certs", "mountPath": inner}, {"name": "data", "mountPath": "/var/lib/etcd/"}],
        "livenessProbe": {"timeoutSeconds": 30, "periodSeconds": 5, "failureThreshold": 5},
    }
    volumes = [{"name": "certs", "hostPath": {"path": outer}}, {"name": "data", "hostPath": {"path": "/var/lib/etcd"}}]
    pod = {
        "kind": "Pod",
        "metadata": {"namespace": "openshift-etcd"},
        "spec": {"containers": [container], "volumes": volumes},
    }
    layout.write("/etc/kubernetes/manifests/etcd-pod.yaml", json.dumps(pod))

    run = layout.look_and_drain()

    found = run["look"]["discovery"]
    assert (found["platform"], found["data_dir"], found["liveness_seconds"]) == ("openshift", "/var/lib/etcd", 150)
    assert found["ca_cert"] == f"{outer}/{files['ETCDCTL_CACERT']}"
    assert found["sources"]["ca_cert"] == "/etc/kubernetes/manifests/etcd-pod.yaml"
    assert "operator owns the etcd pods" in run["drain"].msg
