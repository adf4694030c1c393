#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _locate
short_description: Private, tells a role what a host sees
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
  - The collection's roles call this module. Its interface changes without notice.
options:
  roles:
    description: The roles whose variables are validated and returned.
    type: list
    elements: str
    default: []
  target:
    description: What to look for. For V(files) and V(nothing), no host is touched, and all form one group.
    type: str
    choices: [etcd, kubernetes, files, nothing]
    default: etcd
  expects_outage:
    description: Whether the role has work to do where no member answers.
    type: bool
    default: false
  upkeep:
    description: Also look at certificates and backups.
    type: bool
    default: false
  copies:
    description: Read this host's data also where the cluster seems whole.
    type: bool
    default: false
  recover:
    description: First finish or undo a killed job on this host.
    type: bool
    default: false
  discover:
    description: Also find this host's own member, where endpoints are given.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Use a role, which calls this module
  ansible.builtin.import_role:
    name: remedy.etcd.status
"""

RETURN = r"""
error:
  description: Why this host sees no cluster. Otherwise the result is that of M(remedy.etcd.member_info).
  type: str
  returned: when it sees none
"""
