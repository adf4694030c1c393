#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: defrag
short_description: Defragment etcd, one member at a time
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
  - Defragments the members that are due, followers first. Before each, every voter must be healthy.
  - Stops at the first failure. A defrag whose reply is lost is waited for, and never sent again.
  - Under a NOSPACE alarm it defragments every voter whatever the thresholds, disarms the alarm and proves a write.
  - It takes no snapshot. The C(remedy.etcd.defrag) role and playbook do.
options:
  min_unused_percent:
    description: A member is due when at least this share of its database is unused, and it reaches O(min_db_size).
    type: float
    default: 45
  min_db_size:
    description: Smaller databases are left alone. Sizes are bytes, or written like V(100MB) or V(2GiB).
    type: str
    default: 100MiB
  rule:
    description:
      - A JMESPath expression that replaces the two thresholds. It must give a boolean.
      - It sees one entry of the C(members) that M(remedy.etcd.member_info) returns.
    type: str
  strategy:
    description:
      - V(online) defragments every due member while it runs, which stalls that member's clients.
      - V(detour) and V(drain) work only on the member of the task's host, so run the task on each host.
      - V(detour) sends the apiserver of that host to another member, defragments online, and sends it back.
        It needs root, Linux 5.13, nftables, and an apiserver that knows only its own member, as on kubeadm.
      - V(drain) stops the member, defragments the file and starts it again.
        It needs root, three healthy voters, an offline tool, and apiservers that list every member.
      - V(auto) chooses for the member of the task's host. It takes a V(detour) where that works, unless every past
        defrag took under a second. Otherwise it takes a V(drain) if that spares a lease, or else V(online).
        On k3s it refuses a stall that would end the server.
      - The role and the playbooks default to V(auto), and give each host its turn.
      - V(detour) and V(auto) were added in 1.1.0.
    type: str
    choices: [online, detour, drain, auto]
    default: online
  members:
    description:
      - Work only on these members, by name or id. Under NOSPACE it does not apply.
      - With O(strategy=auto), those that the chosen strategy cannot reach from the task's host are defragmented online.
    type: list
    elements: str
    version_added: 2.0.0
  settle:
    description: The pause between members. Without it, three times what the last member's defrag took, up to 30 s.
    type: str
  defrag_timeout:
    description: How long to wait for one member's reply. By default a minute, plus a second for every 5 MiB.
    type: str
  wait_timeout:
    description: The bound on each wait, such as for another run's step or for a member whose reply was lost.
    type: str
    default: 10m
  move_leader:
    description:
      - Move leadership to a finished member before the leader's turn. A drain always does.
      - On a busy cluster whose followers took under half a second each, it stays, since a transfer can drop a write.
    type: bool
    default: true
  compact:
    description:
      - Consent to first discard all history, under NOSPACE or when a database reaches O(min_db_size).
      - Watchers that are behind must then list again.
    type: bool
    default: false
  disarm:
    description: Clear NOSPACE once every member is below 95 percent of its quota. No other alarm is ever cleared.
    type: bool
    default: true
  allow_downtime:
    description: Consent to work on a cluster of one or two voters, which is unavailable meanwhile.
    type: bool
    default: false
  on_lease_risk:
    description:
      - What to do when a member's forecast stall is longer than a leader-election lease tolerates.
      - The leases are read through O(kubeconfig), or else through the control-plane node that the task runs on.
        V(refuse) also refuses when they cannot be read. A detour, a drain and the cure of NOSPACE are never held up.
      - On k3s, O(strategy=auto) refuses a stall that would end the server whatever this says.
    type: str
    choices: [warn, refuse, ignore]
    default: warn
  hosts:
    description:
      - The C(discovery) results of M(remedy.etcd.member_info) from the other members' hosts.
      - They let the task check the free space, liveness probes and apiservers that it cannot see itself.
    type: list
    elements: dict
"""

EXAMPLES = r"""
- name: Defragment the cluster of these etcd hosts, if it needs it
  remedy.etcd.defrag:
  become: true
  run_once: true

- name: Defragment by a rule, with only a kubeconfig
  remedy.etcd.defrag:
    kubeconfig: ~/.kube/production
    rule: quota_percent > `60` && unused_percent > `20`
  delegate_to: localhost
  run_once: true

- name: Recover from NOSPACE
  remedy.etcd.defrag:
    compact: true
  become: true
  run_once: true
"""

RETURN = r"""
reclaimed_bytes:
  description: The space freed on all members together. In check mode, an estimate.
  type: int
  returned: always
strategy:
  description: The strategy that was used, which is V(online), V(detour) or V(drain).
  type: str
  returned: success
  version_added: 1.1.0
strategy_reason:
  description: Why that one.
  type: str
  returned: success
  version_added: 1.1.0
compacted:
  description: Whether history was compacted.
  type: bool
  returned: success
disarmed:
  description: Whether NOSPACE was cleared.
  type: bool
  returned: success
leases_at_risk:
  description: C(namespace/name) of each lease that a forecast stall puts at risk. Null if they were not read.
  type: list
  elements: str
  returned: success
members:
  description: The members in the order of work, then the skipped ones. Empty if the cluster never passed the gate.
  type: list
  elements: dict
  returned: always
  contains:
    id: {description: The member's id in hex., type: str}
    name: {description: Its name., type: str}
    action:
      description: V(defragmented), V(skipped) or V(failed).
      type: str
    planned:
      description: True in check mode for a member that would be defragmented, whose C(action) is V(defragmented).
      type: bool
      version_added: 1.1.0
    strategy:
      description: How this member was, or would be, defragmented. Null if it was skipped.
      type: str
      version_added: 2.0.0
    reason: {description: Why., type: str}
    size_before: {description: The database's size in bytes., type: int}
    size_after:
      description: Its size as measured afterwards. In check mode, the size in use; after a failure, null.
      type: int
    seconds: {description: How long the member was stalled or stopped., type: float}
    forecast_seconds: {description: How long a stall was expected., type: float}
    forecast_basis:
      description: V(size), V(past defrags) or V(this run).
      type: str
"""
