"""Holds the collection's job on a host at a chosen step, so that a test can interrupt it just there."""

import contextlib

HOOK_PATH = "/etc/python3.11/sitecustomize.py"
HOLD, HELD = "/run/lab-hold", "/run/lab-held"
# Every Python on the host loads this. The job renames its journal into place as each step begins.
HOOK = f"""
import json, os, pathlib, time

def replace(source, target, replace=os.replace):
    replace(source, target)
    hold, target = pathlib.Path({HOLD!r}), pathlib.Path(target)
    if target.match("journal-*.json") and hold.exists() and json.loads(target.read_text())["step"] == hold.read_text():
        pathlib.Path({HELD!r}).write_text(str(os.getpid()))
        while hold.exists():
            time.sleep(0.1)

os.replace = replace
"""


@contextlib.contextmanager
def job_held_at(host, step):
    """Yields a function that gives the job's process id once it is held. The job goes on when the block ends."""
    host.write(HOOK_PATH, HOOK)
    host.write(HOLD, step)
    try:
        yield lambda: host.run(["cat", HELD], check=False).stdout
    finally:
        if host.is_on:
            host.run(["rm", "-f", HOOK_PATH, HOLD, HELD])
