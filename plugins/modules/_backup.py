#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _backup
short_description: Private, prepares a backup on a host
extends_documentation_fragment: remedy.etcd._agent
"""

EXAMPLES = r"""
- name: Use a public module, which calls this one
  remedy.etcd.backup:
    dest: backups
"""

RETURN = r"""
reply:
  description: The call's value or error, as JSON.
  type: str
  returned: success
"""

from ..module_utils._agent import serve_functions
from ..module_utils._backup import host_files, rehearsal, workspace


def main() -> None:
    serve_functions(
        workspace.check_room,
        workspace.create,
        workspace.folders,
        workspace.hand_over,
        workspace.discard,
        host_files.pack,
        rehearsal.etcd_version,
        rehearsal.rehearse,
    )


if __name__ == "__main__":
    main()
