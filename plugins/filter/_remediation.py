"""Private filters of the diagnose and remediate roles."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils._quantities import parse_duration
from ..plugin_utils._model.outcome import Result

_OF_COPIES = ("holding", "backups", "left_behind", "host_unreachable")


def remediation_plan(diagnosis: Result, variables: Result) -> Result:
    # Imported late: each task that uses one of our filters compiles all of their files and imports.
    from ..plugin_utils._diagnosis.remediation_outcome import plan_for

    return plan_for(diagnosis, variables)


def log_request(discovery: Mapping[str, Any], since: str) -> dict[str, Any]:
    return {"operation": "logs", "arguments": {"members": [discovery], "since": parse_duration(since, "remedy_since")}}


def gathered(place: Mapping[str, Any], hostvars: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [
        {
            "host": host,
            "reply": hostvars[host].get("_remedy_log", {}).get("reply"),
            "look": {key: value for key, value in hostvars[host]["_remedy_located"].items() if key in _OF_COPIES},
        }
        for host in place["hosts"]
    ]


def report_files(folder: str, name: str) -> list[str]:
    stem = re.sub(r"[^\w.-]", "_", name)
    return [f"{folder}/{stem}.{suffix}" for suffix in ("html", "json")] if folder else []


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "_log_request": log_request,
            "_gathered": gathered,
            "_report_files": report_files,
            "_remediation_plan": remediation_plan,
        }
