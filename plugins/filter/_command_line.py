"""A private filter of the playbooks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible import context
from ansible.utils.context_objects import CLIArgs

from ..plugin_utils._base.misplaced import may_hold_secret

_context: Any = context
_Arguments: Any = CLIArgs


def hiding_extra_vars(value: str) -> str:
    """Returns the value as it is. At -vvvv Ansible prints each -e before the first task, when it has long read them.

    Only a template that is rendered while the playbook loads runs early enough to prevent that.
    """
    given = _context.CLIARGS.get("extra_vars") or ()
    shown = ["hidden=********" if may_hold_secret(one) and not one.startswith("@") else one for one in given]
    if shown != list(given):
        _context.CLIARGS = _Arguments({**_context.CLIARGS, "extra_vars": shown})
    return value


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_hiding_extra_vars": hiding_extra_vars}
