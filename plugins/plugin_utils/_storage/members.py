"""What the storage tasks need to know of the host's member."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.connection import parse_endpoints
from ...module_utils._host.services import HostMember
from .._discovery import hosts
from .._discovery.installation import Installation
from .._host_route import Agent


def local_installation(agent: Agent, endpoints: list[str] | None) -> Installation:
    """The host's member, running or not. Endpoints only choose among several."""
    survey = agent("_host", {"operation": "survey", "arguments": {}}, True)
    found, privileged = hosts.installations(survey), survey["privileged"]
    chosen = hosts.choose(found, parse_endpoints(endpoints or []), privileged) or hosts.choose(found, [], privileged)
    if chosen is None:
        raise RemedyError("No etcd was found on this host.")
    return chosen


def for_host(installation: Installation) -> dict[str, Any]:
    member = HostMember(
        name=installation.name,
        endpoint=installation.client_urls[0],
        runs_under=installation.runs_under,
        unit=installation.unit or "",
        data_dir=installation.data_dir or "",
        container_data_dir=installation.container_data_dir,
    )
    return asdict(member)


def require_one_directory(installation: Installation) -> None:
    if wal_dir := installation.value("wal-dir"):
        raise RemedyError(
            f"{installation.name} keeps its log apart from its data (wal-dir is {wal_dir}), and only a data "
            "directory that holds both is handled."
        )
