"""Calls over the task's connection, with its become and environment. Neither request nor reply is ever printed."""

from __future__ import annotations

import base64
import functools
import io
import json
import re
import shlex
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure

from ...module_utils import _agent
from ...module_utils._errors import RemedyError, ReplyLostError, decode_error
from .transfer import Transfer, unlogged, with_option, without_terminal

_config: Any = vars(constants)["config"]
# Ansible puts a task's environment on a command line, which it prints and which other users can list.
_PRIVATE_VARIABLE = re.compile(r"ETCDCTL_\w+|(?i:\w+_proxy)")
_PIPELINING = ("ansible_pipelining", "ansible_ssh_pipelining")
_OF_SSH = ("debug", "Shared connection", "Connection to")
# The first entry of the path is the working directory, which a user without privileges may own.
_START = "import sys; del sys.path[0]; exec(open(sys.argv[2] if sys.argv[2:] else 0, 'rb').read())"


@functools.cache
def _program() -> bytes:
    root = Path(_agent.__file__).parent
    texts = {
        ".".join([_agent.PACKAGE, *path.relative_to(root).with_suffix("").parts]): path.read_text("utf-8")
        for path in root.rglob("*.py")
    }
    sources = base64.b64encode(zlib.compress(json.dumps(texts).encode(), 1))
    return f"{texts[f'{_agent.PACKAGE}._agent']}\nSOURCES = {sources!r}\n".encode()


def last_words(output: str, errors: str) -> str:
    """Why a call has no reply. Never a part of that, which can end in the middle of any file."""
    lines = f"{''.join(output.split(_agent.MARK)[:2])}\n{errors}".splitlines()
    said = [line.strip() for line in lines if line.strip() and not line.startswith(_OF_SSH)]
    return said[-1][-300:] if said else ""


class Link:
    """A call is one command, with its program on the standard input: a third of the time of a module's run."""

    def __init__(self, action: Any, host_vars: Mapping[str, Any]) -> None:
        self._action, self._connection, self._vars = action, action._connection, host_vars
        # From then on, a call without a reply is a lost one.
        self.has_answered = False

    def send(self, function: Callable[..., Any], arguments: dict[str, Any], repeatable: bool) -> Any:
        module = function.__module__.partition(".module_utils.")[2]
        try:
            outcome = self._run({"module": module, "function": function.__name__, "arguments": arguments}, repeatable)
        except AnsibleConnectionFailure as error:
            if not self.has_answered:
                raise
            raise ReplyLostError(f"the connection to the host was lost ({str(error).strip()[:200]})") from None
        parts = outcome["stdout"].split(_agent.MARK)
        if len(parts) < 4:
            cause = last_words(outcome["stdout"], outcome["stderr"]) or f"status {outcome['rc']}"
            if self.has_answered or len(parts) > 1:
                raise ReplyLostError(f"the call on the host ended without a reply ({cause})")
            raise RemedyError(
                f"The collection's code did not run on this host ({cause}). It needs Python 3.9 or newer: if the "
                "host's default is older, install a newer one and set ansible_python_interpreter to it."
            )
        self.has_answered = True
        reply = json.loads(parts[2])
        if "error" in reply:
            raise decode_error(reply["error"])
        return reply["value"]

    def _run(self, request: dict[str, Any], repeatable: bool) -> dict[str, Any]:
        action, shell, environment = self._action, self._connection._shell, dict[str, Any]()
        action._compute_environment_string(environment)
        private = {name: str(value) for name, value in environment.items() if _PRIVATE_VARIABLE.fullmatch(name)}
        prefix = shell.env_prefix(**{name: value for name, value in environment.items() if name not in private})
        command = f"{prefix} {self._python} -c {shlex.quote(_START)} remedy.etcd:{request['function']}".strip()

        def program(folder: str | None) -> bytes:
            call = base64.b64encode(json.dumps({**request, "environment": private, "folder": folder}).encode())
            return _program() + f"CALL = {call!r}\nserve(SOURCES, CALL)\n".encode()

        def execute(command: str, stdin: bytes | None = None) -> dict[str, Any]:
            # SSH must not send a call again by itself.
            once = with_option(self._connection, "reconnection_retries", lambda given: given if repeatable else 0)
            with once, unlogged(self._connection):
                return dict(action._low_level_execute_command(command, in_data=stdin))

        if self._pipes:
            with without_terminal(self._connection):
                outcome = execute(command, program(None))
            if _agent.MARK in outcome["stdout"] or self._connection.transport != "ssh":
                return outcome
            # Nothing began, as where sudo wants a terminal.
            self._pipes = False
        folder = shell.tmpdir or action._make_tmp_path()
        path = shell.join_path(folder, _agent.FILE_NAME)
        Transfer(self._connection).send(io.BytesIO(program(folder)), path)
        if action._is_become_unprivileged():
            action._fixup_perms2([folder, path], action._get_remote_user())
        return execute(f"{command} {shlex.quote(path)}")

    @functools.cached_property
    def _pipes(self) -> bool:
        """As the user has set pipelining. Where they have not, wherever it is known to work."""
        connection, become = self._connection, self._connection.become
        if connection.transport == "local":
            # A file would be one on the controller. Only a password prompt needs the standard input.
            turns_on = not (become and self._action.get_become_option("become_pass"))
        else:
            turns_on = connection.transport == "ssh" and (not become or become.name == "sudo")
            turns_on = turns_on and not self._has_user_chosen()
        if turns_on:
            connection.set_option("pipelining", True)
        return bool(self._action._is_pipelining_enabled("new"))

    def _has_user_chosen(self) -> bool:
        # Not the task's variables, to which Ansible adds each option of the connection.
        action = self._action
        scopes = (
            action._task.get_vars(),
            action._task.get_play().get_vars(),
            action.task_vars["hostvars"].get(action.host, {}),
        )
        named = any(name in scope for scope in scopes for name in _PIPELINING)
        plugin = {"plugin_type": "connection", "plugin_name": self._connection._load_name}
        return bool(named or _config.get_config_value_and_origin("pipelining", **plugin)[1] != "default")

    @functools.cached_property
    def _python(self) -> str:
        """For a shell. Where the inventory names none, it searches as Ansible does, in the same command."""
        given = self._action._templar.template(_config.get_config_value("INTERPRETER_PYTHON", variables=self._vars))
        if given and not given.startswith("auto"):
            return shlex.join(given.split() if given.startswith("/usr/bin/env ") else [given])
        names = _config.get_config_value("INTERPRETER_PYTHON_FALLBACK", variables=self._vars)
        return '"$({} || echo python3)"'.format(" || ".join(f"command -v {shlex.quote(name)}" for name in names))
