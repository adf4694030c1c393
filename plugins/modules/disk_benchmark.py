#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: disk_benchmark
short_description: Measure whether a disk is fast enough for etcd
version_added: 1.0.0
author:
  - The remedy.etcd maintainers (!UNKNOWN)
extends_documentation_fragment:
  - remedy.etcd._connection
  - remedy.etcd._connection.attributes
attributes:
  check_mode:
    support: partial
    details: It checks the path and writes nothing, so there is no measurement.
  diff_mode:
    support: none
  idempotent:
    support: full
description:
  - Writes as etcd's log does, 2300 bytes at a time with an fdatasync after each, and judges the 99th percentile of
    the syncs against 10 ms.
  - It needs nothing installed and no running etcd. Its file has no name, so none is left behind.
  - Beside a live member it warns, because each slows the other.
options:
  path:
    description: A directory on the disk. By default, the data directory of the host's member.
    type: str
  size:
    description: How much to write, up to 1GiB.
    type: str
    default: 22MiB
  max_duration:
    description: No write starts after nine tenths of this time. A sync that is under way cannot be cut short.
    type: str
    default: 30s
"""

EXAMPLES = r"""
- name: Measure a new disk
  remedy.etcd.disk_benchmark:
    path: /mnt/candidate
  become: true
  register: disk
  failed_when: disk is failed or disk.suitable is not true

- name: Measure the disk under each member, one at a time
  remedy.etcd.disk_benchmark:
  become: true
  throttle: 1
"""

RETURN = r"""
suitable:
  description:
    - Whether the 99th percentile is under the limit.
    - Null with fewer than 500 samples, unless so many were slow that more samples could not have helped.
  type: bool
  returned: success
fsync_p50_ms:
  description: The median of the syncs, in milliseconds.
  type: float
  returned: success
fsync_p90_ms:
  description: The 90th percentile of the syncs, in milliseconds.
  type: float
  returned: success
fsync_p95_ms:
  description: The 95th percentile of the syncs, in milliseconds.
  type: float
  returned: success
fsync_p99_ms:
  description: The 99th percentile of the syncs, in milliseconds.
  type: float
  returned: success
fsync_max_ms:
  description: The slowest of the syncs, in milliseconds.
  type: float
  returned: success
limit_ms:
  description: The limit for the 99th percentile.
  type: float
  returned: success
samples:
  description: How many syncs were timed.
  type: int
  returned: success
seconds:
  description: How long the measurement took.
  type: float
  returned: success
path:
  description: The directory that was measured.
  type: str
  returned: success
filesystem:
  description: The type of its filesystem.
  type: str
  returned: success
beside_live_member:
  description: Whether a running etcd has its log on the same filesystem. Seeing another user's takes root.
  type: bool
  returned: success
member:
  description: The member whose data directory it is.
  type: str
  returned: when O(path) is left out
"""
