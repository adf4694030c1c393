#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: settings
short_description: Show, set or remove etcd's settings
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
  - Writes the settings where the task host's member keeps them and restarts it, behind the same gate and lock as a
    drain. On kubeadm, it also updates kubeadm-config.
  - The member must come back with the settings, take a write, and stay up for O(settle). Otherwise it gets its old
    settings again, and the task fails.
  - It changes one member. The C(remedy.etcd.settings) role rolls through all of them, the leader last.
  - It works under NOSPACE. Once every member has a given C(quota-backend-bytes) that leaves room, it clears the alarm
    and proves a write.
options:
  settings:
    description:
      - A mapping of etcd's flags, without dashes in front, to their values. Null removes a setting.
      - Sizes take units, like V(4GiB).
      - Flags that this etcd does not read, values that it would not start with, and flags that define identity or
        membership are refused.
      - On kubeadm, null gives kubeadm's value for a flag that kubeadm itself writes.
      - Without any, the module only reports the member's settings.
    type: raw
  disarm:
    description: Whether to clear NOSPACE once every member has room in the new quota.
    type: bool
    default: true
  settle:
    description: For how long the member must stay up once it is back, while no other is disturbed. At least 10 s.
    type: str
    default: "0"
  allow_downtime:
    description: Consent to work on a cluster of one or two voters, which is unavailable meanwhile.
    type: bool
    default: false
  wait_timeout:
    description: The bound on each wait.
    type: str
    default: 10m
"""

EXAMPLES = r"""
- name: Raise the quota, and let snapshot-count go back to etcd's default
  remedy.etcd.settings:
    settings:
      quota-backend-bytes: 4GiB
      snapshot-count: null
  become: true
  throttle: 1
"""

RETURN = r"""
member:
  description: The member's name.
  type: str
  returned: success
before:
  description:
    - The named settings, each null if it was not set. Whole numbers are numbers, and sizes are bytes.
    - Without O(settings), all that the member has, apart from those that can hold a secret.
  type: dict
  returned: success
after:
  description: The same as they now stand. In check mode, as they would.
  type: dict
  returned: success
disarmed:
  description: Whether NOSPACE was cleared, and a write then worked.
  type: bool
  returned: success
nospace:
  description: Why the NOSPACE alarm still stands after these settings. Null if there is none.
  type: str
  returned: success
kubeadm_config_pending:
  description: True if NOSPACE kept kubeadm-config from being written. Run the task again once the alarm is cleared.
  type: bool
  returned: on kubeadm, under NOSPACE
downtime_seconds:
  description: How long the member was stopped.
  type: float
  returned: when it was restarted
"""
