"""Processes on this host, read from /proc."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import time
from dataclasses import dataclass

from .._errors import RemedyError


@dataclass(frozen=True)
class Process:
    pid: int
    argv: list[str]

    def flag(self, name: str) -> str | None:
        value = None
        for word, following in zip(self.argv, [*self.argv[1:], ""]):
            key, equals, text = word.lstrip("-").partition("=")
            if word.startswith("-") and key == name:
                value = text if equals else following
        return value

    def environment(self) -> dict[str, str]:
        pairs = (entry.partition("=") for entry in read_text(f"/proc/{self.pid}/environ").split("\0"))
        return {name: value for name, equals, value in pairs if equals}

    def signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def wait_for_exit(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        # The first thread turns zombie while the others still hold the files, so count the threads too.
        while status := read_text(f"/proc/{self.pid}/status"):
            if "State:\tZ" in status and "Threads:\t1\n" in status:
                break
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True


def read_text(path: str, limit: int = 2**20) -> str:
    """Empty when the file is missing or unreadable, as files in /proc can be at any moment."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
            return file.read(limit)
    except OSError:
        return ""


def find_processes(program: str) -> list[Process]:
    """Processes of that name on the host's network. One in a pod's own network belongs to an application."""
    found = []
    for entry in os.listdir("/proc") if os.path.isdir("/proc") else []:
        argv = read_text(f"/proc/{entry}/cmdline").rstrip("\0").split("\0") if entry.isdigit() else [""]
        if os.path.basename(argv[0]) == program and shares_namespace(int(entry), "net"):
            found.append(Process(int(entry), argv))
    return found


def shares_namespace(pid: int, kind: str) -> bool:
    try:
        return os.readlink(f"/proc/{pid}/ns/{kind}") == os.readlink(f"/proc/self/ns/{kind}")
    except OSError:
        return False


@dataclass(frozen=True)
class Mount:
    device: str
    root: str
    point: str
    fstype: str
    source: str


def mounts(pid: int | str = "self") -> list[Mount]:
    """The mounts that a process sees, the latest last."""
    found = []
    for line in read_text(f"/proc/{pid}/mountinfo", limit=2**26).splitlines():
        fields = [re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field) for field in line.split(" ")]
        separator = fields.index("-", 6)
        found.append(Mount(fields[2], fields[3], fields[4], fields[separator + 1], fields[separator + 2]))
    return found


def run(*command: str, timeout: float = 300) -> str:
    """A program's output. A failure becomes an error that quotes it."""
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin:/usr/bin:/sbin:/bin"]).lstrip(os.pathsep)
    try:
        done = subprocess.run(
            command,
            env={"PATH": search, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
    except FileNotFoundError:
        raise RemedyError(f"{command[0]} is not installed on this host.") from None
    except PermissionError:
        raise RemedyError(f"{command[0]} may not be run. Check its mode, and its filesystem for noexec.") from None
    except subprocess.TimeoutExpired:
        raise RemedyError(f"`{' '.join(command)}` did not end within {timeout:g} s.") from None
    if done.returncode:
        raise RemedyError(f"`{' '.join(command)}` failed: {(done.stderr or done.stdout).strip()[-500:]}")
    return done.stdout


def unit_properties(unit: str, *names: str) -> dict[str, list[str]]:
    """Every value of each property: systemd repeats some."""
    properties: dict[str, list[str]] = {name: [] for name in names}
    for line in run("systemctl", "show", f"--property={','.join(names)}", "--", unit).splitlines():
        name, value = line.partition("=")[::2]
        properties.setdefault(name, []).append(value)
    return properties
