"""The `member` module."""

from __future__ import annotations

from ..module_utils._errors import RemedyError
from ..modules.member import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._recovery.removal import Removal


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        name, wait_timeout = (self.options["name"] or "").strip(), self.duration("wait_timeout")
        if not name:
            raise RemedyError("name is empty. Give a member's name or id, as the status playbook lists them.")
        Removal(self.etcd, name, wait_timeout, self.options["discard_data"]).run()
