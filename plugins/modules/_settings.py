#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _settings
short_description: Private, asks a member's program about its flags
extends_documentation_fragment: remedy.etcd._agent
"""

EXAMPLES = r"""
- name: Use a public module, which calls this one
  remedy.etcd.settings:
"""

RETURN = r"""
reply:
  description: The call's value or error, as JSON.
  type: str
  returned: success
"""

from ..module_utils._agent import serve_functions
from ..module_utils._host.flags import vet_settings
from ..module_utils._host.trial import complaint_about, config_types


def main() -> None:
    serve_functions(vet_settings, complaint_about, config_types)


if __name__ == "__main__":
    main()
