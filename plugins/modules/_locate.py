#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _locate
short_description: Private, tells a role what a host sees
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
options:
  recover:
    description: First finish or undo a killed job on this host.
    type: bool
    default: false
  discover:
    description: Also find this host's own member.
    type: bool
    default: true
  wait_timeout:
    description: How long to wait for a job that is still running.
    type: str
    default: 10m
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
