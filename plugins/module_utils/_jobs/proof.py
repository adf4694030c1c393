"""Show that a restarted member works: it takes a write, stays the same process for a while, and takes another."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable

from .._errors import CorruptError, RemedyError, TransientError
from .._host.services import HostMember, Service
from .._polling import attempts

# Room for an election, which holds up writes and is not the member's fault.
_WRITE_TIMEOUT = 30.0
_INTERVAL = 0.5


def prove(member: HostMember, service: Service, pid: int, seconds: float, write: Callable[[], None]) -> None:
    began = time.monotonic()

    def require_same_process() -> None:
        # systemd and kubelet start a crashed member again, so one look at its health would miss the crash.
        if service.pid() != pid:
            raise RemedyError(
                f"{member.name} exited {time.monotonic() - began:.0f} s after it came back with the change. "
                f"Its log says why: {_log_command(member)}."
            )

    def require_write() -> None:
        for _attempt in attempts(_WRITE_TIMEOUT, _INTERVAL):
            try:
                # CORRUPT is about the data, so no undo would end it. The gate stops the run.
                with contextlib.suppress(CorruptError):
                    write()
                return
            except RemedyError as error:
                require_same_process()
                cause = str(error).rstrip(".")
                if not isinstance(error, TransientError):
                    break
        raise RemedyError(f"{member.name} takes no write with the change: {cause}.")

    require_write()
    while time.monotonic() - began < seconds:
        time.sleep(_INTERVAL)
        require_same_process()
    require_write()
    require_same_process()


def _log_command(member: HostMember) -> str:
    if member.is_static_pod:
        return "`crictl ps -a --name etcd`, then `crictl logs ID`"
    return f"`journalctl -u {member.unit}`"
