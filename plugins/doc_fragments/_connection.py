# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  endpoints:
    description:
      - Client URLs of the cluster, as the task's host reaches them. One is enough; the rest come from the member list.
      - Without this, E(ETCDCTL_ENDPOINTS) on the task's host is used, and then the etcd found on that host.
    type: list
    elements: str
  ca_cert:
    description: Path, on the task's host, of the CA that signed etcd's certificates.
    type: str
  client_cert:
    description: Path of the client certificate on the task's host.
    type: str
  client_key:
    description: Path of the client certificate's key on the task's host.
    type: str
  validate_certs:
    description: Whether to verify etcd's certificates. They are, unless E(ETCDCTL_INSECURE_SKIP_TLS_VERIFY) is set.
    type: bool
  username:
    description: The etcd user, where etcd's own authentication is on. Maintenance needs the root role.
    type: str
  password:
    description: That user's password. It never appears in results, logs or process lists.
    type: str
  timeout:
    description: How long one ordinary request may take. Durations are written like V(90), V(90s) or V(1m30s).
    type: str
    default: 5s
  kubeconfig:
    description:
      - Path of a kubeconfig on the controller.
      - Alone, etcd is reached through its pods. Beside other connection options, or when the task runs on a remote
        etcd host, it serves only the checks that need Kubernetes.
    type: str
  context:
    description: The context to use from O(kubeconfig), in place of its current one.
    type: str
  route:
    description: How to talk to etcd. V(auto) uses the JSON gateway, and etcdctl where that is off or refuses.
    type: str
    choices: [auto, gateway, etcdctl, pod]
    default: auto
notes:
  - Options win over the C(ETCDCTL_*) variables of the task's host, which win over discovery on that host.
    Certificates, user and password are taken as one set from the first of these that has any of them.
"""

    ATTRIBUTES = r"""
options: {}
attributes:
  check_mode:
    description: Can return its plan without changing anything.
  diff_mode:
    description: Can show what it changes.
  idempotent:
    description: A second run with the same options changes nothing.
"""
