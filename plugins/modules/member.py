#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: member
short_description: Remove a member from an etcd cluster
version_added: 1.1.0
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
  - Takes a member off the member list, as when its node is gone for good. Run it where another member answers.
  - It refuses a removal that would cost quorum, and a healthy voter while another is dead.
  - On the member's own host, it also refuses a member that has writes which the cluster lacks. The
    C(remedy.etcd.rejoin) role checks that on every host.
  - Nothing is changed on the member's own host. To replace a member on a host that still exists, use the
    C(remedy.etcd.rejoin) role.
options:
  name:
    description: The member's name, or its id in hex. Naming it is the consent.
    type: str
    required: true
  state:
    description: Members can only be removed.
    type: str
    choices: [absent]
    required: true
  discard_data:
    description: Remove the member although it has writes that the cluster lacks.
    type: bool
    default: false
    version_added: 2.0.0
  wait_timeout:
    description: The bound on each wait.
    type: str
    default: 10m
"""

EXAMPLES = r"""
- name: Remove the member of a node that is gone
  remedy.etcd.member:
    name: cp3
    state: absent
  become: true
  run_once: true
"""

RETURN = r"""
members:
  description: The members that remain, as M(remedy.etcd.member_info) returns them.
  type: list
  elements: dict
  returned: success
removed:
  description: The C(name) and C(id) of the member that was removed, or would be. Null if it was not listed.
  type: dict
  returned: success
disarmed:
  description: Whether a CORRUPT alarm of the removed member was cleared, after the others' key hashes agreed.
  type: bool
  returned: success
next:
  description: What is left to do.
  type: str
  returned: when the removed member has left a NOSPACE alarm
"""
