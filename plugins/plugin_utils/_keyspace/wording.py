"""A keyspace in words."""

from __future__ import annotations

from ...module_utils._keyspace.census import GroupUsage, Keyspace, Usage
from ...module_utils._quantities import format_size
from .._base.tables import counted


def total_bytes(usage: Usage) -> int:
    return usage["live_bytes"] + usage["history_bytes"]


def what_fills(keyspace: Keyspace) -> str:
    """One sentence about the largest group."""
    if not keyspace["groups"]:
        return "The database holds no keys."
    group = keyspace["groups"][0]
    size = total_bytes(group)
    share = f"{size / total_bytes(keyspace):.0%} of the data"
    mostly = ", mostly old revisions" if group["history_bytes"] > group["live_bytes"] else ""
    writer = f", written by {group['writers'][0]}" if group["writers"] else ""
    return f"{_subject(group)} take {format_size(size)} ({share}{mostly}){writer}."


def breakdown(keyspace: Keyspace) -> str:
    live, history = format_size(keyspace["live_bytes"]), format_size(keyspace["history_bytes"])
    rest = format_size(keyspace["db_size"] - total_bytes(keyspace))
    return (
        f"Of {format_size(keyspace['db_size'])}, {live} is live ({counted(keyspace['keys'], 'key')}), {history} is"
        f" history, and {rest} is unused or overhead."
    )


def _subject(group: GroupUsage) -> str:
    if not group["command"]:
        return f"Keys under {group['resource']}"
    return f"{group['resource']} in {group['namespace']}" if group["namespace"] else group["resource"]
