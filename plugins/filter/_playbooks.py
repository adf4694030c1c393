"""Private filters of the playbooks and the cluster role."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible import context
from ansible.utils.context_objects import CLIArgs

from ..plugin_utils._base.misplaced import may_hold_secret
from ..plugin_utils._routes.link import program
from ..plugin_utils._run.loading import action_of, operation_of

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


def becomes_by_default(connection: str | None) -> bool:
    """On the controller itself, only --become asks for root. `connection` is the host's own, if it names one."""
    is_local = (connection or _context.CLIARGS.get("connection")) in ("local", "ansible.builtin.local")
    return not is_local or bool(_context.CLIARGS.get("become"))


def preloaded(role: str) -> str:
    """Returns the name. Ansible keeps no bytecode of a collection, but renders a task's name before it forks."""
    for module in operation_of(role).modules:
        action_of(module)
    program()
    return role


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "_becomes_by_default": becomes_by_default,
            "_hiding_extra_vars": hiding_extra_vars,
            "_preloaded": preloaded,
        }
