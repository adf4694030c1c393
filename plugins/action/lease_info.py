"""The `lease_info` module."""

from __future__ import annotations

from ..modules.lease_info import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._kubernetes.node import find_api
from ..plugin_utils._leases.audit import audit, endangered


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        stall = self.optional_duration("stall")
        kube = find_api(self.kube, self.options["context"], self.node, self.on_controller)
        namespaces = list(dict.fromkeys(filter(None, map(str.strip, self.options["namespaces"] or []))))
        leases = audit(kube, self.report.warn, namespaces, stall)
        at_risk = [] if stall is None else endangered(leases, stall)
        self.report.result.update(leases=leases, at_risk=at_risk, stall=stall, server=kube.server)
