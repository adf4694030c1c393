#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: snapshot
short_description: Save a verified snapshot of etcd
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
    support: full
  idempotent:
    support: partial
    details: With O(max_age).
description:
  - Streams a snapshot to disk in constant memory, checks its checksum, and puts it in place atomically with mode 0600.
  - It also works without quorum, from the member that has the most, and then warns.
  - Under a CORRUPT alarm it compares the members' key hashes, and asks only one that agrees with the majority.
  - A snapshot holds every Secret of the cluster. Guard it like a key.
options:
  dest:
    description:
      - A file or a folder on the task's host; with only O(kubeconfig), on the controller.
      - A folder is one that exists, or a path that ends with a slash. Snapshots in it are named
        C(etcd-<cluster id>-<UTC time>-<purpose>-<mark>.db). The mark is a digest of the members' names and addresses
        and of the CA, which tells apart clusters that have the same id.
    type: str
    required: true
  max_age:
    description: Take no snapshot if the newest at O(dest) is younger than this and passes its checksum.
    type: str
  keep:
    description:
      - How many snapshots of this cluster and O(purpose) to keep in the folder. Other files are never removed.
      - One goes only if one that stays is shown to have all its writes. One that cannot be read stays.
    type: int
  purpose:
    description:
      - A word for what the snapshot is for. O(max_age) and O(keep) count only snapshots with the same one.
      - The roles use V(safety). Files from release 1.0.0 have no purpose, and are never reused or removed.
    type: str
    default: scheduled
    version_added: 1.1.0
  allow_on_node:
    description:
      - With only O(kubeconfig), and an etcd image that cannot copy files out, such as kubeadm's, leave the snapshot
        on the node as C(remedy-snapshot.db) in etcd's data directory.
      - It replaces the previous one there. O(dest), O(max_age) and O(keep) then have no effect.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Keep a week of daily snapshots
  remedy.etcd.snapshot:
    dest: /var/backups/etcd/
    max_age: 23h
    keep: 7
  become: true
  run_once: true
"""

RETURN = r"""
path:
  description: The snapshot.
  type: str
  returned: success
revision:
  description: The revision that it holds. Like RV(sha256) and RV(size), null for one that check mode only plans.
  type: int
  returned: success
sha256:
  description: The SHA-256 of the whole file. Null for a snapshot left on a node.
  type: str
  returned: success
size:
  description: Its size in bytes.
  type: int
  returned: success
member:
  description: The member that was asked.
  type: str
  returned: success
removed:
  description: The snapshots that O(keep) removed.
  type: list
  elements: str
  returned: success
node:
  description: The node that RV(path) is on.
  type: str
  returned: when the snapshot was left on a node
"""
