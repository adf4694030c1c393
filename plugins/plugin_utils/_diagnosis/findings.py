"""What a rule says when it finds something."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .observations import Event, Place
from .parsers.stamps import format_time

INFO, WARNING, CRITICAL = SEVERITIES = ("info", "warning", "critical")
MAX_EVIDENCE = 5
# Stands for the inventory in a remedy when its path is not known.
UNKNOWN_INVENTORY = "inventory"

Evidence = dict[str, Any]
# Advice, and its command if there is one.
Step = tuple[str, str]


@dataclass
class Finding:
    severity: str
    summary: str
    evidence: list[Evidence]
    remedy: str
    # What `remediate` may do about it: "defrag", "compact" or "leases".
    treatment: str | None = None
    id: str = ""
    caused_by: list[str] = field(default_factory=list)
    # The rest ties causes to symptoms, and is not reported. The log lines behind it, where their times matter:
    events: Sequence[Event] = ()
    # The ids of the members that it is about. Empty for the whole cluster, or if they are not known.
    members: frozenset[str] = frozenset()
    # False for a warning of what has not happened yet.
    does_harm: bool = True

    def as_result(self) -> dict[str, Any]:
        names = ("severity", "summary", "evidence", "remedy", "treatment", "id", "caused_by")
        return {name: getattr(self, name) for name in names}


def evidence(
    text: str,
    place: Place,
    member: str = "",
    metric: str | None = None,
    value: float | None = None,
    unit: str | None = None,
    threshold: float | None = None,
    time: float | None = None,
) -> Evidence:
    return {
        "text": text,
        "file": place.file or None,
        "line": place.line or None,
        "member": member if member and member != place.file else None,
        "time": format_time(time) if time else None,
        "metric": metric,
        "value": None if value is None else round(value, 3),
        "unit": unit,
        "threshold": threshold,
    }


def quote(events: Sequence[Event], limit_seconds: float | None = None) -> list[Evidence]:
    """The slowest lines if they have a limit, or else the first and the last ones."""
    if limit_seconds:
        chosen = sorted(events, key=lambda event: -(event.seconds or 0))[:MAX_EVIDENCE]
    else:
        chosen = [*events[:2], *events[2:][2 - MAX_EVIDENCE :]]
    return [
        evidence(event.place.quote, event.place, event.member, time=event.time)
        | (
            {"value": round(event.seconds, 3), "unit": "s", "threshold": limit_seconds}
            if limit_seconds and event.seconds
            else {}
        )
        for event in chosen
    ]


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > 4:
        names = [*names[:3], f"{len(names) - 3} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


@dataclass(frozen=True)
class Commands:
    """Writes remedies that can be pasted into a shell: advice is a comment, and every other line a command."""

    target: tuple[str, ...] = ("-i", UNKNOWN_INVENTORY)

    def playbook(self, name: str, *flags: str, **variables: str) -> str:
        extra = [word for name, value in variables.items() for word in extra_variable(name, value)]
        return shlex.join(["ansible-playbook", *self.target, f"remedy.etcd.{name}", *extra, *flags])


def extra_variable(name: str, value: str) -> list[str]:
    # Ansible splits name=value at spaces.
    plain = shlex.quote(value) == value
    return ["-e", f"remedy_{name}={value}" if plain else json.dumps({f"remedy_{name}": value})]


def remedy(*steps: Step) -> str:
    """Advice holds no quotes, which some shells read even in a comment."""
    return "\n".join(f"# {advice}\n{command}".strip() for advice, command in steps)
