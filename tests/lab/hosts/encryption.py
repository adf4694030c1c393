"""Encryption at rest, for the kubeadm form."""

import base64
import contextlib
import json
import os

import yaml

from .machine import eventually, on_each

APISERVER, ENCRYPTION = "/etc/kubernetes/manifests/kube-apiserver.yaml", "/etc/kubernetes/encryption/config.yaml"


@contextlib.contextmanager
def encrypting_secrets(lab):
    """With a key that lies outside kubeadm's own folders."""
    key = {"name": "site", "secret": base64.b64encode(os.urandom(32)).decode()}
    rule = {"resources": ["secrets"], "providers": [{"aescbc": {"keys": [key]}}, {"identity": {}}]}
    config = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [rule]}
    originals = {host: host.read(APISERVER) for host in lab.hosts}

    def restart_with(host, text):
        (old,) = host.pids("kube-apiserver")
        host.write(APISERVER, text, mode=0o600)
        eventually("a new apiserver", lambda: set(host.pids("kube-apiserver")) - {old}, timeout=180)

    def encrypt(host):
        pod, folder = yaml.safe_load(originals[host]), os.path.dirname(ENCRYPTION)
        pod["spec"]["volumes"].append({"name": "key", "hostPath": {"path": folder}})
        pod["spec"]["containers"][0]["volumeMounts"].append({"name": "key", "mountPath": "/key"})
        pod["spec"]["containers"][0]["command"].append("--encryption-provider-config=/key/config.yaml")
        host.write(ENCRYPTION, json.dumps(config), mode=0o600)
        restart_with(host, yaml.safe_dump(pod))

    on_each(lab.hosts, encrypt)
    lab.wait_healthy()
    yield
    lab.kubectl("delete", "secrets", "--all")
    on_each(lab.hosts, lambda host: restart_with(host, originals[host]))
