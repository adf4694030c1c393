"""The rejoin role's one task, on the host whose member is lost."""

from __future__ import annotations

from ..module_utils._copies.copy import Copy
from ..module_utils._errors import RemedyError
from ..module_utils._storage.calls import read_fence
from ..modules._rejoin import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._members.gate import RESTORE
from ..plugin_utils._members.installation import local_installation
from ..plugin_utils._members.local import require_restartable
from ..plugin_utils._platforms.advice import require
from ..plugin_utils._platforms.record import Task
from ..plugin_utils._recovery.rejoin import Rejoin, find_peers


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        installation = local_installation(self.agent, self.options["endpoints"])
        require(installation, Task.REPLACE_MEMBER)
        require_restartable(installation)
        fence = self.agent(read_fence, installation.data_dir or "", installation.unit or "") or {}
        # Its own member is the one endpoint that must not be believed.
        peers = find_peers(installation, fence.get("peers", []), self.options["looks"])
        self.options["endpoints"] = peers or self.options["endpoints"]
        if not self.options["endpoints"]:
            raise RemedyError(
                f"No host of this play sees another member of the cluster of {installation.name}. Include their "
                f"hosts, or give remedy_endpoints. If they are gone too, {RESTORE}."
            )
        seen = [Copy.from_json(look["copy"]) for look in self.options["looks"] if look["copy"]]
        Rejoin(self.etcd, installation, self.duration("wait_timeout"), self.options["may_discard"], seen).run()
