"""Ask a member's own program which flags it takes, and what its host has room for."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
from collections.abc import Mapping
from typing import TypedDict

from .._errors import RemedyError
from .._files import free_space
from .._wire import repeatable
from .processes import architecture_consent

_TIMEOUT = 30.0


class Vetting(TypedDict):
    unknown: list[str]
    # By flag, what etcd says is wrong with its value.
    invalid: dict[str, str]
    # The flags that `etcd --help` lists, which are not all that it takes.
    listed: list[str]
    free_space: int
    memory: int


@repeatable
def vet_settings(pid: int, data_dir: str, values: dict[str, str | None]) -> Vetting:
    """With --version, etcd parses its flags and exits before it opens any file or port."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    vetting = Vetting(unknown=[], invalid={}, listed=[], free_space=free_space(data_dir), memory=memory)
    for flag, value in values.items():
        status, output = run_program_of(pid, "--version", f"--{flag}={value or ''}", "--version")
        if "flag provided but not defined" in output:
            vetting["unknown"].append(flag)
        elif status and value is not None:
            vetting["invalid"][flag] = output.strip().partition("\n")[0]
    if vetting["unknown"]:
        vetting["listed"] = re.findall(r"(?m)^\s*--([a-z][\w-]+)", run_program_of(pid, "--help")[1])
    return vetting


def run_program_of(
    pid: int, *arguments: str, variables: Mapping[str, str] | None = None, config: str | None = None
) -> tuple[int, str]:
    """As the process's own user, who may have been able to replace the program. `config` is a config file's text."""
    is_root = os.geteuid() == 0
    with contextlib.ExitStack() as stack:
        try:
            owner = os.stat(f"/proc/{pid}")
            descriptors = [stack.enter_context(open(f"/proc/{pid}/exe", "rb")).fileno()]
        except (FileNotFoundError, ProcessLookupError):
            raise RemedyError(
                f"etcd (process {pid}) exited while its settings were being checked, so nothing was changed. It "
                "crashed, or a restore or another run stopped it. When the status playbook shows it up, run this again."
            ) from None
        except PermissionError:
            raise RemedyError(f"The program of etcd (process {pid}) may not be read. Use become.") from None
        if config is not None:
            descriptors.append(os.memfd_create("config"))
            stack.callback(os.close, descriptors[1])
            os.write(descriptors[1], config.encode())
            arguments += (f"--config-file=/proc/self/fd/{descriptors[1]}",)
        try:
            done = subprocess.run(
                # Under another name, or a survey of the host would take it for a member.
                ["remedy-flag-check", *arguments],
                executable=f"/proc/self/fd/{descriptors[0]}",
                pass_fds=descriptors,
                user=owner.st_uid if is_root else None,
                group=owner.st_gid if is_root else None,
                extra_groups=[] if is_root else None,
                env={**(variables or {}), **architecture_consent()},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=_TIMEOUT,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RemedyError(f"The program of etcd's process {pid} cannot be asked for its flags: {error}.") from None
    return done.returncode, done.stdout
