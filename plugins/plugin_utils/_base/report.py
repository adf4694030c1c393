"""What a task tells its user: progress as it goes, and a result that stays true if it fails half-way."""

from __future__ import annotations

import difflib
import re
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...module_utils._quantities import format_size

_REMINDER_INTERVAL, _COUNT_INTERVAL = 10.0, 3.0


class Report:
    def __init__(self, show: Callable[[str], None], check_mode: bool = False) -> None:
        self.progress = show
        self.check_mode = check_mode
        self.changed = False
        self.result: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.diff: dict[str, Any] | list[dict[str, Any]] | None = None
        self._last_wait = ("", 0.0)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            # A warning about a step is of most use before it, and Ansible shows warnings only at the task's end.
            if not self.check_mode:
                self.progress(f"warning: {message}")

    def warn_at_end(self, message: str) -> None:
        """For what is not about the next step."""
        if message not in self.warnings:
            self.warnings.append(message)

    def add_changed_lines(self, name: str, old: str, new: str) -> None:
        """Add to the diff only the lines that differ: the rest of the text can hold secrets."""
        before, after = old.splitlines(), new.splitlines()
        changes = [one for one in difflib.SequenceMatcher(None, before, after).get_opcodes() if one[0] != "equal"]
        diff = {
            "before_header": name,
            "after_header": name,
            "before": "".join(f"{line}\n" for change in changes for line in before[change[1] : change[2]]),
            "after": "".join(f"{line}\n" for change in changes for line in after[change[3] : change[4]]),
        }
        earlier = [self.diff] if isinstance(self.diff, dict) else self.diff
        self.diff = [*earlier, diff] if earlier else diff

    def counted(self, doing: str, pieces: Iterable[bytes], size: int) -> Iterator[bytes]:
        """Passes them on, and says now and then how many bytes have gone by."""
        self.progress(doing)
        done, said_at = 0, time.monotonic()
        for piece in pieces:
            yield piece
            done += len(piece)
            if time.monotonic() - said_at >= _COUNT_INTERVAL:
                said_at = time.monotonic()
                self.progress(f"{format_size(done)} of {format_size(size)}")

    def waiting(self, reason: str) -> None:
        """Say why we wait: when the reason changes, and now and then."""
        gist, now = re.sub(r"\d+ (entries|s)\b", "", reason), time.monotonic()
        if gist != self._last_wait[0] or now - self._last_wait[1] >= _REMINDER_INTERVAL:
            self._last_wait = (gist, now)
            self.progress(f"waiting: {reason}")
