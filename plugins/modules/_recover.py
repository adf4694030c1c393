#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _recover
short_description: Private, does a host's part of a restore
extends_documentation_fragment: remedy.etcd._agent
"""

EXAMPLES = r"""
- name: Use the role, which calls this module
  ansible.builtin.import_role:
    name: remedy.etcd.restore
"""

RETURN = r"""
reply:
  description: The call's value or error, as JSON.
  type: str
  returned: success
"""

from ..module_utils._agent import serve_functions
from ..module_utils._recovery.calls import (
    abandon,
    begin,
    examine,
    extract,
    finish,
    hold,
    prove,
    revive_kubernetes,
    stage,
    switch,
)
from ..module_utils._recovery.encryption import encryption_keys


def main() -> None:
    serve_functions(
        examine, encryption_keys, begin, hold, extract, stage, switch, prove, revive_kubernetes, finish, abandon
    )


if __name__ == "__main__":
    main()
