#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: deletion_info
short_description: List the Kubernetes objects that were deleted, and how many can come back
version_added: 2.0.0
author:
  - The remedy.etcd maintainers (!UNKNOWN)
extends_documentation_fragment:
  - remedy.etcd._connection
  - remedy.etcd._connection.attributes
  - remedy.etcd._evidence
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
  idempotent:
    support: full
description:
  - Reads etcd's history, the log of the member on the task's host, and up to three backups. It changes nothing in the
    cluster, and needs no access to the Kubernetes API.
  - M(remedy.etcd.undelete) brings the objects back.
options:
  top:
    description: How many deletions to list, up to 1000. Those of namespaces and CRDs come before any other.
    type: int
    default: 10
"""

EXAMPLES = r"""
- name: See what was deleted in the last two hours
  remedy.etcd.deletion_info:
    since: 2h
  become: true
  run_once: true
  register: deleted
"""

RETURN = r"""
deletions:
  description:
    - The newest first. One is a namespace or a CRD with all that it took, or the objects of one namespace that
      went with less than a minute between them.
  type: list
  elements: dict
  returned: success
  contains:
    objects:
      description: What to give M(remedy.etcd.undelete) as C(objects).
      type: list
      elements: str
    since:
      description: What to give it as C(since). Null where there is no need.
      type: str
    before:
      description: What to give it as C(before). Null where there is no need.
      type: str
    deleted_at:
      description: The last time that is known to lie before the deletion, mostly by a few seconds. Null if unknown.
      type: str
    only_in_backup:
      description: Whether only a backup shows that it existed. The time is then the backup's.
      type: bool
    terminating:
      description: The objects that are still being deleted.
      type: list
      elements: str
    complete:
      description: False if the start of the deletion is not on record, so that it may have taken more.
      type: bool
    groups:
      description:
        - For each C(namespace) and C(resource), how many objects have a copy that is C(exact), C(older) or
          C(unproven), are encrypted with C(no_key) found, are C(gone), and C(exist) again.
      type: list
      elements: dict
    gone:
      description: The objects of which no copy was found.
      type: list
      elements: str
    missing_keys:
      description: The keys that were not found, each as C(PROVIDER:NAME).
      type: list
      elements: str
more:
  description: How many deletions O(top) has left out.
  type: int
  returned: success
outside_period:
  description: How many O(since) and O(before) have left out.
  type: int
  returned: success
bare_pods:
  description: Pods without a controller that were deleted with nothing else, the newest first.
  type: list
  elements: str
  returned: success
routine:
  description: How many pods of controllers, events, leases and the like were deleted. They are not listed.
  type: int
  returned: success
exist_again:
  description: How many deleted objects exist again.
  type: int
  returned: success
reach:
  description: For each source that was read, the earliest time that it reaches. Null if no Lease in it tells the time.
  type: dict
  returned: success
backups_read:
  description: The snapshots that were opened.
  type: list
  elements: str
  returned: success
backups_unread:
  description: How many more there are.
  type: int
  returned: success
secured_in:
  description: The folder on the task's host that keeps the evidence. Null if none does.
  type: str
  returned: success
"""
