"""What is refused, or warned of, before a member is stopped for new settings."""

from __future__ import annotations

import difflib
import json
import re
from typing import Any

from ...module_utils._errors import RemedyError
from ...module_utils._host.calls import read_files
from ...module_utils._host.flags import Vetting, vet_settings
from ...module_utils._host.trial import complaint_about, config_types
from .._base.agent import Agent
from .._base.retry import retrying
from .._discovery.config_keys import place_of
from .._discovery.settings import load_mapping
from .._members.settings import Types, Values, in_config_file
from .._model.cluster import Cluster, Member
from .._model.installation import Installation
from .._platforms.advice import nospace_probe_warning
from . import quota
from .values import QUOTA, differing

_METRICS = "listen-metrics-urls"


def vet(
    agent: Agent, cluster: Cluster, member: Member, installation: Installation, values: Values
) -> tuple[list[str], Types]:
    """Returns the warnings, and the types of a config file's keys."""
    vetting, changes = require_known(agent, installation, values), differing(installation, values)
    types = require_read(agent, installation, values)
    require_harmless(cluster, member, installation, changes)
    _require_start(agent, installation, changes, types)
    warnings = []
    if QUOTA in changes:
        warnings = quota.warnings(member, quota.effective(changes[QUOTA]), vetting["free_space"], vetting["memory"])
    probe = nospace_probe_warning(installation) if cluster.alarmed("NOSPACE") else None
    return [*warnings, probe] if probe else warnings, types


def require_harmless(cluster: Cluster, member: Member, installation: Installation, changes: Values) -> None:
    """The checks that need no running program."""
    require_probed_port(installation, changes)
    if QUOTA in changes:
        quota.require_room(cluster, member, quota.effective(changes[QUOTA]))


def require_known(agent: Agent, installation: Installation, values: Values) -> Vetting:
    """etcd ignores a misspelt variable or config key in silence, so its program is asked."""
    name, pid = installation.name, _pid_of(installation)
    # A setting that is there may be removed, known or not.
    asked = {flag: value for flag, value in values.items() if value is not None or flag not in installation.settings}
    vetting = retrying(lambda: agent(vet_settings, pid, installation.data_dir or "/", asked))
    for flag in vetting["unknown"]:
        nearest = difflib.get_close_matches(flag, vetting["listed"], 1)
        advice = f"Did you mean {nearest[0]}?" if nearest else "`etcd --help` lists its settings."
        raise RemedyError(f"The etcd of {name} has no setting {flag}. {advice}")
    for flag, complaint in vetting["invalid"].items():
        raise RemedyError(f"The etcd of {name} refuses this {flag}: {complaint}. `etcd --help` gives its form.")
    return vetting


def require_read(agent: Agent, installation: Installation, values: Values) -> Types:
    """Not every flag has a key in a config file."""
    places = {flag: list(place_of(flag)) for flag, value in values.items() if value is not None}
    if not (installation.config_file and places):
        return {}
    types = retrying(lambda: agent(config_types, _pid_of(installation), places))
    if unread := [flag for flag, go_type in types.items() if go_type is None]:
        raise RemedyError(
            f"The etcd of {installation.name} has no key for {', '.join(unread)} in a config file, and with "
            f"{installation.config_file} it ignores flags and variables. Leave that out, or start etcd without a "
            "config file."
        )
    return {flag: go_type for flag, go_type in types.items() if go_type}


def _require_start(agent: Agent, installation: Installation, changes: Values, types: Types) -> None:
    """Most values are checked only as etcd starts, and some only against each other."""
    present: dict[str, Any] = {flag: setting.value for flag, setting in installation.settings.items()}
    wanted = {flag: value for flag, value in {**present, **changes}.items() if value is not None}
    if path := installation.config_file:
        text = retrying(lambda: agent(read_files, [path]))[path] or ""
        present, wanted = _as_json(text), _as_json(in_config_file(text, path, changes, types))
    complaint = retrying(lambda: agent(complaint_about, _pid_of(installation), wanted, present, bool(path)))
    if not complaint:
        return
    advice = "`etcd --help` gives each setting's form."
    if twins := [flag for flag in re.findall(r"--([a-z][\w-]+)", complaint) if flag in wanted and flag not in changes]:
        advice = f"{twins[0]} is set already. Change that one, or remove it in the same run with {twins[0]}=null."
    raise RemedyError(
        f"The etcd of {installation.name} would not start with this {', '.join(changes)}: {complaint}. {advice}"
    )


def _as_json(text: str) -> dict[str, Any]:
    """YAML can hold dates."""
    return dict(json.loads(json.dumps(load_mapping(text), default=str)))


def _pid_of(installation: Installation) -> int:
    if installation.pid is None:
        raise RemedyError(
            f"{installation.name} is not running, so its flags cannot be checked. Start it, then run this again."
        )
    return installation.pid


def require_probed_port(installation: Installation, changes: Values) -> None:
    """Every member would come back, and minutes later kubelet would kill them all."""
    if installation.liveness_seconds is None or _METRICS not in changes:
        return
    old, new = (
        set(re.findall(r"(https?)://[^,]*:(\d+)", urls or ""))
        for urls in (installation.value(_METRICS), changes[_METRICS])
    )
    if old and not old & new:
        raise RemedyError(
            f"kubelet probes {installation.name} at {installation.value(_METRICS)}, and would kill it without that. "
            f"Keep that scheme and port in {_METRICS}."
        )
