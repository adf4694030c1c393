"""One phase of the restore role. A failure is reported, not raised: every host must reach the last phase."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils._errors import RemedyError, TransientError
from ..module_utils._etcd.connection import CREDENTIALS
from ..modules._restore import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._archive.transit import Transit
from ..plugin_utils._copies.table import SURVIVORS
from ..plugin_utils._recovery.restore.look import look
from ..plugin_utils._recovery.restore.model import RestoreOptions
from ..plugin_utils._recovery.restore.progress import Progress
from ..plugin_utils._recovery.restore.workflow import HostPhases, decide, drop_abandoned
from ..plugin_utils._routes.transfer import Transfer


@contextlib.contextmanager
def _as_transient() -> Iterator[None]:
    try:
        yield
    except AnsibleError as error:
        raise TransientError(f"The connection to the host failed ({str(error).strip()[:200]}).") from None
    except OSError as error:
        raise RemedyError(f"The snapshot cannot be passed on by the controller: {error.strerror}.") from None


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION

    def perform(self) -> None:
        try:
            self._run_phase(self.options["phase"])
        except RemedyError as error:
            self.report.result.update(error.result, error=str(error))
        except AnsibleConnectionFailure as error:
            self.report.result.update(error=str(error).strip(), unreachable_host=True)

    def _run_phase(self, phase: str) -> None:
        given, options = self.options, self._restore_options()
        access = {key: given[key] for key in ("endpoints", "validate_certs", *CREDENTIALS)}
        access["timeout"] = self.duration("timeout")
        if phase == "look":
            look_once = functools.partial(look, self.agent, access, options)
            try:
                self.report.result["value"] = look_once()
            except (AnsibleConnectionFailure, TransientError):
                # One failed dial must not leave a member out of the cluster.
                self.report.result["value"] = look_once()
            return
        progress = Progress(self._registered)
        transit = Transit.of_this_run(self.task_vars)
        if phase == "plan":
            if len(self.task_vars["ansible_play_batch"]) < len(self.task_vars["ansible_play_hosts"]):
                raise RemedyError("A restore needs all hosts at once. Remove `serial` from the play.")
            decide(progress, options, self.report, transit)
            return
        self.report.result["run"] = progress.decision["run"]
        name, agent = self.task_vars["inventory_hostname"], self.agent
        self.link.has_answered = True
        if phase == "drop":
            drop_abandoned(name, progress, agent, self.report)
            return
        wait_timeout = self.duration("wait_timeout")
        HostPhases(name, progress, options, agent, self, self.report, access, transit, wait_timeout).run(phase)

    def _restore_options(self) -> RestoreOptions:
        options, source = self.options, self.options["source"].strip()
        return RestoreOptions(
            source=source if source in ("", SURVIVORS) else os.path.abspath(os.path.expanduser(source)),
            identity=options["identity"] or None,
            survivor=options["survivor"] or None,
            allow_data_loss=options["allow_data_loss"],
            allow_rollback=options["allow_rollback"],
            allow_other_cluster=options["allow_other_cluster"],
            allow_unreadable_secrets=options["allow_unreadable_secrets"],
        )

    def _registered(self, name: str) -> dict[str, Any]:
        results = {host: self.task_vars["hostvars"][host].get(name) for host in self.options["hosts"]}
        return {host: result for host, result in results.items() if result}

    def login_uid(self) -> int:
        with _as_transient():
            return Transfer(self._connection).login_uid()

    def upload(self, local: str, remote: str) -> None:
        with _as_transient():
            Transfer(self._connection).upload(local, remote)

    def send(self, source: BinaryIO, remote: str) -> None:
        with _as_transient():
            Transfer(self._connection).send(source, remote)

    def receive(self, remote: str, target: BinaryIO) -> None:
        with _as_transient():
            Transfer(self._connection).receive(remote, target)
