#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _copies
short_description: Private, describes the copies of the data that a host has
extends_documentation_fragment: remedy.etcd._agent
"""

EXAMPLES = r"""
- name: Use a public module, which calls this one
  remedy.etcd.diagnose:
"""

RETURN = r"""
reply:
  description: The call's value or error, as JSON.
  type: str
  returned: success
"""

from ..module_utils._agent import serve_functions
from ..module_utils._copies.calls import read_holding


def main() -> None:
    serve_functions(read_holding)


if __name__ == "__main__":
    main()
