"""The `data_dir` module."""

from __future__ import annotations

from ..modules.data_dir import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._storage.choice import parse_choice
from ..plugin_utils._storage.move import DataMove, MoveOptions


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        options = MoveOptions(
            choice=parse_choice(self.options),
            allow_slow_device=self.options["allow_slow_device"],
            allow_downtime=self.options["allow_downtime"],
            settle=self.duration("settle"),
            wait_timeout=self.duration("wait_timeout"),
        )
        DataMove(self.etcd, options).run()
