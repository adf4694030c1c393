"""The `defrag` module."""

from __future__ import annotations

from ..module_utils._errors import RemedyError
from ..modules.defrag import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._defrag.leases import LeaseCheck
from ..plugin_utils._defrag.policy import Criteria
from ..plugin_utils._defrag.workflow import Defrag, DefragOptions
from ..plugin_utils._leases.audit import audit
from ..plugin_utils._leases.risk import assess


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        given = self.options
        options = DefragOptions(
            criteria=Criteria(given["min_unused_percent"], self.size("min_db_size"), given["rule"]),
            strategy=given["strategy"],
            members=given["members"] or [],
            defrag_timeout=self.optional_duration("defrag_timeout"),
            move_leader=given["move_leader"],
            compact=given["compact"],
            disarm=given["disarm"],
            hosts=given["hosts"] or [],
        )
        pace = self.pace()
        options.criteria.validate()
        if options.defrag_timeout == 0:
            raise RemedyError("defrag_timeout must be above 0. Leave it out for one that is scaled to size.")
        self.report.result["leases_at_risk"] = None
        leases = LeaseCheck(
            self.kube,
            self.node,
            given["on_lease_risk"],
            self.report,
            self.commands(),
            lambda kube: audit(kube, self.report.warn),
            assess,
        )
        Defrag(self.etcd, self.kube, options, pace, leases).run()
