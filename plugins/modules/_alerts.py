#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _alerts
short_description: Private, matches the alerts of the rulebook to hosts
author:
  - The remedy.etcd maintainers (!UNKNOWN)
description:
  - The rulebook's playbook calls this module. Its interface changes without notice.
"""

EXAMPLES = r"""
# ansible-rulebook --rulebook remedy.etcd.alerts -i inventory --env-vars REMEDY_ALERT_TOKEN
"""
