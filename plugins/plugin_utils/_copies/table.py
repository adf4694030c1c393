"""Copies side by side, and the command that restores each."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from ...module_utils._copies.copy import BACKUP, Copy
from .._base.tables import table

SURVIVORS = "survivors"
# Clocks differ by that much without being wrong.
CLOCK_SLACK = 300


def side_by_side(copies: Sequence[Copy], note: Callable[[Copy], str] = lambda copy: copy.problem) -> list[str]:
    rows = [[copy.where, when(copy), revision_of(copy), copy.keys, members_of(copy), note(copy)] for copy in copies]
    return table(["WHERE", "LAST WRITTEN", "REVISION", "KEYS", "MEMBERS", "NOTE"], rows)


def described(copy: Copy) -> str:
    keys = "" if copy.keys is None else f", {copy.keys} key{'s' * (copy.keys != 1)}"
    return f"revision {revision_of(copy)}{keys}"


def when(copy: Copy) -> str | None:
    if not copy.written_at:
        return None
    date = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(copy.written_at))
    return f"{date} (in the future)" if copy.written_at > time.time() + CLOCK_SLACK else date


def revision_of(copy: Copy) -> str | None:
    return f"{copy.revision}{' and its log' if copy.pending else ''}" if copy.revision else None


def members_of(copy: Copy) -> str:
    return ",".join(sorted(member["name"] or member["id"] for member in copy.members))


def source_variables(copy: Copy) -> dict[str, object]:
    """The variables that name it to the restore playbook."""
    if copy.kind == BACKUP:
        return {"restore_from": copy.path}
    return {"restore_from": SURVIVORS, "restore_survivor": copy.where}
