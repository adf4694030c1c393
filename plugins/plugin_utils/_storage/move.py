"""The `data_dir` workflow: move the data of the member on the task's host."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ...module_utils._errors import RemedyError
from ...module_utils._quantities import MIB, format_size
from ...module_utils._storage import calls
from .._base.retry import retrying
from .._members.installation import require_one_directory
from .._members.local import Job
from .._members.restart import JobStep, MemberRestart
from .._members.rolling import Pace
from .._model.cluster import Cluster, Member
from .._model.installation import Installation
from .._platforms.record import Task
from .._routes.etcd import Etcd
from .choice import RAMDISK_RISK, Choice

# The disk that is being left may be very slow.
_SLOWEST_COPY = 2 * MIB


class DataMove(MemberRestart):
    task = Task.MOVE_DATA

    def __init__(self, etcd: Etcd, choice: Choice, allow_slow_device: bool, pace: Pace) -> None:
        super().__init__(etcd, "the data move", pace)
        self._choice = choice
        self._allow_slow_device = allow_slow_device

    def plan_job(self, cluster: Cluster, member: Member, installation: Installation) -> Job | None:
        require_one_directory(installation)
        choice, host = self._choice, self.local.host
        quota = member.known_quota or installation.quota or member.quota
        if choice.backing == "ramdisk" and quota >= 2**62:
            raise RemedyError(f"{member.name} has no quota, so no ramdisk is large enough. Set quota-backend-bytes.")
        options = {**asdict(choice), "quota": quota, "allow_slow_device": self._allow_slow_device}
        self._where = (installation.data_dir or "", installation.unit or "")
        plan = retrying(lambda: host.agent(calls.plan_move, member=installation.for_host(), options=options))
        self._planned = {"after": plan["after"], "formatted": plan["makes_filesystem"]}
        self.report.result.update(member=member.name, before=plan["before"], after=plan["before"])
        self.report.result.update(downtime_seconds=0, formatted=None)
        for warning in plan["warnings"]:
            self.report.warn(warning)
        if plan["mends_units"]:
            self.report.changed = True
            self.report.warn(f"The units that guard the data of {member.name} were missing or out of date.")
            if not self.report.check_mode:
                host.agent(calls.mend_units, *self._where)
        if not plan["moves"]:
            return None
        if choice.backing == "ramdisk":
            self.report.warn(RAMDISK_RISK)
        return Job("move", options, _announcement(member.name, choice, plan), 120 + plan["used"] / _SLOWEST_COPY)

    def predict(self, cluster: Cluster, step: JobStep) -> None:
        self.report.result.update(self._planned)
        self._show_difference()

    def act(self, cluster: Cluster, step: JobStep) -> Cluster:
        try:
            return super().act(cluster, step)
        except RemedyError:
            self._observe_outcome()
            raise

    def restarted(self, cluster: Cluster, record: dict[str, Any]) -> None:
        report, choice = self.report, self._choice
        self._observe_outcome()
        notes: dict[str, Any] = record["notes"]
        report.result.update(
            downtime_seconds=record.get("downtime_seconds"),
            benchmark=notes.get("benchmark"),
            formatted=self._planned["formatted"],
            old_data=notes.get("old_data"),
        )
        if "warning" in notes:
            report.warn(notes["warning"])
        if notes.get("benchmark") and not notes["benchmark"]["suitable"]:
            report.warn(f"{choice.device} is slow for etcd: fdatasync p99 is {notes['benchmark']['fsync_p99_ms']} ms.")

    def _observe_outcome(self) -> None:
        try:
            self.report.result["after"] = retrying(lambda: self.local.host.agent(calls.describe_storage, *self._where))
        except RemedyError:
            self.report.result["after"] = None
        self._show_difference()

    def _show_difference(self) -> None:
        self.report.diff = {key: self.report.result[key] or {} for key in ("before", "after")}


def _announcement(member: str, choice: Choice, plan: dict[str, Any]) -> str:
    destination = choice.device or {"ramdisk": "a ramdisk", "original": "the original disk"}[choice.backing]
    formatting = f"formatting {destination} as {plan['makes_filesystem']} and " if plan["makes_filesystem"] else ""
    return f"stopping {member} after {formatting}copying {format_size(plan['used'])} to {destination}"
