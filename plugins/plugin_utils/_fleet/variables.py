"""The `remedy_` variables. The roles' argument specs say which exist, and what type each has."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils._errors import RemedyError

PREFIX = "remedy_"
# Two that the playbooks read before any role runs, and one that a role sets.
OUTSIDE_THE_SPECS = ("remedy_hosts", "remedy_become", "remedy_diagnosis")

_ROLES = Path(__file__).parents[3] / "roles"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@functools.cache
def _specs() -> dict[str, dict[str, Any]]:
    return {
        path.parents[1].name: yaml.load(path.read_bytes(), _LOADER)["argument_specs"]["main"].get("options") or {}
        for path in _ROLES.glob("*/meta/argument_specs.yml")
    }


def options_of(role: str, *used: str) -> dict[str, Any]:
    """Where two roles declare a variable, the one that runs has the last word."""
    return {name: option for one in (*used, "cluster", role) for name, option in _specs()[one].items()}


def validated(options: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The values as the validator converts them, without the prefix. Null means unset. Secrets are left out."""
    validator: Any = ArgumentSpecValidator
    outcome = validator(options).validate({name: value for name, value in given.items() if value is not None})
    if outcome.error_messages:
        raise RemedyError(f"A variable is wrong, so nothing was done: {'; '.join(outcome.error_messages)}")
    return {
        name.removeprefix(PREFIX): value
        for name, value in outcome.validated_parameters.items()
        if value is not None and not options[name].get("no_log")
    }


def defaults(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(PREFIX): option["default"] for name, option in options.items() if "default" in option}


@functools.cache
def known_names() -> frozenset[str]:
    return frozenset({*options_of(*_specs()), *OUTSIDE_THE_SPECS})


def roles_that_declare(name: str) -> list[str]:
    return sorted(role for role, options in _specs().items() if name in options)
