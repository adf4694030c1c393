"""What the keyspace role prints."""

from __future__ import annotations

from typing import cast

from ...module_utils._keyspace.census import Keyspace, KeyUsage, Writers
from ...module_utils._quantities import format_size
from .._base.tables import table
from .._model.outcome import DONE, ClusterRun, Outcome, Variables
from .wording import breakdown, what_fills


def sources(variables: Variables) -> list[str | None]:
    """None stands for the running cluster."""
    return list(variables["paths"] or [""]) if "paths" in variables else [None]


def outcome(run: ClusterRun) -> Outcome:
    results = run.of_coordinator(DONE).get("each", [])
    read = {
        path: cast(Keyspace, one) for path, one in zip(sources(run.variables), results, strict=False) if "groups" in one
    }
    failure = run.of_coordinator(DONE).get("msg", "")
    pages = [f"Report: {path}" for one in results for path in one.get("report", [])[:1]]
    if len(results) == len(read) == 1:
        (keyspace,) = read.values()
        commands = [group["command"] for group in keyspace["groups"][:1] if group["command"]]
        steps = [f"List them.\n{command}" for command in commands]
        done = [f"Read: {one['snapshot']}" for one in results if "snapshot" in one] + pages
        return Outcome(what_fills(keyspace), _tables(keyspace, run.variables["top"]), done, steps)
    lines = [
        line
        for path, keyspace in read.items()
        for line in ["", f"{path}: {what_fills(keyspace)}", *_tables(keyspace, run.variables["top"])]
    ]
    return Outcome(f"Read {len(read)} of {len(results)} files." if read else "", lines, pages, failure=failure)


def _tables(keyspace: Keyspace, top: int) -> list[str]:
    groups = [
        [
            group["resource"],
            group["namespace"],
            group["keys"],
            format_size(group["live_bytes"]),
            format_size(group["history_bytes"]),
            _writers(group),
        ]
        for group in keyspace["groups"][:top]
    ]
    sections = [
        table(["RESOURCE", "NAMESPACE", "KEYS", "LIVE", "HISTORY", "WRITERS"], groups),
        _keys_table("LARGEST", keyspace["largest"]),
        _keys_table("BUSIEST", keyspace["busiest"]),
    ]
    return [breakdown(keyspace), *(line for section in sections if len(section) > 1 for line in ["", *section])]


def _keys_table(title: str, keys: list[KeyUsage]) -> list[str]:
    rows = [
        [
            key["key"],
            format_size(key["live_bytes"]) if key["live_bytes"] else "deleted",
            key["revisions"],
            _writers(key),
        ]
        for key in keys
    ]
    return table([title, "SIZE", "REVISIONS", "WRITERS"], rows)


def _writers(entry: Writers) -> str | None:
    return ", ".join(entry["writers"][:2]) or ("unknown (encrypted)" if entry["encrypted"] else None)
