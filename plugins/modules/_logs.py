#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _logs
short_description: Private, reads a host's recent logs for the diagnose role
author:
  - The remedy.etcd maintainers (!UNKNOWN)
extends_documentation_fragment:
  - remedy.etcd._connection
description:
  - The collection's roles call this module. Its interface changes without notice.
options:
  request:
    description: Whose logs, and since when.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Use the role, which calls this module
  ansible.builtin.import_role:
    name: remedy.etcd.diagnose
"""

RETURN = r"""
reply:
  description: The logs, unmasked, as JSON. So the task needs C(no_log).
  type: str
  returned: success
"""
