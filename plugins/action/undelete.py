"""The `undelete` module."""

from __future__ import annotations

from ..doc_fragments._evidence import ModuleDocFragment
from ..module_utils._errors import RemedyError
from ..modules.undelete import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._kubernetes.node import find_api
from ..plugin_utils._undelete.api import Api
from ..plugin_utils._undelete.inquiry import Inquiry
from ..plugin_utils._undelete.targets import parse_targets
from ..plugin_utils._undelete.workflow import undelete


class ActionModule(EtcdAction):
    documentation = f"{DOCUMENTATION}---{ModuleDocFragment.DOCUMENTATION}"

    def perform(self) -> None:
        targets, dest, timeout = (
            parse_targets(self.options["objects"]),
            self.options["dest"],
            self.duration("wait_timeout"),
        )
        if dest is not None and not dest.strip():
            raise RemedyError("dest is empty. Name a folder, or leave it out to create the objects.")

        def connect() -> Api:
            return Api(find_api(self.kube, self.options["context"], self.node, self.on_controller), self.report)

        undelete(Inquiry(self), connect, targets, dest, timeout, self.report)
