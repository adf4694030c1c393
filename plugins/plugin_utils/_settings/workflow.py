"""The `settings` workflow: restart the host's member with them, clear NOSPACE if that is its cure, record them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ...module_utils._errors import RemedyError
from ...module_utils._recovery.tools import series_of
from .._kubernetes.api import Kube
from .._kubernetes.kubeadm import keep_etcd_settings
from .._kubernetes.node import Node
from .._members import gate
from .._members.guard import Guard
from .._members.local import Job, LocalMember
from .._members.reconfigure import Reconfigure, explained_by_fence
from .._members.restart import JobStep
from .._members.rolling import Pace, Rolling, Step
from .._members.settings import Types, Values, edit_settings
from .._model.cluster import Cluster, Member
from .._model.installation import Installation
from .._platforms.advice import require
from .._platforms.record import Task
from .._platforms.registry import platform_of
from .._routes.etcd import Etcd
from . import quota
from .completion import complete
from .values import QUOTA, Shown, differing, is_hidden, settings_of, shown
from .vetting import require_harmless, require_known, require_read, vet

# Other features' parts, which the action supplies.
CheckTiming = Callable[[Installation, Values], None]
Disarm = Callable[[Etcd, Guard, Cluster], Cluster]


def run_settings(
    etcd: Etcd,
    kube: Kube | None,
    node: Node,
    values: Values,
    pace: Pace,
    check_timing: CheckTiming,
    disarm: Disarm | None,
) -> None:
    report = etcd.report
    if values and etcd.host:
        LocalMember(etcd).recover(pace.wait_timeout)
    with explained_by_fence(etcd):
        cluster = etcd.look()
        installation = _installation(etcd, cluster, values)
    series = max(series_of(member.version) for member in cluster.members)
    completed = complete(installation, series, values)
    values = completed.values
    before = settings_of(installation, values)
    report.result.update(member=installation.name, before=before, after=before, disarmed=False, nospace=None)
    if not values:
        return
    platform = platform_of(installation)
    if differing(installation, values):
        require(installation, Task.CHANGE_SETTINGS, values=values)
        check_timing(installation, values)
        with explained_by_fence(etcd):
            SettingsChange(etcd, cluster, installation, values, pace).run()
    elif etcd.host and platform.may(Task.CHANGE_SETTINGS) and installation.pid:
        # What is written down may be a name that etcd ignores. That must not pass for having nothing to do.
        require_known(etcd.host.agent, installation, values)
        require_read(etcd.host.agent, installation, values)
    for note in completed.notes:
        report.warn_at_end(note)
    if disarm and QUOTA in values and cluster.alarmed("NOSPACE"):
        ClearAlarm(etcd, quota.effective(values[QUOTA]), pace, disarm).run()
    if cluster.alarmed("NOSPACE") and not report.result["disarmed"]:
        report.result["nospace"] = report.result["nospace"] or ("no quota was given" if disarm else "disarm is off")
        if platform.uses_kubeadm_config:
            # Not a warning: the last member's turn may yet clear the alarm and write it.
            report.result["kubeadm_config_pending"] = True
            return
    if report.changed or platform.uses_kubeadm_config:
        api = kube or (node.api if platform.uses_kubeadm_config else None)
        keep_etcd_settings(installation, api, report, completed.recorded, {})


def _installation(etcd: Etcd, cluster: Cluster, values: Values) -> Installation:
    """A kubeconfig shows every member's. Then one that lacks the settings is the one that counts."""
    found = etcd.installations(cluster)
    if not found:
        raise RemedyError("No member of this cluster was found on the task's host. Run it on a member's, with become.")
    return next((one for one in found if differing(one, values)), found[0])


class SettingsChange(Reconfigure):
    def __init__(self, etcd: Etcd, look: Cluster, installation: Installation, values: Values, pace: Pace) -> None:
        super().__init__(etcd, "the change of settings", look, pace)
        self._values = values
        # Known from `check` on, which comes before the plan that is carried out.
        self._types: Types = {}
        self.guard.mends_writes = True
        # A setting can be why the member is down. A new name cannot be that one, and could not be checked.
        own = next(member for member in look.members if installation.runs(member))
        self._repairs = not own.reachable and differing(installation, values).keys() <= installation.settings.keys()
        if self._repairs:
            self.guard.gate = functools.partial(gate.obstacles, repairing=own.id)

    def plan_job(self, cluster: Cluster, member: Member, installation: Installation) -> Job | None:
        before = settings_of(installation, self._values)
        self.report.result.update(before=before, after=before)
        if not (changes := differing(installation, self._values)):
            return None
        files = edit_settings(self.local.host.agent, installation, changes, self._types)
        if not files and all(is_hidden(installation, flag) for flag in changes):
            self.report.result.update(before=shown(self._values), after=shown(self._values))
            return None
        place = " and ".join(file["path"] for file in files) or "files that it has not read yet"
        announcement = f"stopping {member.name} to change {', '.join(changes)} in {place}"
        return self.job(cluster, installation, changes, files, announcement, self._repairs and not member.reachable)

    def check(self, cluster: Cluster, step: JobStep) -> None:
        member, installation = self.local.find(cluster)
        if self._repairs and not member.reachable:
            require_harmless(cluster, member, installation, differing(installation, self._values))
        else:
            warnings, self._types = vet(self.local.host.agent, cluster, member, installation, self._values)
            for warning in warnings:
                self.report.warn(warning)
        super().check(cluster, step)

    def predict(self, cluster: Cluster, step: JobStep) -> None:
        self._show(step.member, shown(self._values))

    def restarted(self, cluster: Cluster, record: dict[str, Any]) -> None:
        self._show(record["member"]["name"], shown(self._values))
        self.report.result["downtime_seconds"] = record.get("downtime_seconds")

    def _show(self, member: str, after: Shown) -> None:
        def lines(settings: Shown) -> str:
            return "".join(f"{flag}: {value}\n" for flag, value in settings.items() if value is not None)

        self.report.result["after"] = after
        # Not the files themselves, which can hold tokens and passwords.
        self.report.add_changed_lines(member, lines(self.report.result["before"]), lines(after))


class ClearAlarm(Rolling[Step]):
    """The last step of a raised quota. Before every member has it, the first write would raise the alarm again."""

    takes_a_voter_away = False

    def __init__(self, etcd: Etcd, wanted: float, pace: Pace, disarm: Disarm) -> None:
        super().__init__(etcd, "clearing NOSPACE", Pace(pace.wait_timeout))
        self._wanted = wanted
        self._disarm = disarm

    def plan(self, cluster: Cluster) -> Step | None:
        if not cluster.alarmed("NOSPACE"):
            return None
        if obstacle := quota.alarm_obstacle(cluster, self._wanted):
            self.report.result["nospace"] = obstacle
            return None
        return Step("", 0)

    def predict(self, cluster: Cluster, step: Step) -> None:
        self.report.result["disarmed"] = True

    def act(self, cluster: Cluster, step: Step) -> Cluster:
        cluster = self._disarm(self.etcd, self.guard, cluster)
        self.report.result["disarmed"] = True
        return cluster
