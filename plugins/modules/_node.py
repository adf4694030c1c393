#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _node
short_description: Private, works on a control-plane node's components
version_added: 1.0.0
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

from typing import Any

from ..module_utils._agent import serve
from ..module_utils._host.processes import unit_properties
from ..module_utils._node import component, kubernetes


def unit_files(unit: str) -> list[str]:
    """A unit's file, then its drop-ins."""
    properties = unit_properties(unit, "FragmentPath", "DropInPaths")
    return " ".join([*properties["FragmentPath"], *properties["DropInPaths"]]).split()


CALLS: dict[str, Any] = {
    "describe": kubernetes.describe,
    "kubectl": kubernetes.kubectl,
    "read": component.read,
    "replace": component.replace,
    "settle": component.settle,
    "unit_files": unit_files,
}


def main() -> None:
    serve(lambda operation, arguments: CALLS[operation](**arguments))


if __name__ == "__main__":
    main()
