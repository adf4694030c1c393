"""The first task of the leases role: which cluster does this host reach, and which static pods has it?"""

from __future__ import annotations

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._errors import RemedyError
from ..modules._locate_node import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._kubernetes.objects import path_of
from ..plugin_utils._leases.campaign import tunable_manifests


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        result, node = self.report.result, self.node
        named = self.options["kubeconfig"] or self.options["context"]
        result.update(cluster=f"{self.options['kubeconfig']} {self.options['context']}" if named else None)
        try:
            result.update(hostname=node.facts["hostname"], manifests=tunable_manifests(node.facts["manifests"]))
            if not named and (api := node.api):
                # Each node may know the API by another address.
                result["cluster"] = api.get(path_of("Namespace", name="kube-system"))["metadata"]["uid"]
        except RemedyError as error:
            result["error"] = str(error)
        except AnsibleConnectionFailure as error:
            result["error"] = f"The host is unreachable: {str(error).strip()}"
