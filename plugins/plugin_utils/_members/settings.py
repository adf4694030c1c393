"""Set or remove any etcd setting where a member keeps it: its manifest, config file, environment file or unit."""

from __future__ import annotations

import functools
import posixpath
import re
from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils._errors import RemedyError
from ...module_utils._host.calls import read_files, unit_files
from ...module_utils._host.processes import variable_of
from ...module_utils._quantities import parse_duration
from .._base.agent import Agent
from .._base.yaml_text import YamlText
from .._discovery.config_keys import place_of
from .._discovery.pods import container_named
from .._kubernetes.command_line import CommandLine
from .._model.installation import Installation

# By path; None stands for no file.
Texts = dict[str, str | None]

# How Go spells it, in lower case.
TRUE = ("true", "t", "1")

_LOCAL_UNITS = "/etc/systemd/system"
_VALUE = r"""[^\s"'\\]*"""
# What needs no quoting in a unit, an environment file, a shell script or a manifest.
_PLAIN = re.compile(r"[\w@+=:,./\[\]*-]+")
_LISTS = re.compile(r"cipher-suites|log-outputs|.*-allowed-(cn|hostname)")
_DURATION = re.compile(r"([\d.]+(ns|us|ms|s|m|h))+")

# By flag name, without dashes in front. None removes the setting.
Values = Mapping[str, str | None]
# By flag name, the Go type of its key in a config file, as the member's program gave it.
Types = Mapping[str, str]


def edit_settings(
    agent: Agent, installation: Installation, values: Values, types: Types | None = None
) -> list[dict[str, Any]]:
    """The `files` of an edit_files job that gives these flags these values. The member may be stopped."""
    require_plain(values)
    if installation.manifest and (config := installation.value("config-file")):
        raise RemedyError(f"{installation.name} reads {config}, and so ignores its manifest's flags. Edit that file.")
    if path := installation.manifest or installation.config_file:
        before: Texts = agent(read_files, [path])
        edit = in_manifest if installation.manifest else functools.partial(in_config_file, types=types)
        after: Texts = {path: edit(before[path] or "", path, values)}
    else:
        units = agent(unit_files, installation.unit or "")
        before = agent(read_files, [*units, *installation.environment_files, *_own_files(installation)])
        after = in_service(before, units, installation, values)
    return [
        {"path": path, "before": before[path], "after": text} for path, text in after.items() if text != before[path]
    ]


def require_plain(values: Values) -> None:
    for flag, value in values.items():
        if not re.fullmatch(r"[a-z][a-z0-9-]*", flag):
            raise RemedyError(f"{flag!r} is not the name of an etcd setting. Write it like quota-backend-bytes.")
        if value is not None and not _PLAIN.fullmatch(value):
            raise RemedyError(
                f"{flag}: {value!r} cannot be written safely. Use only letters, digits and the signs "
                "@ + = : , . / [ ] * _ - or null to remove the setting."
            )


def in_manifest(text: str, path: str, values: Values) -> str:
    source = YamlText(text, path)
    documents = source.documents()
    container = container_named(documents[0], "etcd") if documents else None
    if container is None:
        raise RemedyError(f"{path} no longer defines etcd. Run this again.")
    flags = dict(values)
    # etcd refuses to start with both a flag and its variable.
    for entry in list(container.get("env") or []):
        for flag in (flag for flag in values if entry["name"] == variable_of(flag)):
            container["env"][container["env"].index(entry)] = changed = {"name": entry["name"], "value": values[flag]}
            if flags.pop(flag, None) is None:
                container["env"].remove(changed)
    if removed := [flag for flag, value in flags.items() if value is None]:
        _command_line(container).remove_flags(container, removed)
    if given := {flag: value for flag, value in flags.items() if value is not None}:
        _command_line(container).set_flags(container, given)
    return source.saying(documents)


def in_config_file(text: str, path: str, values: Values, types: Types | None = None) -> str:
    source = YamlText(text, path)
    documents = source.documents()
    if not documents or not isinstance(documents[0], dict):
        raise RemedyError(f"{path} holds no settings. Check the member's --config-file.")
    for flag, value in values.items():
        settings, (*sections, key) = documents[0], place_of(flag)
        if place_of(flag) != (flag,):
            # etcd ignores it there, and a reader would not know.
            settings.pop(flag, None)
        for section in sections:
            if value is not None:
                settings[section] = settings.get(section) or {}
            settings = settings[section] if isinstance(settings.get(section), dict) else {}
        if value is None:
            settings.pop(key, None)
        else:
            settings[key] = _typed(flag, value, (types or {}).get(flag) or _likely_type(flag, value))
    return source.saying(documents)


def in_service(texts: Texts, units: list[str], installation: Installation, values: Values) -> Texts:
    """`units` holds the unit's file and then its drop-ins."""
    after = dict(texts)
    override, drop_in = _own_files(installation)
    environment = [path for path in installation.environment_files if texts[path] is not None]
    for flag, value in values.items():
        setting, variable = installation.settings.get(flag), variable_of(flag)
        if setting and setting.kind == "flag":
            places = _edit_flag(after, [*units, *environment], flag, value)
        elif value is None:
            places = _remove_variable(after, [*units, *environment], variable)
        else:
            _set_variable(after, environment, drop_in, variable, value, is_new=not setting)
            continue
        if setting and (not places or any(path in units[1:] and not path.startswith("/etc/") for path in places)):
            raise RemedyError(
                f"--{flag} of {installation.name} is not set in a file of {installation.unit} that may be edited. "
                "Change it in the script or drop-in that sets it."
            )
    if units and not units[0].startswith("/etc/") and after[units[0]] != texts[units[0]]:
        # A package's unit would be replaced at its next upgrade, so it is overridden as `systemctl edit --full` does.
        after[override], after[units[0]] = after[units[0]], texts[units[0]]
    return after


def _command_line(container: Mapping[str, Any]) -> CommandLine:
    return CommandLine(dict(container), lambda executable: posixpath.basename(executable) == "etcd")


def _typed(flag: str, value: str, go_type: str) -> object:
    """A config file takes no text for a number or a duration, and no number for a text."""
    if go_type == "[]string":
        return value.split(",")
    if go_type == "time.Duration":
        return round(parse_duration(value, flag) * 1e9)
    if go_type == "bool":
        return value.lower() in TRUE
    if re.fullmatch(r"u?int\d*", go_type):
        if not re.fullmatch(r"-?[0-9]+", value):
            raise RemedyError(f"{flag}: {value!r} is not a whole number. Write it in decimal digits.")
        return int(value)
    return value


def _likely_type(flag: str, value: str) -> str:
    """For a member that is down, whose program cannot be asked."""
    if _LISTS.fullmatch(flag):
        return "[]string"
    if flag == "auto-compaction-retention":
        return "string"
    if _DURATION.fullmatch(value):
        return "time.Duration"
    return "int" if re.fullmatch(r"-?[0-9]+", value) else "bool" if value in ("true", "false") else "string"


def _edit_flag(texts: Texts, paths: list[str], flag: str, value: str | None) -> list[str]:
    # The groups: what comes before the flag, the flag, its separator, and a quote. A boolean flag can stand alone.
    use = rf"""^(?![ \t]*[#;])(.*[\s"'=]|)(--?{flag})(?:(=|[ \t]+(?![-\\\s]))(["']?){_VALUE}\4|(?![\w-]))"""

    def rewritten(found: re.Match[str]) -> str:
        quote = found[4] or ""
        return found[1] if value is None else f"{found[1]}{found[2]}{found[3] or '='}{quote}{value}{quote}"

    return _substitute(texts, paths, use, rewritten)


def _set_variable(texts: Texts, files: list[str], drop_in: str, variable: str, value: str, is_new: bool) -> None:
    def with_value(found: re.Match[str]) -> str:
        return found[1] + value

    if _substitute(texts, files, rf"""^([ \t]*(?:export +)?{variable}[ \t]*=[ \t]*["']?){_VALUE}""", with_value):
        return
    if files and is_new:
        texts[files[-1]] = _with_line(texts[files[-1]] or "", f"{variable}={value}")
    elif not _substitute(texts, [drop_in], rf"^(Environment={variable}=){_VALUE}", with_value):
        texts[drop_in] = _with_line(texts[drop_in] or "[Service]\n", f"Environment={variable}={value}")


def _remove_variable(texts: Texts, paths: list[str], variable: str) -> list[str]:
    assignment = rf"""(?:"{variable}=[^"\n]*"|{variable}=\S*)"""
    # An Environment= that is left empty would reset all the unit's variables, so the whole line goes.
    alone = rf"^[ \t]*(?:Environment={assignment}[ \t\r]*$|(?:export +)?{variable}[ \t]*=.*)\n?"
    among_others = rf"^([ \t]*Environment=(?:.*[ \t])?){assignment}"
    return _substitute(texts, paths, alone, lambda _found: "") + _substitute(
        texts, paths, among_others, lambda found: found[1]
    )


def _substitute(texts: Texts, paths: list[str], pattern: str, new: Callable[[re.Match[str]], str]) -> list[str]:
    """Replace the pattern wherever it matches. Returns those paths."""
    expression = re.compile(pattern, re.MULTILINE)
    places = [path for path in paths if expression.search(texts[path] or "")]
    for path in places:
        texts[path] = expression.sub(new, texts[path] or "")
    return places


def _with_line(text: str, line: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    return text + (newline if text and not text.endswith("\n") else "") + line + newline


def _own_files(installation: Installation) -> tuple[str, str]:
    """The unit's local copy, and our drop-in, whose name sorts after the usual ones."""
    unit = posixpath.join(_LOCAL_UNITS, installation.unit or "")
    return unit, f"{unit}.d/zz-remedy-etcd.conf"
