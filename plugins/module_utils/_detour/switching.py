"""Close the apiserver's connections so that it dials again, and loses no write on the way.

A write fails if it is cut off, or begins in the moment before the apiserver notices the close. Reads and watches are
retried. TLS hides the requests, but their size and their rhythm show.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from . import sockets
from .sockets import Socket

# Returns once the member that serves these connections has applied all the writes that it had received.
Barrier = Callable[[], None]

# HTTP/2's pings and window updates, under TLS, are no larger than this. A write is over twice as large.
_CONTROL_FRAMES = 56
# Each close costs a handshake and the restart of a watch. All at once, those hold up the apiserver for seconds.
_PACE = 0.025
# Thousands of connections go faster, so that a switch takes about this long.
_SWEEP = 20.0
_FASTEST_PACE = 0.01
# Watched together. Over a longer time, each would send a keep-alive and so seem busy.
_GROUP = 200
# So many can each be given the time that a busy one takes.
_FEW = 16
_POLL = 0.002
# A connection that is silent for this long is idle.
_WATCH = 0.4
# For a pause on one busy connection, and on all of them together.
_TIMEOUT = 5.0
_TIMEOUT_IN_ALL = 60.0


def seconds_to_switch(connections: int) -> float:
    """A generous bound on moving so many, one way."""
    return _TIMEOUT_IN_ALL + 2 * connections * _pace(connections)


def close_between_requests(connections: list[Socket], barrier: Barrier) -> int:
    """Returns how many were never idle, and so were closed with a request that may have been in flight."""
    pace, busy = _pace(len(connections)), connections
    while busy:
        groups = [busy[start : start + _GROUP] for start in range(0, len(busy), _GROUP)]
        before, busy = len(busy), [one for group in groups for one in _close_idle(group, barrier, pace)]
        if len(busy) <= _FEW or len(busy) > 0.9 * before:
            break
    deadline, cut_short = time.monotonic() + _TIMEOUT_IN_ALL, 0
    for connection in busy:
        if time.monotonic() < deadline:
            cut_short += not _close_busy(connection, barrier)
        else:
            sockets.close(connection)
            time.sleep(pace)
            cut_short += 1
    return cut_short


def _pace(connections: int) -> float:
    return max(_FASTEST_PACE, min(_PACE, _SWEEP / max(connections, 1)))


def _close_idle(connections: list[Socket], barrier: Barrier, pace: float) -> list[Socket]:
    """Returns the others."""
    watched = [one for one in map(sockets.look_again, connections) if one]
    time.sleep(_WATCH)
    barrier()
    busy = []
    for before in watched:
        now = sockets.look_again(before)
        if now and now.sent_bytes == before.sent_bytes and not now.unread_bytes:
            sockets.close(now)
            time.sleep(pace)
        elif now:
            busy.append(now)
    return busy


def _close_busy(connection: Socket, barrier: Barrier) -> bool:
    """Early in a pause, the next request of a client that writes at intervals is furthest away."""
    began, longest_pause = time.monotonic(), 0.0
    # The first pause is seen only in part.
    before = _await_request(connection)
    while before and time.monotonic() < began + _TIMEOUT:
        waiting_since = time.monotonic()
        before = _await_request(before)
        asked = time.monotonic()
        longest_pause = max(longest_pause, asked - waiting_since)
        barrier()
        time.sleep(_POLL)
        now = sockets.look_again(connection)
        if not before or not now:
            return True
        is_early = time.monotonic() - asked < longest_pause / 2
        # A slow disk makes every barrier late, and any pause is better than none.
        is_overdue = time.monotonic() > began + _TIMEOUT / 2
        if (is_early or is_overdue) and not _has_asked(before, now) and not now.unread_bytes:
            sockets.close(now)
            time.sleep(_PACE)
            return True
        before = now
    if before:
        sockets.close(connection)
    return not before


def _await_request(connection: Socket) -> Socket | None:
    """The connection just after its next request, or once it has proved idle. None if it has closed."""
    deadline = time.monotonic() + _WATCH
    before = sockets.look_again(connection)
    while before and time.monotonic() < deadline:
        time.sleep(_POLL)
        now = sockets.look_again(connection)
        if not now or _has_asked(before, now):
            return now
        before = now
    return before


def _has_asked(before: Socket, now: Socket) -> bool:
    return now.sent_bytes - before.sent_bytes > _CONTROL_FRAMES * (now.sent_segments - before.sent_segments)
