"""What the controller asks of a host about the copies that it has."""

from __future__ import annotations

import os
import socket
import time
from typing import Any

from .._errors import RemedyError
from .._jobs import journal
from .._recovery.examine import awaits_data, copies_at, require_mounted
from .._recovery.site import DONE, Site
from .._wire import repeatable
from .reading import read_data_dir, read_set_aside

Json = dict[str, Any]


@repeatable
def read_holding(member: Json, with_log: bool, every_row: bool) -> Json:
    """`member` holds the fields of HostMember. A log takes long to read, and a member that serves says where it is."""
    data_dir = member["data_dir"]
    if not os.access(data_dir, os.R_OK | os.X_OK) and (os.path.lexists(data_dir) or os.geteuid()):
        raise RemedyError(f"{data_dir} cannot be read. Use become.")
    fence: Json = {}
    restore: Json = {}
    if os.geteuid() == 0 and member["runs_under"] in ("systemd", "kubelet") and member["unit"]:
        site = Site({"member": member})
        if with_log:
            require_mounted(site)
        copy, set_aside = copies_at(site, with_log, every_row)
        fence, restore = site.place.fence.read() or {}, site.restore
    else:
        copy = read_data_dir(data_dir, with_log, every_row)
        set_aside = read_set_aside(data_dir, with_log=with_log, every_row=every_row)
    if copy and copy.in_flux and with_log:
        raise RemedyError(copy.problem)
    if not copy and journal.path_for(data_dir) in journal.unfinished():
        raise RemedyError("An unfinished job may have moved its data. The next playbook that makes changes settles it.")
    is_unfinished = restore and restore["step"] != DONE and copy and copy.cluster_id == restore["cluster_id"]
    return {
        "hostname": socket.gethostname(),
        "copy": copy and copy.as_json(),
        "idle_for": time.time() - copy.written_at if copy else 0,
        "set_aside": [one.as_json() for one in set_aside if not one.given_up],
        "fenced_by": "restore" if "restore" in fence else "another playbook" if fence else "",
        "awaits_data": awaits_data(fence),
        "restore_identity": fence.get("identity") or "",
        "fence_peers": fence.get("peers", []),
        "unfinished_restore": restore["origin"] if is_unfinished else fence.get("origin", ""),
    }
