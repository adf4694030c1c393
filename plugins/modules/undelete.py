#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: undelete
short_description: Bring back deleted Kubernetes objects, without a rollback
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
  - Finds the objects in etcd's history, in the log of the member on the task's host, and in backups. It creates them
    through the Kubernetes API, in the order of their dependencies. It overwrites nothing and restarts nothing.
  - The API is reached with O(kubeconfig), or else as the administrator of a control-plane node, or else with the
    controller's default kubeconfig. One that belongs to another cluster is refused.
  - An object that is refused does not stop the others, and fails the task.
options:
  objects:
    description:
      - Each is C(RESOURCE/NAME) or C(RESOURCE/NAMESPACE/NAME). NAME may be V(*), and in a namespace so may RESOURCE.
      - A namespace, a CRD or an owner brings back what its deletion took.
    type: list
    elements: str
    required: true
  dest:
    description:
      - A new or empty folder on the controller. The objects are written there as manifests with mode 0600, and nothing
        is created. Secrets in them are not encrypted.
    type: str
  wait_timeout:
    description: How long to wait for an object that is still terminating.
    type: str
    default: 10m
"""

EXAMPLES = r"""
- name: Bring back a namespace
  remedy.etcd.undelete:
    objects: [namespaces/shop]
  become: true
  run_once: true

- name: Write its deleted Secrets as manifests, from the backups too
  remedy.etcd.undelete:
    objects: [secrets/shop/*]
    dest: ~/incident/shop
    backup_dest: /srv/backups/etcd
  become: true
  run_once: true
"""

RETURN = r"""
objects:
  description: In the order of their creation.
  type: list
  elements: dict
  returned: once there is a plan
  contains:
    object:
      description: Its name, as in O(objects).
      type: str
    resource:
      description: As kubectl names it.
      type: str
    namespace:
      description: Null for what has none.
      type: str
    action:
      description:
        - V(created), V(written) to O(dest), or V(planned) in check mode and after a run that broke off.
        - Otherwise it V(exists), is V(gone) with no copy, was V(refused), or is V(left) out, as for a controller.
      type: str
    deleted_at:
      description: The last time that is known to lie before its deletion. Null if unknown.
      type: str
    version:
      description:
        - V(exact) is the version that was deleted, V(older) an earlier one, and V(unproven) may be either.
        - Null without a copy.
      type: str
    source:
      description: Where the copy is from, as in O(sources).
      type: str
    reason:
      description: Why it does not come back.
      type: str
    notes:
      description: What coming back means for it, such as a Job that runs again or a claim whose data is gone.
      type: list
      elements: str
gaps:
  description: Why the deletion may have taken, or may yet take, more objects than are listed.
  type: list
  elements: str
  returned: success
never_deleted:
  description: Those of O(objects) that exist, with no deletion on record.
  type: list
  elements: str
  returned: success
save_volumes:
  description: The kubectl command that keeps the data of volumes which a deletion under way is about to erase.
  type: str
  returned: when the task fails for that reason
commands:
  description: The kubectl commands that create the objects, in order.
  type: list
  elements: str
  returned: with O(dest)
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
