"""Which stored copies may go. Pure. Backups and snapshots share it."""

from __future__ import annotations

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
    can_stand_for: Callable[[Copy, Copy], bool],
    uncounted: Sequence[Copy] = (),
) -> Pruning:
    """A copy goes only if one that stays holds all its writes, and `can_stand_for` it, as by being undamaged.

    The `uncounted` take none of the places that `keep` gives.
    """
    if not keep:
        return Pruning([], [])
    # A date in the future is wrong, and must not keep a place for ever.
    by_date = sorted(older, key=lambda copy: copy.written_at if copy.written_at <= now else 0, reverse=True)
    staying, pruning = [newest, *by_date[: keep - 1]], Pruning([], [])
    for copy in sorted([*by_date[keep - 1 :], *uncounted], key=lambda copy: copy.revision, reverse=True):
        if any((copy.keys == 0 or holds(kept, copy)) and can_stand_for(kept, copy) for kept in staying):
            pruning.removed.append(copy)
        else:
            staying.append(copy)
            pruning.spared.append(copy)
    return pruning
