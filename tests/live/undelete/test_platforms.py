"""On platforms that cannot run here: their files, around a real etcd and apiserver."""

import pytest

from tests.lab.ansible import Ansible
from tests.lab.deletions import expire_history, secret
from tests.live.test_layouts import Layout

pytestmark = [pytest.mark.root, pytest.mark.xdist_group("undelete")]


@pytest.mark.parametrize("platform", ["k3s", "rke2", "openshift"])
@pytest.mark.long_cases("rke2")
def test_the_log_and_the_keys_are_found(k8s, tmp_path, platform):
    layout, home = Layout(tmp_path, k8s.cluster), f"/var/lib/rancher/{platform}"
    if platform == "openshift":
        layout.openshift()
        data_dir = "/var/lib/etcd"
        keys = "/etc/kubernetes/static-pod-resources/kube-apiserver-pod-9/secrets/encryption-config/encryption-config"
    else:
        layout.rancher(platform, home)
        data_dir, keys = f"{home}/server/db/etcd", f"{home}/server/cred/encryption-config.json"
    layout.write(keys, k8s.keys.read_text())
    (tmp_path / data_dir[1:]).mkdir(exist_ok=True)
    (tmp_path / data_dir[1:] / "member").symlink_to(k8s.member.data_dir / "member")
    layout.make_writable()
    shop = k8s.namespace(lambda ns: secret(ns, "database", "password"))
    before = k8s.get(shop, "secret/database")["data"]
    k8s.delete(shop, "secret/database")
    expire_history(k8s.etcd)

    # On the controller, a kubeconfig alone would mean the way through pods.
    given = {
        "remedy_undelete": f"secrets/{shop}/database",
        "remedy_kubeconfig": k8s.plane.kubeconfig,
        "remedy_route": "etcdctl",
    }
    run = Ansible(prefix=layout.prefix, path=[k8s.cluster.bin]).playbook("remedy.etcd.undelete", given).succeeded()

    assert run.of("undelete")[0]["secured_in"] == f"{data_dir}/remedy-undelete"
    assert k8s.get(shop, "secret/database")["data"] == before
