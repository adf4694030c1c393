"""The `leader_election` workflow for a file on the task's host."""

from __future__ import annotations

import contextlib
import posixpath
import uuid
from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import RemedyError, ReplyLostError, TransientError
from ...module_utils._node import component
from .._base.report import Report
from .._base.retry import retrying
from .._base.yaml_text import YamlText
from .._discovery.settings import from_flags, load_mapping
from .._kubernetes.api import Kube
from .._kubernetes.kubeadm import keep_across_upgrades
from .._kubernetes.node import Node
from .._kubernetes.objects import Object, path_of
from .._platforms.registry import control_plane_of
from .command import Command
from .holding import LeaseWatch, NotInEffectError
from .manifest import Edit, edit_manifest, liveness_probe, process_signature
from .owners import KUBEADM_SECTIONS
from .pods import config_volume, election_section, is_on_node
from .programs import KUBERNETES_FLAGS, field_of_flag
from .timings import PROFILES, Timings, go_duration
from .tuning import Request, check_and_report


class FileTuning:
    def __init__(self, node: Node, kube: Kube | None, request: Request, report: Report) -> None:
        self._node = node
        self._given_kube = kube
        self._request = request
        self._report = report
        self._file: dict[str, Any] = {}

    def run(self, path: str) -> None:
        report, file = self._report, self._read(path)
        edit = edit_manifest(YamlText(file["text"], file["path"]), file["path"], self._request, self._config_of)
        self._refuse_overrides(edit)
        check_and_report(edit.tuning, self._request.goal, self._replicas(edit), edit.owner, report)
        if edit.text != file["text"]:
            report.add_changed_lines(file["path"], file["text"], edit.text)
            self._apply(edit)
        report.result["after"] = edit.tuning.after.as_dict()
        self._keep_across_upgrades(edit)

    def _keep_across_upgrades(self, edit: Edit) -> None:
        command, differs = edit.tuning.new, bool(edit.tuning.differences)
        if command is None:
            # Only a scheduler's configuration file has no command.
            if differs and self._file["schedulers"]:
                self._warn_of_installer("kube-scheduler", edit)
            return
        section = edit.owner and edit.owner.kubeadm_section
        if not section or command.executable not in KUBEADM_SECTIONS:
            return
        if self._kube or differs:
            defaults = {} if command.value("config") else _as_flags(PROFILES["default"], command.flags)
            flags = _as_flags(edit.tuning.after, command.flags)
            keep_across_upgrades(self._kube, self._report, [section], flags, defaults)
        if differs and self._file["static"]:
            self._warn_of_installer(command.executable, edit)

    def _warn_of_installer(self, program: str, edit: Edit) -> None:
        if warning := control_plane_of(self._file["kubernetes_files"]).lease_warning:
            self._report.warn_at_end(warning(program, _as_flags(edit.tuning.after, KUBERNETES_FLAGS)))

    @property
    def _kube(self) -> Kube | None:
        """The node's own kubeconfig is used only for a file that something on the node runs from."""
        return self._given_kube or (self._node.api if self._file["static"] or self._file["schedulers"] else None)

    def _read(self, path: str) -> dict[str, Any]:
        self._file = dict(self._node.call(component.read, path=path))
        if self._file["unfinished"] and self._report.check_mode:
            self._report.warn(f"A real run would first finish or undo an interrupted change of {path}.")
        elif self._file["unfinished"]:
            self._report.progress(f"finishing or undoing an interrupted change of {path}")
            self._report.changed = True
            kept = self._recover_job()["outcome"] == "healthy"
            self._report.warn(f"An interrupted change of {path} was {'finished' if kept else 'undone'}.")
            self._file = dict(self._node.call(component.read, path=path))
        if self._file["text"] is None:
            raise RemedyError(f"path: {path} does not exist on the task's host. Check the path.")
        return self._file

    def _config_of(self, pod_spec: Mapping[str, Any], command: Command) -> Mapping[str, Any] | None:
        volume, path = config_volume(pod_spec, command) or ({}, "")
        if not self._file["static"] or "hostPath" not in volume:
            return None
        host_path = posixpath.normpath(posixpath.join(volume["hostPath"]["path"], path))
        return election_section(self._node.call(component.read, path=host_path)["text"])

    def _refuse_overrides(self, edit: Edit) -> None:
        """Refuse an edit that another file or a flag would override."""
        for path, text in self._file["neighbours"].items() if edit.document["kind"] == "Pod" else []:
            if _pod_name(load_mapping(text)) == _pod_name(edit.document):
                raise RemedyError(
                    f"{path} defines the same pod, and kubelet may run it in place of {self._file['path']}. "
                    "Move it out of that folder."
                )
        for scheduler in self._file["schedulers"]:
            flags = [
                flag for flag in from_flags(scheduler["argv"], "") if field_of_flag(flag) in edit.tuning.differences
            ]
            if flags:
                raise RemedyError(
                    f"The scheduler runs with --{flags[0]}, which wins over {self._file['path']}. "
                    "Give the path of its manifest instead."
                )

    def _replicas(self, edit: Edit) -> int:
        if edit.document["kind"] in ("Deployment", "StatefulSet"):
            return int(edit.document["spec"].get("replicas", 1))
        if self._request.goal.profile != "single_node":
            return 1
        if not self._kube or edit.document["kind"] == "DaemonSet":
            self._report.warn("The number of replicas cannot be seen from here. single_node is safe only with one.")
            return 1
        namespace, name = _pod_name(edit.document) if edit.tuning.old else ("kube-system", "kube-scheduler")
        pods = self._kube.items(path_of("Pod", namespace))
        return sum(pod["metadata"]["name"] == f"{name}-{pod['spec'].get('nodeName')}" for pod in pods)

    def _apply(self, edit: Edit) -> None:
        file, report, timeout = self._file, self._report, self._request.wait_timeout
        is_static_pod = file["static"] and edit.document["kind"] == "Pod"
        runs_here = is_static_pod or any(scheduler["in_pod"] for scheduler in file["schedulers"])
        if timeout is not None and is_static_pod and not file["kubelet_runs"]:
            raise RemedyError("kubelet is not running, so the pod would not restart. Start it, or set wait: false.")
        if edit.tuning.old is None and (timeout is None or not runs_here):
            report.warn("A scheduler reads this file only when it starts. Restart it.")
        if report.check_mode:
            report.changed = True
        elif timeout is None or not runs_here:
            self._replace({"before": file["text"], "after": edit.text})
        else:
            self._restart(edit, timeout)

    def _restart(self, edit: Edit, timeout: float) -> None:
        file, report, tuning = self._file, self._report, edit.tuning
        command = tuning.new or Command({"command": file["schedulers"][0]["argv"]})
        watch = self._watch(edit, command)
        old, new = process_signature(tuning.old or command), process_signature(command)
        job = {"timeout": timeout, "probe": liveness_probe(edit.document, command)}
        report.progress(f"restarting {command.executable or command.name} with {tuning.after}")
        record = self._replace({"before": file["text"], "after": edit.text, "old": old, "new": new, **job})
        if record["outcome"] != "healthy":
            raise self._failure(record["cause"], record["outcome"] == "restored")
        report.result["verified"] = "process"
        try:
            if watch and watch.confirm(tuning, lambda holder: is_on_node(holder, file["hostname"]), timeout):
                report.result["verified"] = "lease"
        except ReplyLostError as error:
            report.warn(f"The lease could not be checked: {error}.")
        except (NotInEffectError, TransientError) as error:
            report.progress(f"restoring {file['path']}")
            record = self._replace({"before": edit.text, "after": file["text"], "old": new, "new": old, **job})
            raise self._failure(str(error), record["outcome"] == "healthy") from None

    def _watch(self, edit: Edit, command: Command) -> LeaseWatch | None:
        section = edit.document.get("leaderElection") or {}
        name = section.get("resourceName") or command.lease_name
        namespace = section.get("resourceNamespace") or command.value("leader-elect-resource-namespace")
        cause = "no Lease of this program is known, or no way to the API"
        try:
            if name and self._kube:
                watch = LeaseWatch(self._kube, namespace or "kube-system", name, self._report)
                if watch.old_holder:
                    return watch
                cause = f"nobody holds {name}"
        except RemedyError as error:
            cause = str(error)
        self._report.warn(f"Only the process is checked, not its lease: {cause}.")
        return None

    def _replace(self, job: dict[str, Any]) -> dict[str, Any]:
        job = {"id": uuid.uuid4().hex, "path": self._file["path"], **job}
        try:
            record: dict[str, Any] = self._node.call(component.replace, job=job)
        except ReplyLostError as error:
            self._report.changed = True
            self._report.progress(f"lost touch with the host ({error}); the change goes on by itself")
            record = self._recover_job() if "timeout" in job else {}
            if record.get("id") != job["id"]:
                raise RemedyError(f"The change may not have reached the host: {error}. Run this again.") from None
        self._report.changed = True
        return record

    def _recover_job(self) -> dict[str, Any]:
        with contextlib.suppress(TransientError):
            timeout = self._request.wait_timeout or 60.0
            return dict(retrying(lambda: self._node.call(component.recover_job, path=self._file["path"]), timeout))
        raise RemedyError("The host is out of reach. Run this again once it is back.")

    def _failure(self, cause: str, restored: bool) -> RemedyError:
        self._report.diff = None
        state = "are back and running" if restored else "could not be seen running either, so it may be DOWN"
        return RemedyError(
            f"The component of {self._file['path']} did not come back with the new timings: {cause}. "
            f"The old settings {state}. Its log is under /var/log/pods.",
            tolerated_outage=None,
            worst_failover=None,
            verified=None,
        )


def _as_flags(timings: Timings, spelling: Mapping[str, str]) -> dict[str, str]:
    return {spelling[name]: go_duration(seconds) for name, seconds in timings.as_dict().items()}


def _pod_name(pod: Object) -> tuple[str, str]:
    metadata = pod.get("metadata") or {}
    return metadata.get("namespace", "default"), metadata.get("name", "")
