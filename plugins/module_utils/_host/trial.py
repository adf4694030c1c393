"""Let a member's own program read a whole set of settings, and stop it where it would first touch its data."""

from __future__ import annotations

import contextlib
import json
import re
from typing import Any

from .._wire import repeatable
from .flags import run_program_of
from .processes import variable_of

# Not even root can make this folder, so etcd exits there, after it has checked its settings.
_NOWHERE = "/proc/remedy-etcd-trial"
_ANY_PORT = "http://127.0.0.1:0"
_HARMLESS = {
    "data-dir": _NOWHERE,
    "listen-peer-urls": _ANY_PORT,
    "listen-client-urls": _ANY_PORT,
    "advertise-client-urls": _ANY_PORT,
}
# Whatever would make it open a file, take one of the member's ports or dial out.
_LEFT_OUT = re.compile(
    r"name|.*-dir|.*-file|.*-urls|initial-cluster.*|discovery.*|proxy.*|force-new-cluster|version"
    r"|.*auto-tls|.*transport-security|log-outputs?|.*log-rotation.*|.*enable-distributed-tracing",
    re.IGNORECASE,
)


@repeatable
def complaint_about(pid: int, wanted: dict[str, Any], present: dict[str, Any], as_config: bool) -> str | None:
    """Why etcd would not start with the wanted settings. What it also says of the present ones is not their fault."""

    def complaint(settings: dict[str, Any]) -> str | None:
        trial = {name: value for name, value in settings.items() if not _LEFT_OUT.fullmatch(name)}
        output = _with_config(pid, trial) if as_config else _with_variables(pid, trial)
        return None if _NOWHERE in _cause(output) else _cause(output)

    found = complaint(wanted)
    return found if found and found != complaint(present) else None


@repeatable
def config_types(pid: int, places: dict[str, list[str]]) -> dict[str, str | None]:
    """The Go type of the key at each place in a config file, or None if this etcd drops that key in silence.

    The keys differ even between patch releases. No setting is a mapping, so etcd names the type of each that it reads.
    """
    types: dict[str, str | None] = {}
    for flag, place in places.items():
        probe: dict[str, Any] = {}
        for key in reversed(place):
            probe = {key: probe}
        found = re.search(r"cannot unmarshal object into Go .*? of type (\S*\w)", _cause(_with_config(pid, probe)))
        types[flag] = found[1] if found else None
    return types


def _with_config(pid: int, settings: dict[str, Any]) -> str:
    return run_program_of(pid, config=json.dumps({**settings, **_HARMLESS}))[1]


def _with_variables(pid: int, settings: dict[str, Any]) -> str:
    """Not as flags: a variable that etcd does not know must be ignored here too, and no value is in a process list."""
    variables = {variable_of(flag): value for flag, value in {**settings, **_HARMLESS}.items()}
    return run_program_of(pid, variables=variables)[1]


def _cause(output: str) -> str:
    """The reason for the exit: from a panic, or the last entry of a log in JSON or in 3.4's plain form."""
    if panic := re.search(r"(?m)^panic: (.*)", output):
        return panic[1]
    if plain := re.findall(r"(?m) [CE] \| [\w/]+: (.*?)(?:\. See 'etcd --help'\.)?$", output):
        return str(plain[-1])
    for line in reversed(output.splitlines()):
        with contextlib.suppress(ValueError, AttributeError):
            entry = json.loads(line)
            if cause := entry.get("error") or (entry.get("level") == "fatal" and entry.get("msg")):
                return str(cause)
        # log-format=console puts only an entry's fields in JSON.
        if fields := re.search(r'\t\{.*"error": ("(?:[^"\\]|\\.)*")', line):
            return str(json.loads(fields[1]))
    return re.sub(r"^[\d/:. -]+", "", output.strip().rpartition("\n")[2])[:300]
