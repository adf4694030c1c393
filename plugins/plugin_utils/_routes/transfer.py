"""Move a file between the controller and the task's host, as the login user and in constant memory."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Generator, Iterator
from typing import IO, Any, cast

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ...module_utils._quantities import MIB
from .._base.streams import pieces_of

# Ansible holds a command's output in memory, and copies all of it for each read from the pipe.
_MIB_RECEIVED, _MIB_SENT = 4, 16
_REPLIES_SHOWN_FROM = 3
_display: Any = Display
_settings: Any = constants


@contextlib.contextmanager
def unlogged(connection: Any) -> Iterator[None]:
    """Keep what the connection receives out of the output and the log file."""
    shown = max(_display().verbosity, getattr(_display(), "log_verbosity", 0)) >= _REPLIES_SHOWN_FROM
    context = connection._play_context
    before = context.no_log, _settings.DEFAULT_DEBUG
    # Only where it matters, since it also hides why a connection failed.
    context.no_log, _settings.DEFAULT_DEBUG = context.no_log or shown, False
    try:
        yield
    finally:
        context.no_log, _settings.DEFAULT_DEBUG = before


@contextlib.contextmanager
def with_option(connection: Any, name: str, change: Callable[[Any], Any]) -> Iterator[None]:
    """An option of SSH, changed for now."""
    if connection.transport != "ssh":
        yield
        return
    given = connection.get_option(name)
    connection.set_option(name, change(given))
    try:
        yield
    finally:
        connection.set_option(name, given)


def without_terminal(connection: Any) -> contextlib.AbstractContextManager[None]:
    """One that the user's SSH options force would alter the bytes, and echo them."""
    return with_option(connection, "ssh_extra_args", lambda given: f"{given or ''} -T")


def is_ssh_by_key(connection: Any) -> bool:
    """Only Ansible answers a prompt for a password."""
    return connection.transport == "ssh" and not (
        connection.get_option("password") or connection._play_context.password
    )


def ssh_command(connection: Any, words: list[str]) -> list[Any]:
    """As Ansible would run these words on the host."""
    connection.host = connection.get_option("host") or connection._play_context.remote_addr
    program = connection.get_option("ssh_executable")
    return list(connection._build_command(program, "ssh", "-T", connection.host, shlex.join(words)))


def path_to(file: IO[bytes]) -> str:
    """A path to an open file that has no name. Without /proc, it is good only in this process."""
    folder = f"/proc/{os.getpid()}/fd"
    return f"{folder if os.path.isdir(folder) else '/dev/fd'}/{file.fileno()}"


class Transfer:
    """Failures are Ansible's own errors."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def login_uid(self) -> int:
        words = self._run("id -u").split()
        if not words or not words[-1].isdigit():
            raise AnsibleError("the host did not tell the login user's id")
        return int(words[-1])

    def upload(self, local: str, remote: str) -> None:
        self._connection.put_file(local, remote)

    def send(self, source: IO[bytes], remote: str) -> None:
        """Like `upload`, for what must not be in a file here. Each piece may be sent twice."""
        if self._connection.transport == "local":
            with open(os.open(remote, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as target:
                shutil.copyfileobj(source, target, MIB)
        elif self._connection.has_pipelining:
            sent = 0
            while piece := source.read(_MIB_SENT * MIB):
                self._run(f"umask 077 && dd of={shlex.quote(remote)} bs={MIB} seek={sent}", piece)
                sent += _MIB_SENT
        else:
            with tempfile.TemporaryFile() as unnamed:
                shutil.copyfileobj(source, unnamed, MIB)
                unnamed.seek(0)
                self.upload(path_to(unnamed), remote)

    def pieces(self, remote: str) -> Iterator[bytes]:
        """The content of a file there, which is in no file with a name here."""
        if self._connection.transport == "local":
            with open(remote, "rb") as source:
                yield from pieces_of(source)
        elif self._connection.has_pipelining:
            received = (yield from self._streamed(remote)) if is_ssh_by_key(self._connection) else 0
            # Where the stream has broken off, Ansible's own way tells what is wrong, or gets past it.
            yield from self._one_by_one(remote, received)
        else:
            with tempfile.TemporaryFile() as unnamed:
                self._connection.fetch_file(remote, path_to(unnamed))
                unnamed.seek(0)
                yield from pieces_of(unnamed)

    def _streamed(self, remote: str) -> Generator[bytes, None, int]:
        """The file's whole MiB, by one command. Returns how many have come."""
        received, mark = 0, f"remedy-{os.urandom(8).hex()}"
        script = f"size=$(wc -c < {shlex.quote(remote)}) && echo {mark} $size && cat {shlex.quote(remote)}"
        command, nowhere = ssh_command(self._connection, ["/bin/sh", "-c", script]), subprocess.DEVNULL
        with subprocess.Popen(command, stdin=nowhere, stdout=subprocess.PIPE, stderr=nowhere, pipesize=MIB) as process:
            output = cast(IO[bytes], process.stdout)
            try:
                # A login script may print something before, and a logout script after.
                size = next((int(line.split()[-1]) for line in output if mark.encode() in line), 0)
                while received < size // MIB and len(piece := output.read(MIB)) == MIB:
                    yield piece
                    received += 1
            finally:
                process.kill()
        return received

    def _one_by_one(self, remote: str, received: int) -> Iterator[bytes]:
        mark = f"remedy-{os.urandom(8).hex()}"
        while True:
            read = f"dd if={shlex.quote(remote)} bs={MIB} skip={received} count={_MIB_RECEIVED}"
            parts = self._run(f"printf {mark} && {read} && printf {mark}").split(mark.encode())
            if len(parts) != 3:
                raise AnsibleConnectionFailure("a piece of the file was cut short")
            yield parts[1]
            if len(parts[1]) < _MIB_RECEIVED * MIB:
                return
            received += _MIB_RECEIVED

    def _run(self, command: str, stdin: bytes | None = None) -> bytes:
        # Not Ansible's wrapper, which makes text of the output.
        with unlogged(self._connection), without_terminal(self._connection):
            status, output, errors = self._connection.exec_command(
                f"/bin/sh -c {shlex.quote(command)}", in_data=stdin, sudoable=False
            )
        if status:
            reason = (errors.decode(errors="replace").strip().splitlines() or [f"status {status}"])[0]
            raise AnsibleError(reason[:300])
        return bytes(output)
