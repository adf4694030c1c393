#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: leader_election
short_description: Set a Kubernetes controller's leader-election timings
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
    support: full
  idempotent:
    support: full
description:
  - Sets the lease duration, renew deadline and retry period in a static pod manifest, another manifest file, a
    scheduler configuration file, or a live Deployment, StatefulSet or DaemonSet. Nothing else in it changes.
  - Longer timings ride out longer API outages, and make failover slower.
  - It knows the flags of kube-controller-manager, kube-scheduler, cloud controller managers, the cluster autoscaler,
    cert-manager, Flux and kube-vip. It adds no flag to any other program unless O(flags) names it.
  - It refuses what an operator owns, and says where the setting lives.
  - On kubeadm it also records the timings in the cluster's configuration, so that C(kubeadm upgrade) keeps them.
  - Kubernetes is found as by M(remedy.etcd.lease_info), except that O(path) never uses the controller's default
    kubeconfig. Run it on one control-plane node at a time, as the C(remedy.etcd.leases) role does.
options:
  path:
    description: A manifest or scheduler configuration file on the task's host, in YAML or JSON, of up to 8 MiB.
    type: str
  kind:
    description: The live workload's kind. With O(path), this and the next two choose among the file's documents.
    type: str
    choices: [Deployment, StatefulSet, DaemonSet, Pod]
  name:
    description: The workload's name.
    type: str
  namespace:
    description: The workload's namespace.
    type: str
  container:
    description: The container to edit. By default, the only one that runs a recognised program.
    type: str
  profile:
    description: V(default) is 15/10/2 s, V(resilient) 137/107/26 s, and V(single_node), for one replica, 270/240/60 s.
    type: str
    choices: [default, resilient, single_node]
  tolerate:
    description: The API outage to survive. Timings that survive it already are left as they are.
    type: str
  lease_duration:
    description: How long standbys wait for a silent holder. Of the three values, those not given stay as they are.
    type: str
  renew_deadline:
    description: How long the holder tries to renew before it exits. It must be below O(lease_duration).
    type: str
  retry_period:
    description: The pause between attempts. 1.2 times this must be below O(renew_deadline).
    type: str
  flags:
    description: The flags' names, for a program that is not recognised. They must take durations like V(137s).
    type: dict
    suboptions:
      lease_duration: {description: The flag for the lease duration., type: str}
      renew_deadline: {description: The flag for the renew deadline., type: str}
      retry_period: {description: The flag for the retry period., type: str}
  wait:
    description:
      - Wait until the new process is healthy and, if a tuned replica takes the Lease, until that shows the new
        duration. Otherwise restore the old settings and fail.
      - A file that nothing on its host runs is only written.
    type: bool
    default: true
  wait_timeout:
    description: How long the component may take to come back.
    type: str
    default: 5m
"""

EXAMPLES = r"""
- name: Let the controller manager ride out a slow defrag
  remedy.etcd.leader_election:
    path: /etc/kubernetes/manifests/kube-controller-manager.yaml
    profile: resilient
  become: true
  throttle: 1

- name: Let the cluster autoscaler survive a minute without the API
  remedy.etcd.leader_election:
    kubeconfig: ~/.kube/production
    kind: Deployment
    namespace: kube-system
    name: cluster-autoscaler
    tolerate: 1m
  delegate_to: localhost
  run_once: true

- name: Tune an operator that has flags of its own
  remedy.etcd.leader_election:
    path: deploy/operator.yaml
    profile: resilient
    flags:
      lease_duration: --lock-ttl
      renew_deadline: --lock-deadline
      retry_period: --lock-retry
  delegate_to: localhost
"""

RETURN = r"""
before:
  description: C(lease_duration), C(renew_deadline) and C(retry_period) in seconds, each null if it could not be read.
  type: dict
  returned: once the target was read
after:
  description: The same as they now stand. In check mode, as they would.
  type: dict
  returned: once the target was read
tolerated_outage:
  description: The API outage, in seconds, that the holder survives with RV(after).
  type: float
  returned: success
worst_failover:
  description: The lease duration plus the retry period. For about this long a crashed holder has no successor.
  type: float
  returned: success
verified:
  description:
    - V(lease) if a tuned replica was seen holding the Lease with the new duration.
    - V(process) if only the new process was seen healthy. Null if nothing was waited for.
  type: str
  returned: success
managed_by:
  description: V(operator), V(helm), V(gitops), V(kubeadm) or null.
  type: str
  returned: once the target was read
"""
