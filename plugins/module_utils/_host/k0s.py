"""Find the etcd of k0s, also while it is stopped."""

from __future__ import annotations

import contextlib
import os
import socket
from typing import Any

from .._errors import RemedyError
from .processes import Process, find_processes, read_unit, unit_names

_DEFAULT_HOME = "/var/lib/k0s"


def k0s_folder(servers: list[Process]) -> dict[str, Any] | None:
    """`servers` are the host's etcd processes. A controller with kine or an external etcd has no such folder."""
    children = [one for one in servers if one.environment().get("_K0S_MANAGED")]
    homes = [os.path.dirname(one.flag("data-dir") or "") for one in children]
    launches = [one.argv for one in find_processes("k0s") if one.is_trusted() and "controller" in one.argv]
    enabled = bool(launches)
    for name in unit_names("k0scontroller.service"):
        with contextlib.suppress(RemedyError):
            unit = read_unit(name)
            launches.append(unit.argv)
            enabled |= unit.enabled
    homes += [Process(0, argv).flag("data-dir") or _DEFAULT_HOME for argv in launches]
    for home in map(os.path.normpath, filter(None, homes or [_DEFAULT_HOME])):
        if os.path.isdir(f"{home}/etcd"):
            return {"home": home, "hostname": socket.gethostname(), "enabled": enabled}
    return None
