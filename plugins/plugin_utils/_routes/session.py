"""One command on the host that serves all of a task's calls, over its standard input and output."""

from __future__ import annotations

import contextlib
import os
import select
import subprocess
import tempfile
import time
from collections.abc import Sequence
from typing import IO, NamedTuple, cast

from ...module_utils._agent import END, READY


class Output(NamedTuple):
    # None while the command goes on.
    status: int | None
    stdout: str
    stderr: str


class Session:
    def __init__(self, command: Sequence[str | bytes], folder: str) -> None:
        # Not a pipe: a shared SSH connection that this command opens would hold it for as long as it lasts.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self._errors, cwd=folder)
        self._input, self._output = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def becomes_ready(self, timeout: float) -> bool:
        """Nothing is sent before that, or a prompt for a password would read it."""
        deadline, said = time.monotonic() + timeout, b""
        while READY.encode() not in said:
            is_readable = select.select([self._output], [], [], max(0, deadline - time.monotonic()))[0]
            if not (more := is_readable and os.read(self._output.fileno(), 4096)):
                return False
            said += more
        return True

    def exchange(self, request: bytes) -> Output:
        start, lines = os.fstat(self._errors.fileno()).st_size, []
        with contextlib.suppress(BrokenPipeError):
            self._input.write(request)
            self._input.flush()
        for line in self._output:
            lines.append(line)
            if line.endswith(f"{END}\n".encode()):
                return Output(None, b"".join(lines).decode(errors="replace"), self._errors_from(start))
        return Output(self._process.wait(), b"".join(lines).decode(errors="replace"), self._errors_from(start))

    def close(self) -> Output:
        """The host's side ends when its input does."""
        with contextlib.suppress(BrokenPipeError):
            self._input.close()
        try:
            self._process.wait(1)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(PermissionError):
                self._process.terminate()
        with contextlib.closing(self._errors), contextlib.closing(self._output):
            return Output(self._process.returncode, "", self._errors_from(0))

    def _errors_from(self, offset: int) -> str:
        return os.pread(self._errors.fileno(), 2**20, offset).decode(errors="replace")
