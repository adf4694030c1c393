"""Small questions that the controller asks about a host and its files."""

from __future__ import annotations

import socket

from .._files import free_space, read_exact
from .._wire import repeatable
from .processes import unit_properties


@repeatable
def host_name() -> str:
    return socket.gethostname()


@repeatable
def free_spaces(paths: list[str]) -> list[int]:
    return [free_space(path) for path in paths]


@repeatable
def read_files(paths: list[str]) -> dict[str, str | None]:
    return {path: read_exact(path) for path in paths}


@repeatable
def unit_files(unit: str) -> list[str]:
    """A unit's file, then its drop-ins."""
    properties = unit_properties(unit, "FragmentPath", "DropInPaths")
    return " ".join([*properties["FragmentPath"], *properties["DropInPaths"]]).split()
