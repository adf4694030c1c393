"""A real apiserver and controller manager on loopback, which encrypt with each cipher."""

import base64
import contextlib
import json
import os
import sys
import uuid

from tests.lab import deletions, programs
from tests.lab.ansible import Ansible
from tests.lab.control_plane import ControlPlane
from tests.lab.loopback import Cluster
from tests.lab.waiting import wait_for
from tests.lab.workloads import resource

CIPHERS = {"secrets": "aescbc", "configmaps": "aesgcm", f"widgets.{deletions.GROUP}": "secretbox"}


def encryption_config():
    def rule(name, cipher):
        key = {"name": "first", "secret": base64.b64encode(os.urandom(32)).decode()}
        return {"resources": [name], "providers": [{cipher: {"keys": [key]}}]}

    rules = [rule(*pair) for pair in CIPHERS.items()]
    return {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": rules}


class Kubernetes:
    def __init__(self, cluster, plane, keys):
        self.cluster, self.plane, self.keys = cluster, plane, keys
        self.member, self.kubectl = cluster.members[0], plane.kubectl
        self.etcd = self.member.client
        self.variables = cluster.variables | {"remedy_kubeconfig": str(plane.kubeconfig)}

    def namespace(self, *makers):
        """A new one. Each maker is given its name, and returns an object."""
        name = f"shop-{uuid.uuid4().hex[:6]}"
        self.create(resource("Namespace", None, name), *(make(name) for make in makers))
        return name

    def create(self, *objects):
        self.kubectl("create", "--filename=-", stdin=deletions.as_list(objects))

    def define(self, kind):
        self.create(definition := deletions.definition(kind))
        self.kubectl("wait", "--for=condition=Established", f"crd/{definition['metadata']['name']}")

    def get(self, namespace, *names):
        return json.loads(self.kubectl("get", f"--namespace={namespace}", "--output=json", *names))

    def delete(self, namespace, *names):
        self.kubectl("delete", f"--namespace={namespace}", *names)

    def await_gone(self, namespace, *names):
        arguments = ("get", f"--namespace={namespace}", "--ignore-not-found", *names)
        wait_for(lambda: not self.kubectl(*arguments), f"{names} to go", interval=0.3)

    def undelete(self, objects=None, variables=None, **options):
        """The playbook."""
        given = {f"remedy_{name}": value for name, value in {"undelete": objects, **(variables or {})}.items() if value}
        return Ansible(path=[self.cluster.bin]).playbook("remedy.etcd.undelete", self.variables | given, **options)

    def as_typed(self, command):
        tools = [self.cluster.bin, programs.kubernetes_bin()]
        env = {"KUBECONFIG": self.plane.kubeconfig, "ANSIBLE_PYTHON_INTERPRETER": sys.executable}
        return Ansible(path=tools, env=env).as_typed(command)


@contextlib.contextmanager
def kubernetes(folder, **options):
    (keys := folder / "encryption.json").write_text(json.dumps(encryption_config()))
    flags = {"encryption-provider-config": keys, "etcd-compaction-interval": 0}
    with Cluster(1, "3.6", **options) as cluster, ControlPlane(cluster.connection, flags) as plane:
        signing = plane.apiserver.flags["service-account-signing-key-file"]
        plane.controller_manager(
            {"controllers": "*", "service-account-private-key-file": signing, "root-ca-file": plane.authority.cert}
        )
        made = Kubernetes(cluster, plane, keys)
        made.define("Widget")
        wait_for(lambda: made.get("default", "serviceaccounts")["items"], "the controllers", interval=0.5)
        yield made
