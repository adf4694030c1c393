#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _node
short_description: Private, works on a control-plane node's components
extends_documentation_fragment: remedy.etcd._agent
"""

EXAMPLES = r"""
- name: Use a public module, which calls this one
  remedy.etcd.lease_info:
"""

RETURN = r"""
reply:
  description: The call's value or error, as JSON.
  type: str
  returned: success
"""

from ..module_utils._agent import serve_functions
from ..module_utils._node import component, kubernetes


def main() -> None:
    serve_functions(
        kubernetes.describe,
        kubernetes.kubectl,
        component.read,
        component.replace,
        component.recover_job,
        component.probe_failure,
    )


if __name__ == "__main__":
    main()
