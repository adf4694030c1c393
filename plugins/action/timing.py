"""The `timing` module."""

from __future__ import annotations

from typing import Any, ClassVar

from ..modules.timing import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._timing.policy import TimingOptions
from ..plugin_utils._timing.workflow import run_timing


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION
    constraints: ClassVar[dict[str, Any]] = {
        "mutually_exclusive": [("profile", "heartbeat_interval"), ("profile", "election_timeout")]
    }

    def perform(self) -> None:
        given = self.options
        options = TimingOptions.parse(given["profile"], given["heartbeat_interval"], given["election_timeout"])
        pace = self.pace()
        run_timing(self.etcd, self.kube, self.node, options, pace)
