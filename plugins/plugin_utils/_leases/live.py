"""The `leader_election` workflow for a live Deployment, StatefulSet or DaemonSet."""

from __future__ import annotations

import contextlib
import functools
import json
import time
from collections.abc import Callable
from typing import Any

import yaml

from ...module_utils._errors import RemedyError, ReplyLostError, TransientError
from .._base.report import Report
from .._base.retry import retrying
from .._kubernetes.api import ApiError, Kube
from .._kubernetes.objects import Object, is_ready, path_of
from . import rollout
from .command import Command
from .holding import LeaseWatch
from .lookup import Objects
from .owners import owner_of
from .pods import PodIndex, holder_of
from .tuning import Request, Tuning, check_and_report, choose_container, pod_spec_of, refuse_operator, tune_container

# This annotation keeps the old settings until the new ones work, so that a later run can restore them.
_UNDO = "remedy.etcd/leader-election-undo"
_UNDO_FORMAT = 1
_SETTINGS = ("command", "args", "env")
_TIMEOUT = 60.0
# A container without a readiness probe counts as available even if it is about to crash.
_STABLE_SECONDS = 5.0


class LiveTuning:
    def __init__(self, kube: Kube, request: Request, report: Report) -> None:
        self._kube = kube
        self._request = request
        self._report = report
        self._namespace = request.namespace or ""
        self._path = path_of(request.kind or "", request.namespace, request.name)
        self._subject = f"{request.kind} {request.namespace}/{request.name}"
        self._tuning: Tuning | None = None
        self._watch: LeaseWatch | None = None

    def run(self) -> None:
        timeout = self._request.wait_timeout
        if timeout is not None and _UNDO in self._get()["metadata"].get("annotations", {}):
            self._recover_job(timeout)
        workload = self._update(self._tune)
        tuning = self._tuning
        if tuning is None:
            return
        if tuning.differences and not self._report.check_mode and timeout is not None:
            if reason := rollout.why_manual(workload):
                self._report.warn(
                    f"The pods of {self._subject} keep the old timings until they are replaced: {reason}."
                )
            else:
                self._verify_or_restore(tuning, timeout)
        self._report.result["after"] = tuning.after.as_dict()

    def _tune(self, workload: Object) -> bool:
        request, owner = self._request, owner_of(workload)
        refuse_operator(owner, self._subject)
        command = choose_container([workload], request, self._subject)[1]
        read_config = functools.partial(Objects(self._kube).config_of, self._namespace)
        tuning = tune_container(workload, command, request.goal, read_config)
        if self._tuning and not tuning.differences:
            # Our own write arrived, and only its reply was lost.
            self._report.changed = True
            return False
        self._tuning = tuning
        check_and_report(tuning, request.goal, rollout.wanted_replicas(workload), owner, self._report)
        if not tuning.differences:
            return False
        # After a conflict, this plan replaces the last.
        self._report.diff = None
        self._report.add_changed_lines(self._subject, _settings_text(command), _settings_text(tuning.new or command))
        if request.wait_timeout is not None and not self._report.check_mode and not rollout.why_manual(workload):
            self._watch = self._watch or self._find_lease(workload)
            undo = {"format": _UNDO_FORMAT, "name": command.name} | {
                key: command.container.get(key) for key in _SETTINGS
            }
            workload["metadata"].setdefault("annotations", {})[_UNDO] = json.dumps(undo)
        else:
            workload["metadata"].get("annotations", {}).pop(_UNDO, None)
        return True

    def _verify_or_restore(self, tuning: Tuning | None, timeout: float) -> None:
        try:
            self._await_rollout(timeout)
            # Every replica has been restarted by now, whichever holds the lease.
            held = bool(tuning and self._watch and self._watch.confirm(tuning, lambda _holder: True, timeout))
        except (ReplyLostError, ApiError) as error:
            raise RemedyError(
                f"The rollout of {self._subject} could not be followed: {error}. Run this again."
            ) from None
        except RemedyError as error:
            raise self._restore(str(error), timeout) from None
        self._update(lambda workload: bool(workload["metadata"].get("annotations", {}).pop(_UNDO, None)))
        self._report.result["verified"] = "lease" if held else "process"

    def _recover_job(self, timeout: float) -> None:
        if self._report.check_mode:
            self._report.warn(f"A real run would first finish or undo an interrupted change of {self._subject}.")
            return
        self._report.progress(f"finishing or undoing an interrupted change of {self._subject}")
        self._verify_or_restore(None, timeout)
        self._report.warn(f"An interrupted change of {self._subject} was finished.")

    def _await_rollout(self, timeout: float) -> None:
        """Until the same new pods have been ready for a while without a restart."""
        since: dict[str, float] = {}

        def look() -> None:
            workload = self._get()
            pods = [pod for pod in self._pods(workload) if rollout.is_current(pod, workload)]
            if crashing := [pod["metadata"]["name"] for pod in pods if rollout.is_crashing(pod)]:
                raise RemedyError(f"its pod {crashing[0]} keeps crashing")
            if obstacle := rollout.obstacle(workload):
                since.clear()
                raise TransientError(f"{self._subject} has {obstacle}")
            state = str([(pod["metadata"]["name"], rollout.restarts(pod)) for pod in pods])
            if pods and time.monotonic() - since.setdefault(state, time.monotonic()) < _STABLE_SECONDS:
                raise TransientError(f"the pods of {self._subject} have only just started")

        retrying(look, timeout + _STABLE_SECONDS, self._report.waiting)

    def _restore(self, cause: str, timeout: float) -> RemedyError:
        def put_back(workload: Object) -> bool:
            undo = json.loads(workload["metadata"].get("annotations", {}).pop(_UNDO, "{}"))
            if undo.get("format") != _UNDO_FORMAT:
                raise RemedyError(f"{self._subject} did not come back ({cause}), and its old settings are gone.")
            for container in pod_spec_of(workload)["containers"]:
                if container["name"] == undo["name"]:
                    container.update({key: undo[key] for key in _SETTINGS})
            return True

        self._report.progress(f"restoring {self._subject}")
        workload = self._update(put_back)
        self._report.diff = None
        try:
            # A StatefulSet waits for a broken pod to become ready, even to replace it.
            for pod in self._pods(workload) if workload["kind"] == "StatefulSet" else []:
                if not rollout.is_current(pod, self._get()) and not is_ready(pod):
                    self._kube.request("DELETE", path_of("Pod", self._namespace, pod["metadata"]["name"]))
            self._await_rollout(timeout)
            state = "are back and running"
        except RemedyError as error:
            state = f"are back, but {error}"
        return RemedyError(
            f"{self._subject} did not come back with the new timings: {cause}. The old settings {state}.",
            tolerated_outage=None,
            worst_failover=None,
        )

    def _update(self, change: Callable[[Object], bool]) -> Object:
        """Read, change and write, again after each conflict. `change` returns whether there is anything to write."""

        def attempt() -> Object:
            workload = self._get()
            if change(workload):
                if not self._report.check_mode:
                    self._kube.replace(self._path, workload)
                self._report.changed = True
            return workload

        return retrying(attempt, _TIMEOUT, self._report.waiting)

    def _get(self) -> Object:
        workload: Object | None = self._kube.get(self._path)
        if workload is None:
            raise RemedyError(f"{self._subject} does not exist at {self._kube.server}. Check kind, namespace and name.")
        return workload

    def _pods(self, workload: Object) -> list[Object]:
        selector = rollout.label_selector(workload["spec"]["selector"])
        return list(self._kube.items(path_of("Pod", self._namespace), labelSelector=selector))

    def _find_lease(self, workload: Object) -> LeaseWatch | None:
        """The lease that the container holds now. Its namespace is the pod's, or else usually kube-system."""
        pods, command = self._pods(workload), self._tuning and self._tuning.old
        leases: list[Any] = []
        for namespace in dict.fromkeys([self._namespace, "kube-system"]):
            with contextlib.suppress(ApiError):
                leases += self._kube.items(path_of("Lease", namespace))
        index = PodIndex(leases)
        index.add(pods)
        held = [lease["metadata"] for lease in leases if holder_of(lease) and index.find(lease)]
        named = [one for one in held if command and one["name"] == command.lease_name]
        if len(named or held) != 1 or not (named or len(pod_spec_of(workload)["containers"]) == 1):
            self._report.warn(f"Only the rollout is checked, since it is not clear which lease {self._subject} holds.")
            return None
        return LeaseWatch(self._kube, (named or held)[0]["namespace"], (named or held)[0]["name"], self._report)


def _settings_text(command: Command) -> str:
    return yaml.safe_dump({key: command.container[key] for key in _SETTINGS if key in command.container}, width=2**16)
