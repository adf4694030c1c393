"""etcd's heartbeat interval and election timeout: what is valid, and what a network calls for. Pure."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ...module_utils._errors import RemedyError
from ...module_utils._quantities import parse_duration
from .._base.prometheus import samples
from .._model.installation import Installation

FLAGS = ("heartbeat-interval", "election-timeout")

_SHORTEST_HEARTBEAT, _LONGEST_ELECTION, _LEAST_HEARTBEATS = 10, 50_000, 5
_SUM, _COUNT = (f"etcd_network_peer_round_trip_time_seconds_{part}" for part in ("sum", "count"))


@dataclass(frozen=True)
class Timing:
    """In milliseconds, as etcd takes them."""

    heartbeat: int
    election: int

    def validate(self) -> None:
        if self.heartbeat < _SHORTEST_HEARTBEAT:
            cause = f"heartbeat_interval must be at least {_SHORTEST_HEARTBEAT}ms"
        elif self.election < _LEAST_HEARTBEATS * self.heartbeat:
            cause = f"etcd does not start unless election_timeout is at least {_LEAST_HEARTBEATS} x heartbeat_interval"
        elif self.election > _LONGEST_ELECTION:
            cause = "etcd does not start with an election_timeout above 50s"
        else:
            return
        raise RemedyError(f"The timing {self} is invalid: {cause}. Give values that fit together, or a profile.")

    def as_flags(self) -> dict[str, str]:
        return dict(zip(FLAGS, (str(self.heartbeat), str(self.election)), strict=True))

    def __str__(self) -> str:
        return f"{self.heartbeat}/{self.election} ms"


PROFILES = {"standard": Timing(100, 1000), "slower": Timing(500, 2500)}


@dataclass(frozen=True)
class TimingOptions:
    heartbeat: int | None = None
    election: int | None = None

    @classmethod
    def parse(cls, profile: str | None, heartbeat: str | None, election: str | None) -> TimingOptions | None:
        if profile:
            return cls(PROFILES[profile].heartbeat, PROFILES[profile].election)
        options = cls(
            _milliseconds(heartbeat, "heartbeat_interval", _SHORTEST_HEARTBEAT),
            _milliseconds(election, "election_timeout", _LONGEST_ELECTION // 1000 + 1),
        )
        if None not in (options.heartbeat, options.election):
            options.applied_to(PROFILES["standard"])
        return None if options == cls() else options

    def applied_to(self, current: Timing) -> Timing:
        timing = Timing(
            current.heartbeat if self.heartbeat is None else self.heartbeat,
            current.election if self.election is None else self.election,
        )
        timing.validate()
        return timing


def timing_of(installation: Installation) -> Timing | None:
    texts = [installation.value(flag, default) for flag, default in PROFILES["standard"].as_flags().items()]
    return Timing(*map(int, texts)) if all(text.isdigit() for text in texts) else None


def in_seconds(timing: Timing | None) -> dict[str, float | None]:
    return {
        "heartbeat_interval": timing.heartbeat / 1000 if timing else None,
        "election_timeout": timing.election / 1000 if timing else None,
    }


def require_safe_step(current: Timing, target: Timing) -> None:
    """Until its own turn, the leader beats at the old pace, and members that are done must put up with that."""
    if target.election < 2 * current.heartbeat:
        raise RemedyError(
            f"Going from {current} to {target} at once would set off elections while the members differ. "
            "Lower heartbeat_interval on all members first, and election_timeout in a second run."
        )


def slowest_round_trip(metrics_pages: Iterable[str]) -> float | None:
    """The mean, in seconds, of the slowest link that any member has probed."""
    means = []
    for page in metrics_pages:
        series = {(metric, labels.get("To")): value for metric, labels, value in samples(page, (_SUM, _COUNT))}
        counts = {peer: count for (metric, peer), count in series.items() if metric == _COUNT and count}
        means += [series.get((_SUM, peer), 0.0) / count for peer, count in counts.items()]
    return max(means, default=None)


def suggest(round_trip: float) -> Timing:
    """etcd's advice: a heartbeat of about one round trip and a timeout of ten, but never below its defaults."""
    heartbeat = min(max(PROFILES["standard"].heartbeat, 50 * math.ceil(round_trip * 20)), _LONGEST_ELECTION // 10)
    return Timing(heartbeat, 10 * heartbeat)


def _milliseconds(text: str | None, name: str, bare_milliseconds_from: int) -> int | None:
    """A bare number is valid in only one unit, so both etcd's habit and this collection's can be honoured."""
    if text is None:
        return None
    number = parse_duration(text, name)
    is_milliseconds = text.strip()[-1].isdigit() and number >= bare_milliseconds_from
    milliseconds = round(number if is_milliseconds else number * 1000, 6)
    if milliseconds != int(milliseconds):
        raise RemedyError(f"{name}: etcd takes whole milliseconds, and {text} is not. Round it.")
    return int(milliseconds)
