"""Typed calls to the task's host."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, Protocol, TypeVar

from ...module_utils._wire import is_repeatable

P = ParamSpec("P")
R = TypeVar("R")


class Transport(Protocol):
    def __call__(self, function: Callable[..., Any], arguments: dict[str, Any], repeatable: bool) -> Any:
        """Run a function of module_utils on the task's host, and return its value or raise its error."""


class Agent:
    def __init__(self, send: Transport) -> None:
        self.send = send

    def __call__(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run it once. Arguments and result travel as JSON."""
        value: R = self.send(function, by_name(function, args, kwargs), is_repeatable(function))
        return value


def by_name(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    names = [name for name in inspect.signature(function).parameters if name != "self"]
    return {**dict(zip(names, args, strict=False)), **kwargs}
