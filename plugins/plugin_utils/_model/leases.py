"""What a stall of the Kubernetes API would cost in leader-election leases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class LeaseRisk:
    # Each as `namespace/name`.
    names: Sequence[str] = ()
    # How to lengthen them, in whole sentences.
    advice: str = ""
    # One of them is held by the process that also runs etcd, which exits when it loses that.
    ends_server: bool = False
