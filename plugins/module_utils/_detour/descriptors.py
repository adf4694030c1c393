"""How many connections this process can carry. Each takes two descriptors, and a login starts with 1,024."""

from __future__ import annotations

import contextlib
import resource

from .._errors import RemedyError

# The most that the kernel allows by default.
_WANTED = 2**20
# For health checks, netlink, and the arrivals that are not admitted yet.
_RESERVE = 320


def make_room(connections: int) -> int:
    """Raise the limit, and return the capacity. Half of that must hold the apiserver's `connections`."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for limit in (hard, max(hard, _WANTED)):
        # Not every root may raise the hard limit.
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    limit, needed = resource.getrlimit(resource.RLIMIT_NOFILE)[0], 4 * connections + _RESERVE
    if limit < needed:
        raise RemedyError(
            f"the apiserver's {connections} connections need {needed} open files, and root may have {limit} there "
            "(raise nofile in /etc/security/limits.conf)"
        )
    return (limit - _RESERVE) // 2
