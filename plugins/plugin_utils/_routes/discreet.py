"""Run a private module so that neither its request nor its reply is printed, or left in a file."""

from __future__ import annotations

import contextlib
import io
import json
import re
from collections.abc import Iterator
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from .transfer import Transfer

_Base: Any = ActionBase
_display: Any = Display
# Ansible puts a task's environment on a command line, which it prints and which other users can list.
_PRIVATE_VARIABLE = re.compile(r"ETCDCTL_\w+|(?i:\w+_proxy)")
_REPLIES_SHOWN_FROM = 3


@contextlib.contextmanager
def _set_for_now(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


class DiscreetAction(_Base):  # type: ignore[misc]
    def call_module(self, module: str, request: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        connection, environment = self._connection, dict[str, Any]()
        self._compute_environment_string(environment)
        private = {name: str(value) for name, value in environment.items() if _PRIVATE_VARIABLE.fullmatch(name)}
        # Here the payload would be a file on the controller. Only a password prompt needs the standard input.
        if connection.transport == "local" and not (connection.become and self.get_become_option("become_pass")):
            connection.set_option("pipelining", True)
        if not self._is_pipelining_enabled("new") and connection._shell.tmpdir is None:
            self._make_tmp_path()
        folder = connection._shell.tmpdir
        envelope = {"environment": private, "payload_folder": self._should_remove_tmp_path(folder) and folder}
        with _set_for_now(constants, "DEFAULT_DEBUG", False):
            outcome: dict[str, Any] = self._execute_module(
                module_name=f"remedy.etcd.{module}",
                module_args={"request": json.dumps({**request, "envelope": envelope})},
                task_vars=task_vars,
            )
        return outcome

    @contextlib.contextmanager
    def unlogged(self) -> Iterator[None]:
        """Keep what the connection receives out of the output and the log file."""
        shown = max(_display().verbosity, getattr(_display(), "log_verbosity", 0)) >= _REPLIES_SHOWN_FROM
        # The connection has its own copy. Set only where it matters, since it also hides why a connection failed.
        context = self._connection._play_context
        with _set_for_now(context, "no_log", context.no_log or shown), _set_for_now(constants, "DEFAULT_DEBUG", False):
            yield

    def _low_level_execute_command(self, cmd: str, sudoable: bool = True, **options: Any) -> Any:
        # Ansible's own commands come first and run without become, so they still tell why a login fails.
        with self.unlogged() if sudoable else contextlib.nullcontext():
            return super()._low_level_execute_command(cmd, sudoable=sudoable, **options)

    def _compute_environment_string(self, raw_environment_out: dict[str, Any] | None = None) -> Any:
        environment = {} if raw_environment_out is None else raw_environment_out
        super()._compute_environment_string(environment)
        public = {name: value for name, value in environment.items() if not _PRIVATE_VARIABLE.fullmatch(name)}
        return self._connection._shell.env_prefix(**public)

    def _transfer_data(self, remote_path: str, data: str | bytes) -> str:
        """Ansible would write the payload, with the request in it, to a file on the controller first."""
        Transfer(self).send(io.BytesIO(data.encode() if isinstance(data, str) else data), remote_path)
        return remote_path
