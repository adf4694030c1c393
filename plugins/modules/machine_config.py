#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: machine_config
short_description: Put OpenShift's etcd on a volume or a ramdisk with a MachineConfig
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
  - Builds a MachineConfig from the units that M(remedy.etcd.data_dir) uses. Each node moves its data as it boots.
  - With O(dest) it only writes the file, for an installation. With O(kubeconfig) it applies the config and follows
    the pool until every node has rebooted into it. Take a backup first.
  - Deleting the config leaves each member stopped, never stale. Roll out O(backing=original) before you delete it.
  - It was tested against OpenShift's schemas and on systemd hosts, not on a real OpenShift.
options:
  backing:
    description: Where the data is to be. V(ramdisk) needs O(dest). V(original) takes the current data back.
    type: str
    choices: [volume, ramdisk, original]
    required: true
  device:
    description:
      - For a volume, the block device, by a path that is right on every node, such as one in C(/dev/disk/by-path).
      - A node whose device is missing, partitioned, in use or not empty does not start kubelet.
    type: str
  format:
    description:
      - Consent to make a filesystem on a blank device. V(xfs) or V(ext4) names it; V(true) is xfs.
      - A device that holds anything is never formatted. An empty xfs or ext4 filesystem is used as it is.
    type: raw
    default: false
  size:
    description: For a ramdisk, its size. The default, and the least, is twice O(quota) plus 512MiB.
    type: str
  quota:
    description: The size that the database can reach. It only sizes a ramdisk, and does not set etcd's quota.
    type: str
    default: 8GiB
  allow_data_loss:
    description:
      - Consent to a ramdisk. It is saved only at a clean shutdown. If a majority of the members loses power,
        everything written since your last snapshot is lost.
    type: bool
    default: false
  allow_downtime:
    description: Consent to reboot a pool of one or two nodes.
    type: bool
    default: false
  pool:
    description: The MachineConfigPool of the control plane.
    type: str
    default: master
  dest:
    description: A file, or an existing folder, on the controller. The cluster is then not contacted.
    type: str
  wait:
    description: Whether to follow the pool until it has rolled out.
    type: bool
    default: true
  wait_timeout:
    description: How long to follow it.
    type: str
    default: 90m
"""

EXAMPLES = r"""
- name: Move a running cluster's etcd to a second disk
  remedy.etcd.machine_config:
    kubeconfig: ~/.kube/config
    backing: volume
    device: /dev/disk/by-path/pci-0000:00:05.0
    format: true

- name: Install a throwaway cluster with etcd in memory
  remedy.etcd.machine_config:
    backing: ramdisk
    allow_data_loss: true
    quota: 2GiB
    dest: "{{ playbook_dir }}/install/openshift/"
"""

RETURN = r"""
manifest:
  description: The MachineConfig.
  type: dict
  returned: success
dest:
  description: The file that holds it.
  type: str
  returned: with O(dest)
pool:
  description: The pool, as last seen.
  type: dict
  returned: without O(dest)
  contains:
    name:
      description: Its name.
      type: str
    configuration:
      description: The rendered config that its nodes last all had.
      type: str
    rolled_out:
      description: Whether every node runs this MachineConfig and is ready.
      type: bool
    pending:
      description: What is still to happen, or null.
      type: str
    stuck:
      description: Whether and why it is paused or degraded, or null.
      type: str
    machine_count:
      description: Its nodes.
      type: int
    updated_machine_count:
      description: Those with the newest config.
      type: int
    ready_machine_count:
      description: Those that are ready too.
      type: int
    degraded_machine_count:
      description: Those that failed to update.
      type: int
"""
