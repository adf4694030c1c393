#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: lease_info
short_description: List leader-election leases, and the API outage that each survives
version_added: 1.0.0
author:
  - The remedy.etcd maintainers (!UNKNOWN)
extends_documentation_fragment:
  - remedy.etcd._connection
  - remedy.etcd._connection.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
  idempotent:
    support: full
description:
  - Lists every leader-election Lease, traced to its pod and workload. Node heartbeats and apiserver identities are
    left out.
  - It talks only to Kubernetes, never to etcd. Without O(kubeconfig) it uses the administrator's kubeconfig of the
    control-plane node that it runs on, or else E(KUBECONFIG) or C(~/.kube/config) on the controller.
options:
  namespaces:
    description: The namespaces whose leases to list. By default, all.
    type: list
    elements: str
  stall:
    description: An API outage to judge each lease against, such as the C(forecast_seconds) of a defrag.
    type: str
"""

EXAMPLES = r"""
- name: Find the leases that a 20 s stall would cost
  remedy.etcd.lease_info:
    kubeconfig: ~/.kube/production
    stall: 20s
  delegate_to: localhost
  register: audit

- name: Go on only if there are none
  ansible.builtin.assert:
    that: audit.at_risk == []
"""

RETURN = r"""
server:
  description: The API's URL, or the node and kubeconfig through which it was reached.
  type: str
  returned: success
stall:
  description: O(stall) in seconds, or null.
  type: float
  returned: success
at_risk:
  description: C(namespace/name) of each active lease that is at risk.
  type: list
  elements: str
  returned: success
leases:
  description: The leases. Durations are in seconds, and whatever is not known is null.
  type: list
  elements: dict
  returned: success
  contains:
    name: {description: The Lease's name., type: str}
    namespace: {description: Its namespace., type: str}
    holder: {description: The holder's identity., type: str}
    active:
      description: False if it has no holder, or one that has no pod and has not renewed it for an hour.
      type: bool
    transitions: {description: How often it has changed hands., type: int}
    pod: {description: The holder's pod., type: str}
    node: {description: That pod's node., type: str}
    container: {description: The container that takes the lease., type: str}
    program: {description: Its program if that is a recognised one., type: str}
    workload:
      description: C(kind), C(name) and C(namespace) of what defines the pod. A static pod's kind is V(StaticPod).
      type: dict
    lease_duration: {description: How long standbys wait for a silent holder., type: float}
    renew_deadline: {description: How long the holder tries to renew before it exits., type: float}
    retry_period: {description: The pause between attempts., type: float}
    source:
      description:
        - V(flags), V(config), or V(defaults) of a recognised program.
        - V(assumed) if a value could not be read and the Lease's duration is a library's default. Else V(unknown).
      type: str
    tolerated_outage: {description: The API outage that the holder always survives., type: float}
    worst_failover: {description: The lease duration plus the retry period., type: float}
    at_risk:
      description: Whether O(stall) is longer than the tolerated outage. Null without O(stall), or if that is unknown.
      type: bool
    managed_by:
      description: Who would undo an edit. V(operator), V(helm), V(gitops), V(kubeadm) or null.
      type: str
    advice: {description: Where a lasting setting goes., type: str}
"""
