"""A result of `member_info` as a verdict and a table, for every role that shows the members."""

from __future__ import annotations

from ...module_utils._quantities import format_size
from .._base.tables import listed, size_cell, table
from .._model.outcome import Result


def health_verdict(status: Result) -> str:
    if not status["has_quorum"]:
        return "NOT HEALTHY. Quorum is lost, so nothing can be written."
    if status.get("diverged"):
        return "NOT HEALTHY. Its members do not hold the same data."
    if (hidden := hidden_members(status)) and not status["problems"]:
        return f"HEALTH UNKNOWN. It has quorum, but {listed(hidden)} cannot be seen from here."
    if hidden:
        return f"NOT HEALTHY. It has quorum, and {listed(hidden)} cannot be seen from here."
    tolerance = status["fault_tolerance"]
    margin = f"It can lose {tolerance} more member{'s' * (tolerance > 1)}."
    health = "Healthy" if status["healthy"] else "NOT HEALTHY"
    if status["healthy"] and (down := learners_down(status)):
        health = f"A LEARNER IS DOWN: {listed(down)}. The voters are healthy"
    return f"{health}. {margin if tolerance else 'If one more member fails, it stops.'}"


def hidden_members(status: Result) -> list[str]:
    return [member["name"] for member in status["members"] if member.get("hidden")]


def learners_down(status: Result) -> list[str]:
    return [one["name"] or one["id"] for one in status["members"] if one["is_learner"] and _role(one) == "DOWN"]


def member_table(status: Result) -> list[str]:
    rows = [
        [
            member["name"] or member["id"],
            _role(member),
            member["version"],
            size_cell(member["db_size"]),
            None if member["unused_percent"] is None else f"{member['unused_percent']:.0f}%",
            _quota(member) if member["reachable"] else None,
            member["endpoint"],
        ]
        for member in status["members"]
    ]
    return [
        *table(["MEMBER", "ROLE", "VERSION", "SIZE", "UNUSED", "QUOTA USED", "ENDPOINT"], rows),
        *(f"Problem: {problem}." for problem in status["problems"]),
    ]


def _role(member: Result) -> str:
    if not member["reachable"]:
        return "not seen" if member.get("hidden") else "DOWN"
    return "leader" if member["is_leader"] else "learner" if member["is_learner"] else "follower"


def _quota(member: Result) -> str:
    assumed = " (assumed)" if member["quota_assumed"] else ""
    return f"{member['quota_percent']:.0f}% of {format_size(member['quota'])}{assumed}"
