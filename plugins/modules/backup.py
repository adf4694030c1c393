#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: backup
short_description: Keep a verified backup of etcd on the controller or in a bucket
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
    support: partial
    details: With O(max_age).
description:
  - Takes a snapshot from a member whose key hash is the majority's, and brings it to the controller in constant memory.
  - Beside it go a manifest and, from the task's host, the PKI, etcd's manifest or unit, kubelet's state and the
    apiserver's configuration. The role P(remedy.etcd.backup#role) adds those of the other hosts.
  - A backup is a folder that appears whole or not at all. Folders have mode 0700, and files 0600.
  - If the cluster lacks writes that an earlier backup has, and no restore explains that, it has lost its history. The
    backup is then kept, and the task fails.
  - It holds every Secret and key of the cluster. Give O(recipients), or guard O(dest) like a key.
options:
  dest:
    description:
      - A folder on the controller, which is made if need be, or C(s3://BUCKET/PREFIX). Several clusters may share it.
      - A bucket needs the Python library C(boto3) on the controller, and takes its keys, profile, endpoint and CA from
        boto3's usual settings there. The task's C(environment) counts too.
    type: str
    required: true
  keep:
    description:
      - How many of this cluster's backups to keep. By default, all.
      - A backup goes only if one that stays is shown to have all its writes, is undamaged, and is confirmed if it was.
    type: int
  max_age:
    description:
      - Take no backup if this cluster's newest is younger than this, passes its checksums, has the same O(recipients),
        and was rehearsed if O(rehearse) asks for that.
    type: str
  rehearse:
    description:
      - Restore the snapshot into a scratch etcd on the task's host, and compare its key hash at the snapshot's revision
        with the member's. A backup that fails this is not kept.
      - It runs the programs of that host's member, from its package or image, or else those on the C(PATH).
    type: bool
    default: false
  recipients:
    description:
      - Public keys, of age or of SSH. Every file but the manifest is encrypted to them, in age's format.
      - An entry may be the text of a recipients file. Needs the Python library C(pyrage) on the controller.
    type: list
    elements: str
  allow_unencrypted:
    description: Consent to a backup without O(recipients) in a bucket.
    type: bool
    default: false
    version_added: 2.0.0
  staging_dir:
    description:
      - A folder on the task's host where the snapshot waits for its transfer; with only O(kubeconfig), on the
        controller.
      - It needs room for the database and 64 MiB, and with O(rehearse) for twice the database and 200 MiB.
      - On the controller, an encrypted backup is staged in files without a name, and rehearsed in C(/dev/shm).
    type: str
    default: /var/tmp
  accept_history:
    description:
      - The name of a backup that failed for a lost history. It accepts that loss, and no later one.
    type: str
    version_added: 2.0.0
  holders:
    description: Copies on the cluster's hosts that have what the serving members lack. The role fills this in.
    type: list
    elements: dict
    version_added: 2.0.0
  host_files:
    description: Files from other hosts, to go in the backup too. The role fills this in.
    type: list
    elements: dict
    suboptions:
      host:
        description: The host's name.
        type: str
        required: true
      archive:
        description: A tar file on the controller.
        type: str
      packed:
        description: The paths in it.
        type: list
        elements: str
        default: []
      unreadable:
        description: The paths that could not be read.
        type: list
        elements: str
        default: []
      setup:
        description: How the host runs its member.
        type: dict
        version_added: 2.0.0
      tool_problem:
        description: Why no tool on the host could restore a snapshot.
        type: str
        version_added: 2.0.0
seealso:
  - module: remedy.etcd.snapshot
"""

EXAMPLES = r"""
- name: Keep two weeks of rehearsed, encrypted backups
  remedy.etcd.backup:
    dest: /srv/backups/etcd
    keep: 14
    max_age: 23h
    rehearse: true
    recipients:
      - "{{ lookup('ansible.builtin.file', 'backup-recipients.txt') }}"
  become: true
  run_once: true
"""

RETURN = r"""
path:
  description: The backup's folder, which the restore playbook takes as C(remedy_restore_from).
  type: str
  returned: success
taken:
  description: False if O(max_age) made an earlier backup do. The other values then describe that one.
  type: bool
  returned: success
snapshot:
  description: The snapshot file. Like RV(revision), RV(size) and RV(age), null for a backup that check mode only plans.
  type: str
  returned: success
revision:
  description: The revision that it holds.
  type: int
  returned: success
size:
  description: The snapshot's size in bytes, before encryption.
  type: int
  returned: success
age:
  description: Seconds since the backup was begun.
  type: float
  returned: success
member:
  description: The member that was copied.
  type: str
  returned: success
confirmed:
  description: Whether that member was up to date, and had the key hash of a majority of the voters.
  type: bool
  returned: success
rehearsed:
  description: Whether a scratch etcd ran on the snapshot and gave the same key hash.
  type: bool
  returned: success
encrypted:
  description: Whether the files are encrypted.
  type: bool
  returned: success
files:
  description: For each host, the paths of its files in the backup.
  type: dict
  returned: success
history_lost:
  description: Whether the cluster lacks writes that an earlier backup, or one of its hosts, has. The task then fails.
  type: bool
  returned: when a backup was taken or found
  version_added: 2.0.0
removed:
  description: The backups that O(keep) removed.
  type: list
  elements: str
  returned: success
cannot_restore:
  description: The warning that no host has a tool which could restore the snapshot, or nothing.
  type: str
  returned: when a backup was taken
  version_added: 2.0.0
locked:
  description: For each backup beyond O(keep) that the bucket's object lock keeps, the reason.
  type: dict
  returned: success
  version_added: 2.0.0
"""
