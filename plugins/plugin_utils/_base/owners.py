"""Which run has left something on a host, and whether that run has ended."""

from __future__ import annotations

import contextlib
import hashlib
import os
import socket
from pathlib import Path

# Nothing on a host shows whether another controller is still at work.
_IDLE_LIMIT = 3600


def of_process(pid: int) -> str:
    return f"{_machine()}.{_boot()}.{pid}"


def is_abandoned(owner: str, idle: float) -> bool:
    machine, boot, pid = [*owner.split("."), "", ""][:3]
    if machine != _machine() or not pid.isdecimal():
        return idle > _IDLE_LIMIT
    # A day is for a process id that was given out again.
    return boot != _boot() or has_ended(int(pid)) or idle > 24 * _IDLE_LIMIT


def _machine() -> str:
    table = ""
    with contextlib.suppress(OSError):
        table = os.readlink("/proc/self/ns/pid")
    return _digest(f"{socket.gethostname()} {_text('/etc/machine-id')} {table}")


def _boot() -> str:
    return _digest(_text("/proc/sys/kernel/random/boot_id"))


def has_ended(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    except (OSError, OverflowError):
        return False
    return "State:\tZ" in _text(f"/proc/{pid}/status")


def _text(path: str) -> str:
    with contextlib.suppress(OSError):
        return Path(path).read_text(errors="replace")
    return ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
