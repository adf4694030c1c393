#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _decide
short_description: Private, gives each host its next step
author:
  - The remedy.etcd maintainers (!UNKNOWN)
description:
  - The collection's roles call this module. Its interface changes without notice.
options:
  role:
    description: The role that runs.
    type: str
"""

EXAMPLES = r"""
- name: Use a role, which calls this module
  ansible.builtin.import_role:
    name: remedy.etcd.status
"""
