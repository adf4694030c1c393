#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: data_dir
short_description: Move a member's data to a volume, to a ramdisk, or back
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
    support: full
description:
  - Moves the data of the member on the task's host, a systemd service or a kubeadm static pod. Its path stays the same.
  - The data is copied while the member runs. Once every voter is healthy, the member is stopped, the copy is completed
    and verified, and the member is started on it. If any step fails, the member is put back as it was.
  - Hosts that run this at once take turns. Old data is kept until you remove it.
  - It takes no snapshot. The C(remedy.etcd.storage) role does.
options:
  backing:
    description: Where the data is to be. V(original) takes the current data back and removes our units.
    type: str
    choices: [volume, ramdisk, original]
    required: true
  device:
    description: For a volume, the block device. One that is mounted, partitioned, in use or not empty is refused.
    type: str
  format:
    description:
      - Consent to make a filesystem on a blank device.
      - V(xfs) or V(ext4) names it. V(true) is xfs, or ext4 where that cannot be made.
      - A device that holds anything is never formatted. An empty xfs or ext4 filesystem is used as it is.
    type: raw
    default: false
  allow_slow_device:
    description: Use the device even if it fails the test of M(remedy.etcd.disk_benchmark).
    type: bool
    default: false
  size:
    description: For a ramdisk, its size. The default, and the least, is twice etcd's quota plus 512MiB.
    type: str
  allow_data_loss:
    description:
      - Consent to a ramdisk. It is saved only at a clean shutdown. If a majority of the members loses power,
        everything written since your last snapshot is lost.
    type: bool
    default: false
  allow_downtime:
    description: Consent to stop a member of a cluster with one or two voters.
    type: bool
    default: false
  settle:
    description: After a move, how long to keep the next member waiting.
    type: str
    default: 0s
  wait_timeout:
    description: How long to wait for another run's lock, and for the member to be back.
    type: str
    default: 10m
"""

EXAMPLES = r"""
- name: Give each member a disk of its own
  remedy.etcd.data_dir:
    backing: volume
    device: /dev/disk/by-id/nvme-etcd
    format: xfs
  become: true
  throttle: 1

- name: Go back to the original disk
  remedy.etcd.data_dir:
    backing: original
  become: true
  throttle: 1
"""

RETURN = r"""
member:
  description: The name of the host's member.
  type: str
  returned: success
before:
  description: Where the data was.
  type: dict
  returned: success
  contains:
    backing:
      description: V(original), V(volume) or V(ramdisk).
      type: str
    path:
      description: The data directory on the host.
      type: str
    device:
      description: The device under it.
      type: str
    filesystem:
      description: The type of its filesystem.
      type: str
    uuid:
      description: The UUID by which a volume is mounted.
      type: str
    size:
      description: The size of a ramdisk, in bytes.
      type: int
after:
  description: Where it is now, or in check mode where it would be. It has the fields of RV(before).
  type: dict
  returned: success
downtime_seconds:
  description: From the member's stop until it served reads again. 0 without a move.
  type: float
  returned: success
formatted:
  description: The filesystem that the move made on O(device), or in check mode would make. Otherwise null.
  type: str
  returned: success
benchmark:
  description: For a volume, what M(remedy.etcd.disk_benchmark) would return for it.
  type: dict
  returned: after a move
old_data:
  description: Where the data from before the move is kept. Null if that was a ramdisk.
  type: str
  returned: after a move
"""
