#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _locate_node
short_description: Private, tells the leases role what a host offers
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
  - The collection's roles call this module. Its interface changes without notice.
options: {}
"""

EXAMPLES = r"""
- name: Use the role, which calls this module
  ansible.builtin.import_role:
    name: remedy.etcd.leases
"""

RETURN = r"""
cluster:
  description: What tells this host's Kubernetes cluster from others, or null if the host has no way to one.
  type: str
  returned: success
"""
