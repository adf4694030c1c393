"""The keyspace as a report."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from ...module_utils._keyspace.census import Keyspace
from .._base import reports
from .wording import breakdown, total_bytes, what_fills

FORMAT, VERSION = "remedy.etcd/keyspace", 1


def write_report(result: Mapping[str, Any], paths: list[str], keep: int, top: int) -> list[str]:
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    report = {"format": FORMAT, "version": VERSION, "time": now, "member": None, "snapshot": None, **result}

    def page() -> str:
        keyspace = cast(Keyspace, report)
        return reports.render(
            Path(__file__).with_name("page.html.j2"),
            {},
            report=report,
            headline=what_fills(keyspace),
            breakdown=breakdown(keyspace),
            keyspace=bars(report)[:top],
        )

    return reports.write(report, page, paths, keep)


def bars(keyspace: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A bar a group, as shares of all the data."""
    whole = keyspace["live_bytes"] + keyspace["history_bytes"] or 1
    return [
        group | {"live": 100 * group["live_bytes"] / whole, "whole": 100 * total_bytes(group) / whole}
        for group in keyspace["groups"]
    ]
