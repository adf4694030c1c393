"""Calls over the task's connection, with its become and environment. Neither request nor reply is ever printed."""

from __future__ import annotations

import functools
import io
import json
import os
import re
import shlex
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ...module_utils import _agent
from ...module_utils._errors import RemedyError, ReplyLostError, decode_error
from .session import Output, Session
from .transfer import Transfer, is_ssh_by_key, ssh_command, unlogged, with_option, without_terminal

_display: Any = Display
_config: Any = vars(constants)["config"]
# Ansible puts a task's environment on a command line, which it prints and which other users can list.
_PRIVATE_VARIABLE = re.compile(r"ETCDCTL_\w+|(?i:\w+_proxy)")
_PIPELINING = ("ansible_pipelining", "ansible_ssh_pipelining")
_OF_SSH = ("debug", "Shared connection", "Connection to")
# The first entry of the path is the working directory, which a user without privileges may own.
_START = (
    f'import os, sys; del sys.path[0]; os.write(1, b"{_agent.READY}"); '
    'stream = open(sys.argv[2] if sys.argv[2:] else 0, "rb"); exec(stream.read(int(stream.readline()))); serve(stream)'
)
_SSH_FAILED = 255


@functools.cache
def program() -> bytes:
    root = Path(_agent.__file__).parent
    texts = {
        ".".join([_agent.PACKAGE, *path.relative_to(root).with_suffix("").parts]): path.read_text("utf-8")
        for path in root.rglob("*.py")
    }
    parts = texts[f"{_agent.PACKAGE}._agent"].encode(), zlib.compress(json.dumps(texts).encode(), 1)
    return b"".join(b"%d\n%b" % (len(part), part) for part in parts)


def environment_of(action: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    action._compute_environment_string(found)
    return found


def last_words(output: str, errors: str) -> str:
    """Why a call has no reply. Never a part of that, which can end in the middle of any file."""
    before = "".join(output.split(_agent.MARK)[:2]).replace(_agent.READY, "").replace(_agent.END, "")
    lines = f"{before}\n{errors}".splitlines()
    said = [line.strip() for line in lines if line.strip() and not line.startswith(_OF_SSH)]
    return said[-1][-300:] if said else ""


class Link:
    """A task's calls share one session. Where none can be had, each is a command that Ansible runs."""

    def __init__(self, action: Any, host_vars: Mapping[str, Any]) -> None:
        self._action, self._connection, self._vars = action, action._connection, host_vars
        self._session: Session | None = None
        # From then on, a call without a reply is a lost one.
        self.has_answered = False

    def send(self, function: Callable[..., Any], arguments: dict[str, Any], repeatable: bool) -> Any:
        module, name = function.__module__.partition(".module_utils.")[2], function.__name__
        private = {key: str(value) for key, value in self._environment.items() if _PRIVATE_VARIABLE.fullmatch(key)}
        request = json.dumps({"module": module, "function": name, "arguments": arguments, "environment": private})
        _display().vvv(f"CALL {arguments.get('operation', name)}", host=self._action.host)
        try:
            output = self._exchange(f"{request}\n".encode(), repeatable)
        except AnsibleConnectionFailure as error:
            if not self.has_answered:
                raise
            raise ReplyLostError(f"the connection to the host was lost ({str(error).strip()[:200]})") from None
        parts = output.stdout.split(_agent.MARK)
        if len(parts) < 4:
            cause = last_words(output.stdout, output.stderr) or "it was killed"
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

    def close(self) -> None:
        if self._session:
            self._session.close()
            self._session = None

    def _exchange(self, request: bytes, repeatable: bool) -> Output:
        if self._session and not self._session.has_ended:
            return self._unless_lost(self._session.exchange(request))
        self.close()
        if self._keeps_session:
            session = Session(self._session_command(), self._action.loader.get_basedir())
            if session.becomes_ready(self._action._play_context.timeout + 2):
                self._session = session
                return self._unless_lost(session.exchange(program() + request))
            ended = session.close()
            if self._connection.transport == "ssh" and not self._connection.get_option("reconnection_retries"):
                self._unless_lost(ended)
            # Ansible's own way tells what is wrong, or gets past it.
            self._keeps_session = False
        if self._pipes:
            with without_terminal(self._connection):
                output = self._execute(self._command, program() + request, repeatable)
            if _agent.READY in output.stdout or self._connection.transport != "ssh":
                return output
            # Nothing began, as where sudo wants a terminal.
            self._pipes = False
        action, shell = self._action, self._connection._shell
        folder = (shell.tmpdir or action._make_tmp_path()).rstrip("/")
        path = f"{folder}/{_agent.FILE_NAME}"
        Transfer(self._connection).send(io.BytesIO(program() + request), path)
        if action._is_become_unprivileged():
            action._fixup_perms2([folder, path], action._get_remote_user())
        return self._execute(f"{self._command} {shlex.quote(path)}", None, repeatable)

    def _unless_lost(self, output: Output) -> Output:
        if (
            output.status == _SSH_FAILED
            and self._connection.transport == "ssh"
            and output.stdout.count(_agent.MARK) < 3
        ):
            raise AnsibleConnectionFailure(f"Failed to connect to the host via ssh: {output.stderr.strip()}")
        return output

    def _execute(self, command: str, stdin: bytes | None, repeatable: bool) -> Output:
        # SSH must not send a call again by itself.
        once = with_option(self._connection, "reconnection_retries", lambda given: given if repeatable else 0)
        with once, unlogged(self._connection):
            ended = self._action._low_level_execute_command(command, in_data=stdin)
        return Output(ended["rc"], ended["stdout"], ended["stderr"])

    def _session_command(self) -> list[Any]:
        """As Ansible would run it."""
        action, connection, command = self._action, self._connection, self._command
        is_same_user = connection.become and action.get_become_option("become_user") == action._get_remote_user()
        if connection.become and (not is_same_user or _config.get_config_value("BECOME_ALLOW_SAME_USER")):
            command = connection.become.build_become_command(command, connection._shell)
        words = [action._play_context.executable, "-c", command]
        if connection.transport == "ssh":
            words = ssh_command(connection, words)
        _display().vvv(f"SESSION {shlex.join(map(os.fsdecode, words))}", host=action.host)
        return words

    @functools.cached_property
    def _environment(self) -> dict[str, Any]:
        """A bucket's keys stay on the controller."""
        return {name: value for name, value in environment_of(self._action).items() if not name.startswith("AWS_")}

    @property
    def _command(self) -> str:
        public = {name: value for name, value in self._environment.items() if not _PRIVATE_VARIABLE.fullmatch(name)}
        return f"{self._connection._shell.env_prefix(**public)} {self._python} -c {shlex.quote(_START)} remedy.etcd"

    @functools.cached_property
    def _keeps_session(self) -> bool:
        """Only Ansible answers a prompt for a password."""
        connection, become = self._connection, self._connection.become
        if become and (become.name != "sudo" or self._action.get_become_option("become_pass")):
            return False
        return (is_ssh_by_key(connection) or connection.transport == "local") and self._pipes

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
