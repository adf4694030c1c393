# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  sources:
    description:
      - Where to look. V(history) is what etcd keeps until a compaction, and V(log) the write-ahead log of the member on
        the task's host. V(backups) needs O(backup_dest).
    type: list
    elements: str
    choices: [history, log, backups]
    default: [history, log, backups]
  backup_dest:
    description: A folder of backups on the controller, C(s3://BUCKET/PREFIX), one backup, or a snapshot file.
    type: str
  identity:
    description: The age identity file, on the controller, that opens encrypted backups.
    type: str
  encryption_config:
    description:
      - An EncryptionConfiguration on the controller, of up to 1 MiB, for objects that are encrypted at rest.
      - Without it, the keys are taken from the apiserver on the task's host, and then from the backups.
    type: str
  since:
    description: Only deletions from this time on. Write it like V(2026-03-01T14:05:00Z), or as an age like V(2h).
    type: str
  before:
    description: Only deletions before this time, as for an object that was deleted twice.
    type: str
  prefixes:
    description: Where Kubernetes keeps its objects, as in the apiserver's C(--etcd-prefix).
    type: list
    elements: str
    default: [/registry, /kubernetes.io, /openshift.io]
  scratch_dir:
    description:
      - A folder on the task's host for the temporary snapshot. It needs twice the database's size, plus 256 MiB.
      - The default is C(/dev/shm) if the host has the memory to spare, otherwise C(/var/tmp).
    type: str
notes:
  - History and logs expire. So in check mode too, the deleted objects that they hold are copied to C(remedy-undelete)
    in the member's data directory, as etcd stored them. A later run removes copies that are 7 days old.
  - No value of an object, and no key, is in the result.
"""
