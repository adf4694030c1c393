"""Marks the calls to a host that may be sent twice."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def repeatable(function: F) -> F:
    """Declare a call safe to send again when its reply was lost. Any other call is sent once."""
    vars(function)["repeatable"] = True
    return function


def is_repeatable(function: Callable[..., Any]) -> bool:
    return "repeatable" in vars(function)
