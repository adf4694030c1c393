"""The result of a defrag run, kept up to date so that it is true wherever the run stops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...module_utils._quantities import format_size
from .._base.report import Report
from .._model.cluster import Cluster, Member


class Ledger:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._worked: dict[str, dict[str, Any]] = {}
        self._others: dict[str, dict[str, Any]] = {}
        self._publish()

    @property
    def finished(self) -> list[str]:
        return list(self._worked)

    def skip_all(self, cluster: Cluster, reason: Callable[[Member], str]) -> None:
        """Every member stands as skipped until work on it is recorded."""
        self._others = {member.id: _entry(member, "skipped", reason(member)) for member in cluster.members}
        self._publish()

    def record(self, member: Member, action: str, reason: str, **figures: Any) -> None:
        self._worked[member.id] = _entry(member, action, reason) | figures
        self._publish()

    def _publish(self) -> None:
        others = [entry for member_id, entry in self._others.items() if member_id not in self._worked]
        done = [entry for entry in self._worked.values() if entry["action"] == "defragmented"]
        self._report.result.update(
            members=[*self._worked.values(), *others],
            reclaimed_bytes=sum(max(0, entry["size_before"] - entry["size_after"]) for entry in done),
        )
        if done:
            self._report.diff = {
                side: "".join(f"{entry['name']}: {format_size(entry[f'size_{side}'])}\n" for entry in done)
                for side in ("before", "after")
            }


def _entry(member: Member, action: str, reason: str) -> dict[str, Any]:
    size = member.db_size if member.reachable else None
    return {
        "id": member.id,
        "name": member.name,
        "action": action,
        "planned": False,
        "strategy": None,
        "reason": reason,
        "size_before": size,
        "size_after": size,
        "seconds": 0.0,
        "forecast_seconds": None,
        "forecast_basis": None,
    }
