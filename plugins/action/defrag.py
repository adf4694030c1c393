"""The `defrag` module."""

from __future__ import annotations

from ..module_utils._errors import RemedyError
from ..modules.defrag import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._defrag.leases import LeaseCheck
from ..plugin_utils._defrag.policy import Criteria
from ..plugin_utils._defrag.workflow import Defrag, DefragOptions


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        given = self.options
        options = DefragOptions(
            criteria=Criteria(given["min_unused_percent"], self.size("min_db_size"), given["rule"]),
            strategy=given["strategy"],
            settle=self.duration("settle"),
            defrag_timeout=self.optional_duration("defrag_timeout"),
            wait_timeout=self.duration("wait_timeout"),
            move_leader=given["move_leader"],
            compact=given["compact"],
            disarm=given["disarm"],
            allow_downtime=given["allow_downtime"],
            hosts=given["hosts"] or [],
        )
        options.criteria.validate()
        if options.defrag_timeout == 0:
            raise RemedyError("defrag_timeout must be above 0. Leave it out for one that is scaled to size.")
        self.report.result["leases_at_risk"] = None
        leases = LeaseCheck(self.kube, self.node, given["on_lease_risk"], self.report)
        Defrag(self.etcd, self.kube, options, leases).run()
