"""The `deletion_info` module."""

from __future__ import annotations

from ..doc_fragments._evidence import ModuleDocFragment
from ..modules.deletion_info import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._undelete.inquiry import Inquiry
from ..plugin_utils._undelete.listing import list_deletions


class ActionModule(EtcdAction):
    documentation = f"{DOCUMENTATION}---{ModuleDocFragment.DOCUMENTATION}"

    def perform(self) -> None:
        top = self.top()
        list_deletions(Inquiry(self), top, self.report)
