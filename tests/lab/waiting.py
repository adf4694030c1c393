"""Waiting for a condition, so that tests hold on a loaded machine."""

import time


def wait_for(condition, what, timeout=120, ignore=(), interval=0.1):
    """Returns the condition's first true value. Exceptions of the types in `ignore` mean "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            last = condition()
            if last:
                return last
        except ignore as error:
            last = error
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}; last saw {last!r}")
        time.sleep(interval)
        interval = max(interval, min(interval * 1.2, 0.5))
