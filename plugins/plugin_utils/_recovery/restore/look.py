"""The first phase of a restore: what does this host have?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ....module_utils._errors import RemedyError
from ....module_utils._etcd.connection import parse_endpoints
from ....module_utils._host.survey import survey as survey_host
from ....module_utils._recovery import calls
from ....module_utils._recovery.encryption import encryption_keys
from ..._base.agent import Agent
from ..._copies.table import SURVIVORS
from ..._discovery import hosts
from ..._discovery.apiservers import apiservers as apiservers_of
from ..._members.installation import require_one_directory
from ..._members.local import require_restartable
from ..._model.installation import Installation
from ..._platforms.advice import require
from ..._platforms.record import Task
from .model import Host, Json, RestoreOptions

# Long enough for a read on a busy cluster. A member without quorum never answers.
PROBE_TIMEOUT = 3.0


def look(agent: Agent, access: Mapping[str, Any], options: RestoreOptions) -> Json:
    """`member` is None on a host without etcd, which may still run an apiserver."""
    survey = agent(survey_host)
    found, privileged = hosts.installations(survey), survey["privileged"]
    kubernetes = {
        "apiservers": [url for urls in hosts.apiserver_endpoints(survey) for url in urls],
        "encryption_keys": _encryption_keys(agent, survey) if options.source != SURVIVORS and privileged else None,
    }
    if not found and privileged:
        return {"member": None, **kubernetes}
    wanted = parse_endpoints(access["endpoints"] or [])
    installation = hosts.choose(found, wanted, privileged) or hosts.choose(found, [], privileged)
    if installation is None:
        raise RemedyError("No etcd was found on this host.")
    _require_restorable(installation, options, privileged)
    site = {
        "member": installation.for_host(),
        "tools": installation.tools,
        "manifest": installation.manifest,
        "discovered": installation.connection(),
    }
    configured = installation.initial_cluster
    election = installation.value("election-timeout")
    state = agent(
        calls.examine,
        site,
        {**access, "timeout": PROBE_TIMEOUT},
        [url for urls in configured.values() for url in urls],
        int(election) / 1000 if election.isdecimal() else 1.0,
    )
    member = Host(
        host="",
        name=installation.name,
        peer_urls=installation.peer_urls,
        endpoint=installation.client_urls[0],
        configured=configured,
        site=site,
        **state,
    )
    return {"member": asdict(member), "client_urls": installation.client_urls, **kubernetes}


def _require_restorable(installation: Installation, options: RestoreOptions, privileged: bool) -> None:
    if options.source == SURVIVORS:
        require(installation, Task.RECOVER_QUORUM)
    else:
        require(installation, Task.RESTORE, file=options.source)
    require_restartable(installation)
    require_one_directory(installation)
    if not privileged:
        raise RemedyError(f"Restoring {installation.name} needs root. Use become.")
    if installation.value("force-new-cluster").lower() not in ("", "false"):
        source = installation.settings["force-new-cluster"].source
        raise RemedyError(f"With force-new-cluster, {installation.name} would drop its peers. Remove it from {source}.")


def _encryption_keys(agent: Agent, survey: Json) -> list[str] | None:
    """None where no apiserver is found, or its configuration is not."""
    found = {one.flags.get("encryption-provider-config", "") for one in apiservers_of(survey)}
    return (agent(encryption_keys, max(found)) if max(found) else []) if found else None
