"""Recent logs and free disk space, for a diagnosis. The controller interprets them."""

from __future__ import annotations

import base64
import contextlib
import glob
import os
import re
import socket
import time
import zlib
from typing import Any

from .._errors import RemedyError
from .._wire import repeatable
from .processes import run

MAX_BYTES = 8 * 2**20
MAX_JOURNAL_LINES = 20000
POD_LOGS = "/var/log/pods"

_CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
# Enough for a panic's stack trace and the start before it.
_LAST_LINES = 2000
_MEMORY_KILL = re.compile(r"^.* Kill(?:ed)? process \d+.{0,20} \((?:etcd|k3s|k3s-server)\).*\n", re.MULTILINE)


@repeatable
def logs(members: list[dict[str, Any]], since: float) -> list[dict[str, Any]]:
    """`members` are discovery results. Beside a static pod, the control plane's logs are read too."""
    found, kills = [], _memory_kills(since)
    for member in members:
        name, content = _log(member, since)
        own = _entry(member["member"], name, content)
        found.append(own | {"running": bool(member["pid"]), "disk": _disk(member["data_dir"])})
        if kills:
            found.append(_entry(member["member"], "the kernel's log", kills) | {"is_own": False})
    if any(member["runs_under"] == "kubelet" for member in members):
        found += [
            _entry(f"{name} on {socket.gethostname()}", "the pod's log", content)
            for name in _CONTROL_PLANE
            if (content := _pod_log(name, since))
        ]
    return found


def _entry(owner: str, name: str, content: bytes) -> dict[str, Any]:
    return {
        "member": owner,
        "name": name,
        "content": base64.b64encode(zlib.compress(content[-MAX_BYTES:], 1)).decode(),
        "now": time.time(),
        "utc_offset": time.localtime().tm_gmtoff,
        "is_own": True,
        "running": True,
        "disk": None,
    }


def _log(member: dict[str, Any], since: float) -> tuple[str, bytes]:
    """A member that is down may have said why long ago, so its last words are read whatever their age."""
    running = bool(member["pid"])
    with contextlib.suppress(OSError, RemedyError):
        output = f"/proc/{member['pid']}/fd/2"
        if os.path.isfile(output):
            return os.readlink(output), _tail(output)
        if member["runs_under"] == "kubelet":
            return "the pod's log", _pod_log("etcd", since, always_the_last=not running)
        if member["unit"]:
            unit = f"--unit={member['unit']}"
            text = _journal(unit, f"--since=-{since:.0f}s", f"--lines={MAX_JOURNAL_LINES}")
            if not running and text.count("\n") < _LAST_LINES:
                text = _journal(unit, f"--lines={_LAST_LINES}")
            return f"the journal of {member['unit']}", text.encode()
    return "", b""


def _journal(*options: str) -> str:
    return run("journalctl", "--quiet", "--no-pager", "--all", "--output=short-iso-precise", *options, timeout=60)


def _memory_kills(since: float) -> bytes:
    with contextlib.suppress(RemedyError):
        text = _journal("_TRANSPORT=kernel", "--priority=err", f"--since=-{since:.0f}s", f"--lines={MAX_JOURNAL_LINES}")
        return "".join(_MEMORY_KILL.findall(text)).encode()
    return b""


def _pod_log(name: str, since: float, always_the_last: bool = False) -> bytes:
    """A static pod's container logs, the newest last. OpenShift calls its scheduler's pod openshift-kube-scheduler."""
    pods = (f"kube-system_{name}", f"openshift-{name}_{name}", f"openshift-{name}_openshift-{name}")
    with contextlib.suppress(OSError):
        paths = [path for pod in pods for path in glob.glob(f"{POD_LOGS}/{pod}-*/{name}/*.log")]
        paths.sort(key=os.path.getmtime)
        recent = [path for path in paths[-5:] if os.path.getmtime(path) > time.time() - since]
        return b"".join(map(_tail, recent or (paths[-1:] if always_the_last else [])))
    return b""


def _tail(path: str) -> bytes:
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - MAX_BYTES))
        return file.read(MAX_BYTES)


def _disk(path: str | None) -> dict[str, Any] | None:
    try:
        owner, space = os.stat(path or "").st_uid, os.statvfs(path or "")
    except OSError:
        return None
    # Only root may use the reserved blocks.
    blocks = space.f_bavail if owner else space.f_bfree
    return {
        "path": path,
        "free_bytes": blocks * space.f_frsize,
        "free_inodes": space.f_ffree if space.f_files else None,
    }
