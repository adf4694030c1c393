"""How many copies to keep, and saying which ones went."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...module_utils._copies.copy import Copy
from ...module_utils._copies.retention import Pruning, prune
from ...module_utils._errors import RemedyError
from .._archive.lineage import Stored
from .._base.report import Report


@dataclass(frozen=True)
class Retention:
    max_age: float | None
    keep: int | None

    def __post_init__(self) -> None:
        if self.keep is not None and self.keep < 1:
            raise RemedyError(f"keep: {self.keep} would leave no snapshot. Give 1 or more.")


def choose_surplus(
    newest: Stored, older: Sequence[Stored], keep: int | None, now: float, intact: Callable[[str], bool]
) -> Pruning:
    """Pure. A backup gives way only to one that is as well vouched for."""
    good, lost = [one.copy for one in older if not one.lost], [one.copy for one in older if one.lost]
    by_path = {one.copy.path: one for one in (newest, *older)}

    def is_as_good(staying: Copy, going: Copy) -> bool:
        ours, theirs = by_path[staying.path], by_path[going.path]
        return (ours.confirmed or not theirs.confirmed) and (not ours.lost or bool(theirs.lost))

    if newest.lost:
        # Until the user accepts the loss, the good ones all stay.
        return prune(newest.copy, lost, keep, now, intact, is_as_good)
    return prune(newest.copy, good, keep, now, intact, is_as_good, uncounted=lost)


def announce_pruning(report: Report, removed: list[str], spared: list[str]) -> None:
    for path in removed:
        report.progress(f"{'would remove' if report.check_mode else 'removed'} {path}, which is beyond keep")
    if spared:
        report.warn_at_end(
            f"Kept beyond keep: {', '.join(spared)}. No newer good copy is shown to have all of that data, as after a "
            "rollback or a loss. Remove them yourself when you no longer need them."
        )
