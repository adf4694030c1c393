"""What the rules about a failed member share: the form of the finding, and the ways to bring a member back."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..._base.tables import format_age, listed
from ..._platforms.advice import way_to_follow
from ..case import Case
from ..findings import CRITICAL, INFO, Finding, Step, quote, remedy
from ..observations import Event

_PAST = {
    "cannot": "could not",
    "is": "was",
    "has": "had",
    "runs": "ran",
    "does": "did",
    "do": "did",
    "waits": "waited",
    "holds": "held",
    "refuses": "refused",
    "knows": "knew",
    "lists": "listed",
}


def failure(case: Case, events: Sequence[Event], what: str, steps: list[Step], once_over: str = INFO) -> Finding | None:
    """`what` follows the member's name. A member that has served since gets the severity `once_over`."""
    if not events:
        return None
    standing = case.standing(events)
    shown = standing or events
    summary = f"{subject(shown)} {what if standing else _in_the_past(what) + ' It has served since.'}"
    if not standing and once_over == INFO:
        steps = [("Nothing to fix. To be sure:", case.run.playbook("status"))]
    return Finding(
        CRITICAL if standing else once_over,
        summary,
        quote(shown),
        remedy(*steps),
        is_over=not standing,
        events=events,
        members=case.ids(event.member for event in shown),
    )


def _in_the_past(what: str) -> str:
    return re.sub(rf"\b({'|'.join(_PAST)})\b", lambda verb: _PAST[verb[0]], what)


def subject(events: Sequence[Event]) -> str:
    """A file's name is no member's name."""
    names = [event.member for event in events if event.member and event.member != event.place.file]
    return f"etcd on {listed(names)}" if names else "etcd"


def failed_names(case: Case, *kinds: str) -> list[str]:
    return [event.member for event in case.standing(case.of(*kinds))]


def replace_member(case: Case, names: Sequence[str], advice: str) -> Step:
    """One member at a time, so the first."""
    name = next(iter(names), "")
    host = case.seen.hosts.get(name) or (name if case.seen.live and case.ids([name]) else "HOST")
    return advice, case.run.playbook("rejoin", replace_member=host)


def follow_address(case: Case, moved: Mapping[str, Any]) -> Step:
    advice, _newline, command = way_to_follow(moved["setup"], moved["host"], case.run).partition("\n")
    return advice, command


def restore_survivors(case: Case) -> Step:
    return (
        "If a majority is lost for good, rebuild from the newest survivor. Read the plan, then give "
        "-e remedy_allow_data_loss=true in place of --check.",
        case.run.playbook("restore", "--check", restore_from="survivors"),
    )


def restore_backup(case: Case) -> Step:
    backup = case.seen.last_backup
    age = f" The last one is {format_age(backup['age'])} old." if backup else ""
    return (
        f"If no member has good data, restore a backup.{age} Read the plan, then give "
        "-e remedy_allow_data_loss=true in place of --check.",
        case.run.playbook("restore", "--check", restore_from=backup["path"] if backup else "BACKUP"),
    )


def rebuild(case: Case, names: Sequence[str]) -> list[Step]:
    """For a member whose data is of no use. Only a live look shows which way is open."""
    rejoin = replace_member(case, names, "While the others have a leader, refill the member from them.")
    if not (case.seen.live and case.answering):
        return [rejoin, restore_backup(case)]
    if any(member.is_leader for member in case.answering if member.name not in names):
        return [rejoin]
    return [restore_backup(case)] if case.seen.voters == 1 else [restore_survivors(case), restore_backup(case)]
