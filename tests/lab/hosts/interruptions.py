"""Holds the collection's work on a host at a chosen step, so that a test can interrupt it just there."""

import contextlib

HOOK_PATH = "/etc/python3.11/sitecustomize.py"
HOLD, HELD, PASSED = "/run/lab-hold", "/run/lab-held", "/run/lab-passed"
# Every Python on the host loads this. A step begins when its journal or fence is renamed into place and synced.
HOOK = f"""
import json, os, pathlib, time

begun = []

def step_of(target):
    if target.match("*.held"):
        return "held"
    if target.match("journal-*.json"):
        return json.loads(target.read_text())["step"]
    if target.match("restore-*.json"):
        journal = json.loads(target.read_text())
        if attempt := journal["attempt"]:
            return "staged" if "cluster_id" in attempt else "extracted" if "extracted" in attempt else "begun"
        return journal["restore"].get("step")

def replace(source, target, replace=os.replace):
    replace(source, target)
    begun[:] = filter(None, [step_of(pathlib.Path(target))])

def fsync(descriptor, fsync=os.fsync):
    fsync(descriptor)
    hold, passed = pathlib.Path({HOLD!r}), pathlib.Path({PASSED!r})
    if begun and hold.exists():
        steps = [*passed.read_text().split(), begun.pop()]
        passed.write_text(" ".join(steps))
        if hold.read_text() in (steps[-1], str(len(steps))):
            pathlib.Path({HELD!r}).write_text(str(os.getpid()))
            while hold.exists():
                time.sleep(0.1)

os.replace, os.fsync = replace, fsync
"""

SHIMMED = ("cp", "mv", "rm", "sync")
# systemd looks in /usr/local/sbin first, and only our storage units set SIGNALS.
SHIM = f"""#!/bin/sh
if [ -n "$SIGNALS" ] && [ -e {HOLD} ]; then
    printf ' %s' "${{0##*/}}" >>{PASSED}
    if [ "$(wc -w <{PASSED})" = "$(cat {HOLD})" ]; then
        echo $$ >{HELD}
        while [ -e {HOLD} ]; do sleep 0.1; done
    fi
fi
exec "/usr/bin/${{0##*/}}" "$@"
"""


def job_held_at(host, step):
    """Yields a function that gives the job's process id once it is held. The job goes on when the block ends.

    `step` is a step's name, or a number that counts every write to a journal or a fence.
    """
    return _held(host, step, {HOOK_PATH: HOOK})


def unit_held_at(host, number):
    """The same for the script of the storage units, just before that many commands that write."""
    return _held(host, number, {f"/usr/local/sbin/{command}": SHIM for command in SHIMMED})


def steps_passed(host):
    """So far in this hold, with the step at which it stands."""
    return host.read(PASSED).split()


@contextlib.contextmanager
def _held(host, step, hooks):
    for path, text in {**hooks, PASSED: "", HOLD: str(step)}.items():
        host.write(path, text, mode=0o755)
    try:
        yield lambda: host.run(["cat", HELD], check=False).stdout
    finally:
        if host.is_on:
            host.run(["rm", "-f", *hooks, HOLD, HELD])
