"""The `timing` workflow."""

from __future__ import annotations

from typing import Any

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.operations import Operations
from .._kubernetes.api import Kube
from .._kubernetes.kubeadm import keep_etcd_settings
from .._kubernetes.node import Node
from .._members.local import Job, LocalMember
from .._members.reconfigure import Reconfigure, explained_by_fence
from .._members.restart import JobStep
from .._members.rolling import Pace
from .._members.settings import edit_settings
from .._model.cluster import Cluster, Member
from .._model.installation import Installation
from .._platforms.advice import require
from .._platforms.record import Task
from .._platforms.registry import platform_of
from .._routes.etcd import Etcd
from . import openshift, policy
from .policy import Timing, TimingOptions

_STANDARD = policy.PROFILES["standard"]


def run_timing(etcd: Etcd, kube: Kube | None, node: Node, options: TimingOptions | None, pace: Pace) -> None:
    if options and etcd.host:
        LocalMember(etcd).recover(pace.wait_timeout)
    with explained_by_fence(etcd):
        cluster = etcd.look()
    found = etcd.installations(cluster)
    current = _observe(etcd, cluster, found)
    if options is None:
        return
    platform = platform_of(found[0] if found else None)
    if kube and (platform.has_etcd_operator or not found) and openshift.is_present(kube):
        openshift.set_speed(kube, etcd, options, current, pace.wait_timeout, pace.allow_downtime)
        return
    if current and options.applied_to(current) == current and not platform.uses_kubeadm_config:
        return
    if found:
        require(found[0], Task.CHANGE_SETTINGS, values=options.applied_to(current or _STANDARD).as_flags())
    change = TimingChange(etcd, cluster, options, pace)
    with explained_by_fence(etcd):
        change.run()
    api = kube or (node.api if platform.uses_kubeadm_config else None)
    if api or change.is_needed:
        keep_etcd_settings(found[0], api, etcd.report, change.target.as_flags(), _STANDARD.as_flags())


def _observe(etcd: Etcd, cluster: Cluster, found: list[Installation]) -> Timing | None:
    timings = {policy.timing_of(one) for one in found}
    if len(timings) > 1:
        listed = ", ".join(f"{one.name} {policy.timing_of(one)}" for one in found)
        etcd.report.warn(f"The members' timings differ ({listed}). They should be the same on all.")
    current = timings.pop() if len(timings) == 1 else None
    pages = etcd.call(Operations.metrics, [member.endpoint for member in cluster.serving])
    round_trip = policy.slowest_round_trip(pages.values())
    etcd.report.result.update(
        member=found[0].name if len(found) == 1 else None,
        before=policy.in_seconds(current),
        after=policy.in_seconds(current),
        round_trip=round_trip and round(round_trip, 6),
        suggested=None if round_trip is None else policy.in_seconds(policy.suggest(round_trip)),
    )
    return current


class TimingChange(Reconfigure):
    def __init__(self, etcd: Etcd, look: Cluster, options: TimingOptions, pace: Pace) -> None:
        super().__init__(etcd, "the timing change", look, pace)
        self._options = options
        self._current = self.target = _STANDARD

    @property
    def is_needed(self) -> bool:
        return self._current != self.target

    def plan_job(self, cluster: Cluster, member: Member, installation: Installation) -> Job | None:
        report, current = self.report, policy.timing_of(installation)
        if current is None:
            raise RemedyError(f"The timing of {installation.name} in {installation.origin} is not a plain number.")
        self._current, self.target = current, (target := self._options.applied_to(current))
        report.result.update(before=policy.in_seconds(current), after=policy.in_seconds(current))
        if not self.is_needed:
            return None
        policy.require_safe_step(current, target)
        if (round_trip := report.result["round_trip"]) and target.election < 10_000 * round_trip:
            report.warn(f"An election timeout of {target.election} ms is under ten round trips. Expect elections.")
        if target.election < current.election:
            report.warn(f"This shortens the election timeout from {current.election} ms, so elections start sooner.")
        values = {flag: text for flag, text in target.as_flags().items() if text != current.as_flags()[flag]}
        files = edit_settings(self.local.host.agent, installation, values)
        edited = " and ".join(file["path"] for file in files)
        return self.job(cluster, installation, values, files, f"stopping {member.name} to set {target} in {edited}")

    def predict(self, cluster: Cluster, step: JobStep) -> None:
        self._show(step.member, self.target)

    def restarted(self, cluster: Cluster, record: dict[str, Any]) -> None:
        self._show(record["member"]["name"], self.target)
        self.report.result["downtime_seconds"] = record.get("downtime_seconds")

    def _show(self, member: str, after: Timing) -> None:
        self.report.result["after"] = policy.in_seconds(after)
        # Not the files themselves, which can hold tokens and passwords.
        self.report.diff = {"before": f"{member}: {self._current}\n", "after": f"{member}: {after}\n"}
