"""A restore's plan, and one host's part of each phase."""

from __future__ import annotations

import os
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleError

from ....module_utils._errors import RemedyError, TransientError
from ....module_utils._quantities import MIB, format_size
from ....module_utils._recovery import calls
from ....module_utils._recovery.site import snapshot_in
from ..._archive.transit import Transit
from ..._archive.unpacking import Unpacker
from ..._base import owners
from ..._base.agent import Agent, P, R
from ..._base.report import Report
from ..._base.retry import retrying
from ..._copies.table import SURVIVORS
from ..._routes.transfer import Transfer
from . import gate, planning, stored, survivors
from .look import PROBE_TIMEOUT
from .model import Host, Json, RestoreOptions, Source
from .progress import Progress, phases_of

_RECONNECT_TIMEOUT = 60.0
_SLOWEST_START = 10 * MIB
_SURVIVOR = "survivor"


def decide(progress: Progress, options: RestoreOptions, report: Report, transit: Transit) -> None:
    """The gate and the plan. What is known by the time of a refusal stays in the result, for the summary."""
    result, hosts = report.result, progress.reached
    if blocking := [host for host, look in progress.looks.items() if "msg" in look and "host_unreachable" not in look]:
        name, look = blocking[0], progress.looks[blocking[0]]
        node = name if look.get("takes_bundle") else None
        raise RemedyError(f"{name}: {look['msg']}", node=node, choices=look.get("choices", []))
    gate.require_one_cluster(hosts)
    # Dropped if this run is refused, since no other would release their fences and remove their snapshots.
    result["abandoned"] = {} if report.check_mode else planning.abandoned_attempts(hosts)
    if not options.source:
        raise RemedyError("Set remedy_restore_from to survivors, a backup, a folder of backups or a snapshot file.")
    resumable = planning.interrupted(hosts, options)
    files_first = options.files and not resumable and not progress.files_from
    if resumable:
        plan, hosts = resumable
    else:
        source = _source_of(progress, options, report, transit)
        if files_first:
            if not source.backup:
                raise RemedyError(f"{options.source} is a snapshot alone. remedy_restore_files needs a backup.")
            result["files_from"] = source.backup
            if way := gate.way_to_better_data(hosts, progress.outside, source, options):
                lacking = [host.host for host in hosts if host.lacks_files]
                result.update(only_files=way, hosts=lacking, newer_on=source.newer_on)
                return
        plan = planning.new_plan(uuid.uuid4().hex[:12], options, hosts, source, time.time(), progress.outside)
        gate.require_no_quorum_outside(progress.outside, options, plan.left_out_can_elect)
    result.update(plan=asdict(plan), resumed=bool(resumable), hosts=[host.host for host in hosts])
    if not resumable:
        gate.require_no_quorum(hosts, options)
        gate.require_fit(hosts, source)
        # The backup's files bring its keys.
        gate.require_encryption_keys(source, {} if files_first else progress.encryption_keys, options)
    if report.check_mode:
        report.changed = True
        return
    gate.require_consent(options)
    if files_first:
        return
    result["phases"] = list(phases_of(plan, bool(resumable)))
    result["ask_again"] = list(progress.asked_outside) if plan.left_out_can_elect and not resumable else []


def _source_of(progress: Progress, options: RestoreOptions, report: Report, transit: Transit) -> Source:
    if progress.files_from:
        # The data must be from the same backup as the files.
        return Source(**progress.plan.source)
    if options.source != SURVIVORS:
        return stored.open_source(options, progress.reached, Unpacker(options.identity, transit, report))
    gate.require_no_quorum(progress.reached, options)
    gate.require_no_quorum_outside(progress.outside, options)
    source = survivors.choose(progress.reached, options.survivor, progress.outside)
    transit.require_room(source.size)
    return source


def drop_abandoned(name: str, progress: Progress, agent: Agent, report: Report) -> None:
    site = next(host.site for host in progress.reached if host.host == name)
    report.progress("removing what an interrupted restore has left")
    report.changed = True
    retrying(lambda: agent(calls.abandon, site, progress.decision["abandoned"][name]))


class HostPhases:
    """One host's part of the phases that follow the plan."""

    def __init__(
        self,
        name: str,
        progress: Progress,
        options: RestoreOptions,
        agent: Agent,
        transfer: Transfer,
        report: Report,
        access: Mapping[str, Any],
        transit: Transit,
        wait_timeout: float,
    ) -> None:
        self._name, self._progress, self._options = name, progress, options
        self._agent, self._transfer, self._report = agent, transfer, report
        self._access, self._transit, self._wait_timeout = dict(access), transit, wait_timeout
        self._plan, self._hosts = progress.plan, progress.hosts
        self._site: Json = next((host.site for host in self._hosts if host.host == name), {})
        self._start_timeout = min(wait_timeout, 120 + self._plan.source["size"] / _SLOWEST_START)

    def run(self, phase: str) -> None:
        work: dict[str, Callable[[], object]] = {
            "stop_first": self._stop_first,
            "extract": self._extract,
            "stage": self._stage,
            "stop": self._stop,
            "switch": self._switch,
            "prove": self._prove,
            "finish": self._finish,
        }
        self._report.result["value"] = work[phase]()

    def _stop_first(self) -> Json | None:
        """Only once all have stopped is it certain whose log is the newest."""
        self._begin()
        return self._stop()

    def _extract(self) -> Json | None:
        source = survivors.choose(self._progress.stopped_hosts(), self._options.survivor, self._progress.outside)
        if source.host != self._name:
            return None
        self._report.progress(
            "copying the database" if source.database_only else "replaying the log in a copy of the data"
        )
        snapshot = self._call(calls.extract, self._site, self._plan.id, asdict(source), self._wait_timeout)
        if len(self._hosts) > 1:
            self._report.progress(f"fetching {format_size(snapshot['size'])} for the other hosts")
            self._transferring(self._fetch_survivor)
        return asdict(source) | {key: snapshot[key] for key in ("revision", "size", "alarms")}

    def _stage(self) -> str:
        source = self._source
        if self._plan.origin != SURVIVORS:
            self._begin()
        if source["host"] != self._name:
            self._report.progress(f"receiving {format_size(source['size'])}")
            local = self._transit.path_of(_SURVIVOR) if source["host"] else source["path"]
            self._transferring(lambda: self._deliver(local))
        self._report.progress("making the new data beside the old")
        return self._call(calls.stage, self._site, asdict(self._plan) | {"source": source})

    def _fetch_survivor(self) -> None:
        with self._transit.create(_SURVIVOR) as target:
            target.writelines(self._transfer.pieces(snapshot_in(self._plan.id)))

    def _deliver(self, local: str) -> None:
        if not self._transit.holds(local):
            self._transfer.upload(local, snapshot_in(self._plan.id))
            return
        with self._transit.open(local) as source:
            self._transfer.send(source, snapshot_in(self._plan.id))

    def _stop(self) -> Json | None:
        self._report.progress("stopping the member, and keeping it from starting")
        peers = [url for host in self._hosts if host.host != self._name for url in host.peer_urls]
        notes = {"peers": peers, "origin": self._plan.origin, "identity": self._options.identity}
        must_not_serve = [] if self._options.allow_rollback else self._host.asked
        return self._call(calls.hold, self._site, self._plan.id, notes, self._last_restore, self._probe, must_not_serve)

    def _switch(self) -> str | None:
        plan, left_out = self._plan, []
        if not self._progress.decision["resumed"] and plan.left_out_can_elect:
            try:
                gate.require_no_quorum_outside(self._progress.outside_now, self._options, left_out_can_elect=True)
            except RemedyError as error:
                raise RemedyError(str(error), refused=True) from None
            asked = {url for host in self._hosts for url in host.asked}
            left_out = sorted(asked - {url for host in self._hosts for url in self._client_urls(host)})
        self._report.progress("starting the member on the new data")
        self._report.changed = True
        return self._call(calls.switch, self._site, asdict(plan) | {"source": self._source}, self._probe, left_out)

    def _client_urls(self, host: Host) -> list[str]:
        """With the one that the others have guessed from its peer URL."""
        known = self._progress.looks[host.host]["value"]["client_urls"]
        return [*known, *calls.client_urls_like(host.endpoint, host.peer_urls)]

    def _prove(self) -> Json:
        """Apart from the start, since with few forks no host may wait for quorum before all have started."""
        endpoints = [host.endpoint for host in self._hosts] if self._name == self._hosts[-1].host else []
        self._report.progress("writing a test key, and comparing the members" if endpoints else "waiting for quorum")
        return self._call(calls.prove, self._site, self._access, endpoints, self._start_timeout)

    def _finish(self) -> Json:
        self._transit.clear()
        if not self._progress.switched:
            if self._site:
                self._report.progress("putting the member back as it was")
                self._call(calls.abandon, self._site, self._plan.id)
            return {}
        if self._progress.failure(before="finish"):
            return {}
        outcome = self._revive_kubernetes()
        if self._site:
            self._call(calls.finish, self._site, self._plan.id)
        return outcome

    def _revive_kubernetes(self) -> Json:
        if not self._progress.has_our_apiserver(self._name):
            return {}
        # Under kubelet, all of it has just been restarted with the member.
        restart = self._site.get("member", {}).get("runs_under") != "kubelet"
        self._report.progress("restarting Kubernetes' control plane" if restart else "waiting for the apiserver")
        try:
            self._call(calls.revive_kubernetes, restart, self._start_timeout)
        except RemedyError as error:
            return {"kubernetes": str(error)}
        return {"kubernetes": ""}

    def _begin(self) -> None:
        self._report.progress("preparing")
        self._report.changed = True
        # Each phase has a worker of its own. Their parent is the run.
        login_uid, owner = self._transferring(self._transfer.login_uid), owners.of_process(os.getppid())
        self._call(calls.begin, self._site, self._plan.id, self._last_restore, login_uid, owner)

    @property
    def _host(self) -> Host:
        return next(host for host in self._hosts if host.host == self._name)

    @property
    def _last_restore(self) -> str | None:
        """The one in the host's journal when the plan was made."""
        return self._host.restore.get("id")

    @property
    def _probe(self) -> Json:
        return self._access | {"timeout": PROBE_TIMEOUT}

    @property
    def _source(self) -> Json:
        return next(filter(None, self._progress.values("extract").values()), self._plan.source)

    def _call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._retrying(lambda: self._agent(function, *args, **kwargs))

    def _transferring(self, work: Callable[[], R]) -> R:
        def attempt() -> R:
            try:
                return work()
            except AnsibleError as error:
                raise TransientError(f"The connection to the host failed ({str(error).strip()[:200]}).") from None
            except OSError as error:
                raise RemedyError(f"The snapshot cannot be passed on by the controller: {error.strerror}.") from None

        return self._retrying(attempt)

    def _retrying(self, work: Callable[[], R]) -> R:
        """The timeout counts from the first failure, since a step can take longer than that."""
        try:
            return work()
        except TransientError as error:
            self._report.waiting(str(error))
        return retrying(work, min(self._wait_timeout, _RECONNECT_TIMEOUT), self._report.waiting)
