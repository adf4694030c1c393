# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
description:
  - The collection's action plugins call this module. Its interface changes without notice.
author:
  - The remedy.etcd maintainers (!UNKNOWN)
options:
  request:
    description: The call, as JSON.
    type: str
    required: true
"""
