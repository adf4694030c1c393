"""The `machine_config` module."""

from __future__ import annotations

import os
from typing import Any

from ..module_utils._errors import RemedyError
from ..module_utils._files import read_exact, write_atomically
from ..modules.machine_config import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._storage.choice import RAMDISK_RISK, parse_choice
from ..plugin_utils._storage.manifest import as_yaml, machine_config
from ..plugin_utils._storage.rollout import Rollout


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        options = self.options
        choice, wait_timeout = parse_choice(options), self.duration("wait_timeout")
        manifest = machine_config(choice, options["pool"], self.size("quota"))
        if options["dest"]:
            if choice.backing == "ramdisk":
                self.report.warn_at_end(RAMDISK_RISK)
            self._save(manifest, os.path.abspath(os.path.expanduser(options["dest"])))
        elif choice.backing == "ramdisk":
            raise RemedyError(
                "On OpenShift a ramdisk is for installation only. Give dest, for the installer's manifests."
            )
        else:
            self._roll_out(manifest, wait_timeout)
        # Only now: in a failure it would bury the message.
        self.report.result["manifest"] = manifest

    def _roll_out(self, manifest: dict[str, Any], wait_timeout: float) -> None:
        if self.kube is None:
            raise RemedyError("Give kubeconfig to apply the MachineConfig, or dest to write it to a file.")
        rollout = Rollout(self.kube, self.report, manifest, self.options["pool"])
        rollout.apply(self.options["allow_downtime"])
        if self.options["wait"] and not self.report.check_mode:
            rollout.wait(wait_timeout)

    def _save(self, manifest: dict[str, Any], path: str) -> None:
        if os.path.isdir(path) or self.options["dest"].endswith("/"):
            path = os.path.join(path, f"{manifest['metadata']['name']}.yaml")
        if not os.path.isdir(os.path.dirname(path)):
            raise RemedyError(f"dest: the folder {os.path.dirname(path)} does not exist on the controller. Make it.")
        self.report.result["dest"] = path
        try:
            before, after = read_exact(path), as_yaml(manifest)
            if before != after and not self.report.check_mode:
                write_atomically(path, after.encode(), mode=0o644)
        except OSError as error:
            raise RemedyError(f"dest: {path} cannot be written on the controller: {error.strerror}.") from None
        if before != after:
            self.report.changed = True
            self.report.diff = {"before": before or "", "after": after, "after_header": path}
