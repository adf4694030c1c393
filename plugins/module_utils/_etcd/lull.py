"""The moment for a leadership transfer. Raft drops every write that reaches the leader while one is under way."""

from __future__ import annotations

import contextlib
import time

from .._errors import RemedyError
from .client import Client

_QUIET = 0.01
_POLL = 0.002
# A cluster with no write for this long has no rhythm to fit in with.
_IDLE = 0.3
_TIMEOUT = 3.0


def await_lull(leader: Client, successor: Client) -> None:
    """Return just after a burst of writes, once the successor has applied them, or give up on that.

    Clients write in bursts and at intervals, so the next write is then furthest away.
    """
    with contextlib.suppress(RemedyError):
        deadline = time.monotonic() + _TIMEOUT
        committed, since, needed = _committed(leader), time.monotonic(), _IDLE
        while time.monotonic() < deadline:
            time.sleep(_POLL)
            applied = int(successor.status().get("raftAppliedIndex", 0))
            if (index := _committed(leader)) != committed:
                committed, since, needed = index, time.monotonic(), _QUIET
            elif applied >= committed and time.monotonic() - since >= needed:
                return


def _committed(leader: Client) -> int:
    return int(leader.status().get("raftIndex", 0))
