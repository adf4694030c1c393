"""Fails a host after the summary."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

_Base: Any = ActionBase
_ActionFail: Any = AnsibleActionFail


class _SummarisedError(_ActionFail):  # type: ignore[misc]
    """Since 2.19, Ansible prints an error's message and then the result. Only the result repeats the reason."""

    def __init__(self, reason: str) -> None:
        self._reason = reason
        super().__init__("see the summary above.")
        # Where Ansible looks before 2.19.
        self.result["msg"] = reason

    @property
    def result_contribution(self) -> dict[str, Any]:
        return {"failed": True, "msg": self._reason}


class ActionModule(_Base):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        raise _SummarisedError(task_vars["_remedy_run"]["failures"][task_vars["inventory_hostname"]])
