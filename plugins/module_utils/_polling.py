"""Try again until a deadline, on a host."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator


def attempts(timeout: float, interval: float) -> Iterator[None]:
    """Yield at once, and then after each pause, until an attempt has ended past the deadline."""
    deadline = time.monotonic() + timeout
    yield
    while time.monotonic() <= deadline:
        time.sleep(interval)
        yield


def comes_true(condition: Callable[[], object], timeout: float, interval: float = 0.05) -> bool:
    return any(condition() for _attempt in attempts(timeout, interval))
