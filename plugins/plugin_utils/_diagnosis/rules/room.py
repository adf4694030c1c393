"""How to make room in a database that is near its quota. The rules for the pressure and the alarm share one answer."""

from __future__ import annotations

import math
from typing import NamedTuple

from ....module_utils._quantities import GIB, MIB
from ..._keyspace.wording import total_bytes, what_fills
from ..case import Case
from ..findings import Step, remedy
from ..observations import Reading
from ..thresholds import Thresholds

# A defrag that only just gets under a limit buys no time. In percent of the quota.
_MARGIN = 10


class Room(NamedTuple):
    advice: str
    remedy: str
    treatment: str | None


def in_use(member: Reading) -> float:
    return (member.db_size or 0) * (1 - (member.unused_percent or 0) / 100)


def make_room(case: Case, members: list[Reading], under_alarm: bool) -> Room:
    """Under the alarm, it is enough to get below the quota."""
    voters = [member for member in members if not member.is_learner]
    keyspace = case.seen.keyspace
    fills = f"{what_fills(keyspace)} " if keyspace else ""
    if members and not voters:
        return Room("etcd refuses to defragment a learner.", remedy(promote_first(case)), None)
    if not voters or any(member.unused_percent is None or not member.quota for member in voters):
        look = ("See how much of it is in use.", case.run.playbook("status"))
        recover = (
            "Discard the history, defragment every member and clear the alarm.",
            case.run.playbook("defrag", compact="true"),
        )
        steps = (
            [recover, ("If it is still full, see what fills it.", case.run.playbook("keyspace"))]
            if under_alarm
            else [look]
        )
        return Room("How much of it a defrag would free is not shown.", remedy(*steps), None)

    enough = ((100 if under_alarm else case.limits.quota_percent) - _MARGIN) / 100
    fullest = max(in_use(member) / (member.quota or 1) for member in voters)
    if fullest < enough:
        clear = ("Defragment every member and clear the alarm.", case.run.playbook("defrag"))
        if under_alarm:
            return Room(f"{fills}A defrag would make room, enough to clear it.", remedy(clear), "defrag")
        return Room(f"{fills}A defrag would make room.", remedy(defragment(case, voters)), "defrag")

    compact = case.run.playbook("remediate", compact="true")
    if not keyspace:
        steps = [("See what fills it.", case.run.playbook("keyspace")), ("If history does, discard it.", compact)]
        steps.append(("If live data does, delete what is not needed, or raise the quota.", _raise_quota(case, voters)))
        return Room("It is full of live data or history, so a defrag alone will not help.", remedy(*steps), "compact")
    if fullest * keyspace["live_bytes"] < enough * total_bytes(keyspace):
        advice = f"{fills}Discarding the history would make room; a defrag alone will not help."
        return Room(advice, remedy(("Discard the history, then defragment.", compact)), "compact")
    listing = keyspace["groups"][0]["command"] if keyspace["groups"] else None
    steps = [
        ("Either delete what is not needed of these,", listing or case.run.playbook("keyspace")),
        ("and then release the space.", compact),
        ("Or raise the quota.", _raise_quota(case, voters)),
    ]
    return Room(f"{fills}Live data fills it, so a defrag alone will not help.", remedy(*steps), "compact")


def defragment(case: Case, members: list[Reading]) -> Step:
    """With thresholds low enough that it does not skip these members."""
    unused, size = min(member.unused_percent or 0 for member in members), min(member.db_size or 0 for member in members)
    options = {"min_unused_percent": str(max(1, int(unused) - 1))} if unused < Thresholds.unused_percent else {}
    options |= {"min_db_size": str(int(size * 0.9))} if size < Thresholds.min_db_size else {}
    return "Defragment one member at a time, the leader last.", case.run.playbook("defrag", **options)


def promote_first(case: Case) -> Step:
    return "Once it has caught up and is promoted, it can be defragmented.", case.run.playbook("status")


def _raise_quota(case: Case, members: list[Reading]) -> str:
    twice = 2 * max(max(member.quota or 0, member.db_size or 0) for member in members)
    size = f"{round(twice / GIB)}GiB" if twice >= 2 * GIB else f"{math.ceil(twice / MIB)}MiB"
    return case.run.playbook("remediate", max_quota=size)
