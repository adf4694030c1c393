#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _restore
short_description: Private, runs one phase of a restore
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
    support: none
description:
  - The restore role calls this module. Its interface changes without notice.
options:
  phase:
    description: The phase. It reads the earlier ones from the variables that the role registers.
    type: str
    required: true
    choices: [look, plan, drop, stop_first, extract, stage, stop, switch, prove, finish]
  hosts:
    description: The hosts of the play that run the role.
    type: list
    elements: str
    required: true
  source:
    description: The role's C(remedy_restore_from).
    type: str
    default: ""
  identity:
    description: The role's C(remedy_restore_identity).
    type: str
    default: ""
  survivor:
    description: The role's C(remedy_restore_survivor).
    type: str
    default: ""
  allow_data_loss:
    description: The role's C(remedy_allow_data_loss).
    type: bool
    default: false
  allow_rollback:
    description: The role's C(remedy_allow_rollback).
    type: bool
    default: false
  allow_other_cluster:
    description: The role's C(remedy_allow_other_cluster).
    type: bool
    default: false
  allow_unreadable_secrets:
    description: The role's C(remedy_allow_unreadable_secrets).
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
    name: remedy.etcd.restore
"""

RETURN = r"""
error:
  description: Why the phase failed or refused. The task itself does not fail.
  type: str
  returned: when it did
"""
