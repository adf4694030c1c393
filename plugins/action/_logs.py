"""Read one host's recent logs, for the diagnosis that another host makes."""

from __future__ import annotations

import json

from ..module_utils._host.evidence import logs
from ..modules._logs import DOCUMENTATION
from ..plugin_utils._action import EtcdAction


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        self.report.result["reply"] = json.dumps({"value": self.agent(logs, **self.options["request"]["arguments"])})
