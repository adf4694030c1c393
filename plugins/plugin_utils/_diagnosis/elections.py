"""Tells leader changes that a restart or a hand-over explains from real elections."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass

from .observations import Event

# How long after a stop or a hand-over the next leader is still its doing.
_AFTERMATH = 30
_CLOCK_SLACK = 2
_PEER_EXIT = 10


@dataclass
class Election:
    event: Event
    explanation: str | None = None


def elections(events: list[Event]) -> list[Election]:
    """One for each term in which a leader was elected, at its first sighting. `events` are in order of time."""
    by_term: dict[int, Election] = {}
    starting: set[str] = set()
    for event in events:
        if event.kind in ("restarted", "first_start"):
            starting.add(event.member)
        elif event.kind == "elected":
            # A member that starts is told of the present leader, or elects the first one.
            explanation = "a member started" if event.member in starting else None
            starting.discard(event.member)
            by_term.setdefault(event.numbers[0], Election(event, explanation))
    for event in events:
        if event.kind == "hand_over" and event.numbers and (election := by_term.get(event.numbers[0] + 1)):
            election.explanation = "leadership was handed over"
    _explain_by_time(events, [election for election in by_term.values() if election.event.time])
    return list(by_term.values())


def _explain_by_time(events: list[Event], timed: list[Election]) -> None:
    times = [election.event.time or 0 for election in timed]
    last_return = {event.subject: event.time or 0 for event in events if event.kind == "peer_up"}
    for event in events:
        if not event.time:
            continue
        if event.kind == "stopped" or (event.kind == "hand_over" and not event.numbers):
            index = bisect_left(times, event.time - _CLOCK_SLACK)
            if index < len(timed) and times[index] <= event.time + _AFTERMATH:
                reason = "a member was stopped" if event.kind == "stopped" else "leadership was handed over"
                timed[index].explanation = timed[index].explanation or reason
        elif event.kind == "peer_closed" and last_return.get(event.subject, 0) > event.time:
            # All that a bystander sees of a restart: a new leader, then the old one hangs up, and later returns.
            # After a crash the order is the reverse.
            index = bisect_left(times, event.time) - 1
            follows = index >= 0 and event.time - times[index] <= _PEER_EXIT
            if follows and (index == 0 or timed[index - 1].event.subject == event.subject):
                timed[index].explanation = timed[index].explanation or "the old leader restarted"


def busiest(changes: list[Election], window: float) -> list[Election]:
    """The most elections that fit into one window of time."""
    timed = [election for election in changes if election.event.time]
    times = [election.event.time or 0 for election in timed]
    spans = [(bisect_left(times, time - window), index + 1) for index, time in enumerate(times)]
    start, end = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
    return timed[start:end]
