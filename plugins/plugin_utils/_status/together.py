"""One status from the looks of several hosts, where each can reach only its own member. Pure."""

from __future__ import annotations

from collections.abc import Mapping

from .._model.outcome import Result


def seen_together(status: Result, looks: Mapping[str, Result]) -> Result:
    """`status` has the form of a result of member_info, and so has the result."""
    if not any(member.get("hidden") for member in status["members"]):
        return status
    views = [status, *(look for look in looks.values() if _ids(look) == _ids(status))]
    members = [_best_record(member, views, looks) for member in status["members"]]
    problems = [problem for view in views for problem in _own_problems(view)]
    problems += [
        f"{member['name']} is unreachable ({member['errors'][-1]})"
        for member, first in zip(members, status["members"], strict=True)
        if first["hidden"] and not member["hidden"] and not member["reachable"]
    ]
    if len({view["leader"] for view in views} - {None}) > 1:
        problems.append("the members follow different leaders")
    voters = [member for member in members if not member["is_learner"]]
    serving = sum(member["serves_reads"] for member in voters)
    return {
        **status,
        "members": members,
        "problems": list(dict.fromkeys(problems)),
        "healthy": not problems and not any(member["hidden"] for member in members),
        "has_quorum": any(view["has_quorum"] for view in views),
        "fault_tolerance": max(0, serving - len(voters) // 2 - 1),
    }


def _ids(look: Result) -> tuple[object, ...]:
    return look.get("cluster_id"), *sorted(member["id"] for member in look.get("members", []))


def _best_record(member: Result, views: list[Result], looks: Mapping[str, Result]) -> Result:
    records = [one for view in views for one in view["members"] if one["id"] == member["id"] and not one["hidden"]]
    if records:
        best: Result = max(records, key=lambda one: one["reachable"])
        return best
    for host, look in looks.items():
        if "error" in look and (look.get("discovery") or {}).get("member") == member["name"]:
            return {**member, "hidden": False, "errors": [f"it does not answer on {host}"]}
    return member


def _own_problems(view: Result) -> list[str]:
    """Without those that say only that a member cannot be seen from that host."""
    blind = [member["errors"][-1] for member in view["members"] if member["hidden"]]
    return [problem for problem in view["problems"] if not any(text in problem for text in blind)]
