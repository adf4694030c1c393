"""The three durations of a leader election, and what follows from them. Pure."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from ...module_utils._errors import RemedyError

FIELDS = ("lease_duration", "renew_deadline", "retry_period")
# Seconds by field, where None stands for not known.
Known = Mapping[str, float | None]

_JITTER = 1.2
_LONGEST = 86400.0
_CLOCK_MARGIN = 3


@dataclass(frozen=True)
class Timings:
    lease_duration: float
    renew_deadline: float
    retry_period: float

    @classmethod
    def complete(cls, known: Known) -> Timings | None:
        values = [value for name in FIELDS if (value := known.get(name))]
        return cls(*values) if len(values) == len(FIELDS) else None

    @property
    def tolerated_outage(self) -> float:
        """OpenShift's formula. The real loop never gives up sooner, whether requests fail or hang."""
        attempts = _nanoseconds(self.renew_deadline) // _nanoseconds(self.retry_period)
        return round(max(0, attempts - 1) * self.retry_period, 9)

    @property
    def worst_failover(self) -> float:
        return self.lease_duration + self.retry_period

    @property
    def can_overlap(self) -> bool:
        """Whether a holder that is cut off may still be acting when a standby takes over."""
        return self.renew_deadline + self.retry_period > math.floor(self.lease_duration)

    def validate(self) -> None:
        """client-go's own checks, in its own arithmetic, and the Lease's need for whole seconds."""
        lease, renew, retry = (_nanoseconds(value) for value in self.as_dict().values())
        if min(lease, renew, retry) <= 0 or self.lease_duration > _LONGEST:
            cause = "each must be above 0, and at most a day"
        elif lease <= renew:
            cause = "lease_duration must be greater than renew_deadline"
        elif renew <= int(_JITTER * retry):
            cause = "renew_deadline must be greater than 1.2 x retry_period"
        elif self.lease_duration < 1:
            cause = "a Lease holds whole seconds, so lease_duration must be at least 1s"
        else:
            return
        raise RemedyError(f"The timings {self} are invalid: {cause}. Give values that fit together, or a profile.")

    def as_dict(self) -> dict[str, float]:
        return asdict(self)

    def __str__(self) -> str:
        return "/".join(f"{value:g}" for value in self.as_dict().values()) + " s"


PROFILES = {"default": Timings(15, 10, 2), "resilient": Timings(137, 107, 26), "single_node": Timings(270, 240, 60)}


@dataclass(frozen=True)
class Goal:
    """What the user asked for: one of a profile, an outage to tolerate, or some of the three values."""

    profile: str | None = None
    tolerate: float | None = None
    values: Mapping[str, float] = field(default_factory=dict)

    def resolve(self, current: Known) -> Timings:
        if self.profile:
            return PROFILES[self.profile]
        if self.tolerate is not None:
            now = Timings.complete(current)
            target = now if now and now.tolerated_outage >= self.tolerate else for_outage(self.tolerate)
        else:
            merged = {name: self.values.get(name, current.get(name)) for name in FIELDS}
            if unknown := [name for name, value in merged.items() if value is None]:
                raise RemedyError(
                    f"The present {' and '.join(unknown)} cannot be read, so the new timings cannot be checked. "
                    "Give all three values, or a profile."
                )
            target = Timings(*(value or 0.0 for value in merged.values()))
        target.validate()
        return target


def for_outage(seconds: float) -> Timings:
    """Whole seconds, never below the defaults, and with frequent retries, which keep failover near the outage."""
    seconds = max(seconds, PROFILES["default"].tolerated_outage)
    retry = max(2, math.ceil(seconds / 8))
    renew = (math.ceil(seconds / retry) + 1) * retry
    return Timings(renew + retry + _CLOCK_MARGIN, renew, retry)


def consequences(known: Known) -> dict[str, Any]:
    timings = Timings.complete(known)
    return {
        "tolerated_outage": timings.tolerated_outage if timings else None,
        "worst_failover": timings.worst_failover if timings else None,
    }


def at_risk(known: Known, stall: float) -> bool | None:
    """None where the timings do not tell. No holder outlasts its lease duration, whatever the other two are."""
    if timings := Timings.complete(known):
        return stall > timings.tolerated_outage
    return True if stall >= (known.get("renew_deadline") or known.get("lease_duration") or math.inf) else None


def go_duration(seconds: float) -> str:
    return f"{seconds:.9f}".rstrip("0").rstrip(".") + "s"


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)
