#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _backup_files
short_description: Private, fetches a host's keys and configuration for the backup role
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
  members:
    description: The cluster's members, as M(remedy.etcd.member_info) returns them.
    type: list
    elements: dict
    required: true
  encrypted:
    description: Whether the backup is to be encrypted.
    type: bool
    required: true
  staging_dir:
    description: As for M(remedy.etcd.backup).
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Use the role, which calls this module
  ansible.builtin.import_role:
    name: remedy.etcd.backup
"""

RETURN = r"""
host_files:
  description: An entry for the option of that name in M(remedy.etcd.backup).
  type: dict
  returned: success
error:
  description: Why the files could not be fetched.
  type: str
  returned: when they could not
"""
