"""Which run has left something on a host, and whether that run has ended."""

from __future__ import annotations

import contextlib
import hashlib
import os
import socket
from pathlib import Path

# Nothing on a host shows whether another controller is still at work.
_IDLE_LIMIT = 3600
_BOOT_ID = "/proc/sys/kernel/random/boot_id"


def of_process(pid: int) -> str:
    return f"{_machine()}.{_boot()}.{pid}"


def is_abandoned(owner: str, idle: float) -> bool:
    machine, boot, pid = [*owner.split("."), "", ""][:3]
    if machine != _machine() or not pid.isdecimal():
        return idle > _IDLE_LIMIT
    # A day is for a process id that was given out again.
    return boot != _boot() or has_ended(int(pid)) or idle > 24 * _IDLE_LIMIT


def process_table() -> str | None:
    """Names this boot's process table. Only within the same one does a process id mean anything."""
    boot, namespace = _text(_BOOT_ID).strip(), _pid_namespace()
    return f"{boot}/{namespace}" if boot and namespace else None


def _machine() -> str:
    return _digest(f"{socket.gethostname()} {_text('/etc/machine-id')} {_pid_namespace()}")


def _boot() -> str:
    return _digest(_text(_BOOT_ID))


def _pid_namespace() -> str:
    with contextlib.suppress(OSError):
        return os.readlink("/proc/self/ns/pid")
    return ""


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
