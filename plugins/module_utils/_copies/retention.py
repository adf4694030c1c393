"""Which stored copies may go. Pure. Backups and snapshots share it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .copy import Copy
from .relations import holds


class Pruning(NamedTuple):
    removed: list[Copy]
    # Beyond `keep`, but nothing that stays is shown to have their writes.
    spared: list[Copy]


def prune(
    newest: Copy,
    older: Sequence[Copy],
    keep: int | None,
    now: float,
    is_intact: Callable[[str], bool],
    is_as_good: Callable[[Copy, Copy], bool] = lambda _staying, _going: True,
    uncounted: Sequence[Copy] = (),
) -> Pruning:
    """A copy goes only if one that stays is shown to have all its writes.

    Unless it is damaged itself, that one must also be intact and as good. The caller has checked the `newest`.
    The `uncounted` take none of the places that `keep` gives.
    """
    intact = functools.cache(lambda path: path == newest.path or is_intact(path))

    def stands_for(kept: Copy, going: Copy) -> bool:
        has_its_writes = going.keys == 0 or holds(kept, going)
        return has_its_writes and ((is_as_good(kept, going) and intact(kept.path)) or not intact(going.path))

    if not keep:
        return Pruning([], [])
    # A date in the future is wrong, and must not keep a place for ever.
    by_date = sorted(older, key=lambda copy: copy.written_at if copy.written_at <= now else 0, reverse=True)
    staying, pruning = [newest, *by_date[: keep - 1]], Pruning([], [])
    for copy in sorted([*by_date[keep - 1 :], *uncounted], key=lambda copy: copy.revision, reverse=True):
        if any(stands_for(kept, copy) for kept in staying):
            pruning.removed.append(copy)
        else:
            staying.append(copy)
            pruning.spared.append(copy)
    return pruning
