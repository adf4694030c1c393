"""The real `ctr` mounts the name that is picked from its own listing."""

import pytest
import yaml
from ansible_collections.remedy.etcd.plugins.module_utils._recovery.images import stored_name

CTR = "ctr --namespace=k8s.io images"


@pytest.mark.long
def test_an_image_that_is_pinned_by_digest_is_mounted(kubeadm_lab):
    host = kubeadm_lab.hosts[0]
    image = yaml.safe_load(host.read("/etc/kubernetes/manifests/etcd.yaml"))["spec"]["containers"][0]["image"]
    listing = host.run(f"{CTR} ls").stdout
    (digest,) = (line.split()[2] for line in listing.splitlines() if line.startswith(f"{image} "))
    host.run("mkdir -p /run/image")
    assert stored_name(image, listing) == image
    assert host.run(f"{CTR} mount {image}@{digest} /run/image", check=False).returncode

    host.run(f"{CTR} mount {stored_name(f'{image}@{digest}', listing)} /run/image")
    try:
        assert host.run("find /run/image -name etcd -type f").stdout
    finally:
        host.run(f"{CTR} unmount --rm /run/image")
