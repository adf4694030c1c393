"""Bring one host's keys and configuration to the controller, for the backup that another host takes."""

from __future__ import annotations

from dataclasses import asdict

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._errors import RemedyError
from ..modules._backup_files import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._archive.transit import Transit
from ..plugin_utils._backup.host_files import HostFiles, gather
from ..plugin_utils._backup.staging import Staging, TaskHost
from ..plugin_utils._model.cluster import Member


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        host, files = self.task_vars["inventory_hostname"], HostFiles()
        staging = Staging(TaskHost(self), self.options["staging_dir"], self.options["encrypted"])
        members = [
            Member(one["id"], one["name"], peer_urls=tuple(one["peer_urls"]), client_urls=tuple(one["client_urls"]))
            for one in self.options["members"]
        ]
        try:
            if not self.report.check_mode:
                staging.sweep()
                with staging.opened(self.report):
                    files = gather(staging, members, Transit.of_this_run(self.task_vars))
        except (RemedyError, AnsibleConnectionFailure, OSError) as error:
            # The snapshot matters more than one host's files.
            self.report.result["error"] = str(error).strip()
        self.report.result["host_files"] = {"host": host, **asdict(files)}
