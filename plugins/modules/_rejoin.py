#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _rejoin
short_description: Private, replaces the member on a host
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
  - The rejoin role calls this module. Its interface changes without notice.
options:
  looks:
    description: The member lists and the data that the play's hosts see.
    type: list
    elements: dict
    default: []
  may_discard:
    description: Whether the user has named this host in C(remedy_discard_data_of).
    type: bool
    default: false
  wait_timeout:
    description: The bound on each wait.
    type: str
    default: 10m
"""

EXAMPLES = r"""
- name: Use the role, which calls this module
  ansible.builtin.import_role:
    name: remedy.etcd.rejoin
"""

RETURN = r"""
steps:
  description: What was done, or would be.
  type: list
  elements: str
  returned: success
"""
