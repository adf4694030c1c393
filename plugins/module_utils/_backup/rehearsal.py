"""Restore a snapshot into a scratch etcd, and read back what it then serves."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from typing import Any

from .._etcd.client import key_hash
from .._recovery import scratch
from .._recovery.tools import member_tools
from .._wire import repeatable

# A background job's standard input is /dev/null. The second try is for a scratch etcd that was still dying.
_WATCHER = 'exec 3<&0; (read -r _ <&3; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }) &'


@repeatable
def etcd_version(programs: dict[str, Any]) -> str:
    """The version that a rehearsal would run. `programs` holds the arguments of `member_tools`."""
    with member_tools(**programs) as tools:
        return tools.version


@repeatable
def rehearse(programs: dict[str, Any], snapshot: str, revision: int, timeout: float) -> dict[str, int]:
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(_gone_with_this_process(os.path.dirname(snapshot)))
        tools = stack.enter_context(member_tools(**programs))
        client = stack.enter_context(scratch.rehearsal(tools, snapshot, folder, timeout))
        return key_hash(client, revision, timeout)


@contextlib.contextmanager
def _gone_with_this_process(parent: str) -> Iterator[str]:
    """A folder that is removed even after SIGKILL, by a detached shell that waits for our end of a pipe to close."""
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        watch = ["/bin/sh", "-c", _WATCHER, folder]
        reader, writer = os.pipe()
        try:
            quiet = subprocess.DEVNULL
            subprocess.run(watch, stdin=reader, stdout=quiet, stderr=quiet, start_new_session=True, check=True)
            yield folder
        finally:
            os.close(reader)
            os.close(writer)
