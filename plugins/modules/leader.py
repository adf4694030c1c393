#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: leader
short_description: Move etcd's leadership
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
  - Transfers leadership once every voter is healthy. A write that is in flight at that moment can fail.
  - Give either O(member) or O(away_from).
options:
  member:
    description: The name or hex id of the voter that must lead.
    type: str
  away_from:
    description: The name or hex id of a member that must not lead.
    type: str
  wait_timeout:
    description: How long to wait for another run's lock, and for the cluster to agree on the new leader.
    type: str
    default: 10m
"""

EXAMPLES = r"""
- name: Take leadership off this host before it reboots
  remedy.etcd.leader:
    away_from: "{{ inventory_hostname }}"
  become: true
  throttle: 1
"""

RETURN = r"""
leader:
  description: The name of the leader afterwards.
  type: str
  returned: success
previous_leader:
  description: The name of the leader before.
  type: str
  returned: success
"""
