"""A task's peak memory."""

import sys
import tempfile

from tests.lab.ansible import Ansible

# Writes down the kernel's high-water mark for the largest process that the command started, directly or not.
MEASURED = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[2:])
open(sys.argv[1], "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024))
sys.exit(code)
"""


def measured(ansible, work):
    """What `work` returns, and the megabytes of the largest process that it had this `ansible` start."""
    with tempfile.NamedTemporaryFile("r") as peak:
        ansible.prefix = [*ansible.prefix, sys.executable, "-c", MEASURED, peak.name]
        return work(ansible), int(peak.read()) / 1e6


def measured_task(module, args=None, path=()):
    result, megabytes = measured(Ansible(path=path), lambda ansible: ansible.task(module, args))
    assert not result.failed, result.output
    return result, megabytes
