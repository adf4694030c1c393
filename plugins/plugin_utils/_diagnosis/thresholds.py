"""The limits that rules judge by. Users may change each."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields

from ...module_utils._errors import RemedyError
from ...module_utils._quantities import MIB, parse_duration, parse_size


@dataclass(frozen=True)
class Thresholds:
    fsync_p99_ms: float = 10
    backend_commit_p99_ms: float = 25
    peer_round_trip_ms: float = 100
    slow_request_ms: float = 1000
    slow_request_count: float = 50
    leader_changes: float = 3
    leader_change_window: float = 900
    unused_percent: float = 45
    min_db_size: float = 100 * MIB
    quota_percent: float = 80
    cert_days: float = 30

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Thresholds:
        names = [field.name for field in fields(cls)]
        if strangers := sorted(map(str, given.keys() - names)):
            raise RemedyError(f"thresholds: there is no {', '.join(strangers)}. Choose from {', '.join(names)}.")
        parsers = {"min_db_size": parse_size, "leader_change_window": parse_duration}
        return cls(**{name: parsers.get(name, _number)(value, f"thresholds.{name}") for name, value in given.items()})


def _number(value: object, name: str) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not 0 <= number < (100.001 if name.endswith("percent") else math.inf):
        raise RemedyError(f"{name}: {value!r} will not do. Give a plain number, in the unit that the name says.")
    return number
