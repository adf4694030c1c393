"""The `upgrade_info` workflow. It only reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from ...module_utils._errors import RemedyError
from .._archive.catalogue import backups_in, last_backup
from .._archive.identity import identity_of
from .._base.tables import format_age
from .._kubernetes.api import Kube
from .._kubernetes.kubeadm import etcd_settings_in
from .._model import faults
from .._platforms.registry import platform_of
from .._routes.etcd import Etcd
from . import cluster_checks, data_checks, settings_checks
from .survey import Advisory, Blocker, Notes, Survey

# In the order in which their cures are to be taken: a later one can need an earlier one's release or restart.
_CHECKS = (
    cluster_checks.health,
    cluster_checks.path,
    cluster_checks.certificates,
    cluster_checks.room,
    cluster_checks.patch_level,
    data_checks.member_list,
    data_checks.authentication,
    settings_checks.of_members,
    settings_checks.of_kubeadm,
    data_checks.v2_log,
    data_checks.v2_data,
    cluster_checks.known_faults,
    cluster_checks.unseen,
)


def judge(survey: Survey, more: Iterable[Blocker | str] = ()) -> dict[str, Any]:
    if not survey.versions:
        raise RemedyError("No member gave its version, so nothing can be judged. Run the diagnose playbook.")
    notes = [*(note for check in _CHECKS for note in check(survey)), *more]
    blockers = [vars(note) for note in notes if not isinstance(note, Advisory | str)]
    unknown = [note for note in notes if isinstance(note, str)]
    versions = sorted({*survey.versions.values(), survey.target})
    return {
        "ready": not blockers and not unknown,
        "to": faults.dotted(survey.target),
        "versions": {name: faults.dotted(version) for name, version in survey.versions.items()},
        "blockers": blockers,
        "advisories": [vars(note) for note in notes if isinstance(note, Advisory)],
        "unknown": unknown,
        "known_faults": [fault for version in versions for fault in faults.as_results(version)],
    }


def read_kubeadm_config(survey: Survey, api: Callable[[], Kube | None]) -> None:
    if survey.step and platform_of(survey.setup).uses_kubeadm_config:
        try:
            survey.kubeadm_settings = etcd_settings_in(api())
        except RemedyError as error:
            survey.kubeadm_settings = f"{str(error).rstrip('.')}."


def last_backups_age(etcd: Etcd, survey: Survey, dest: str | None, max_age: float) -> Notes:
    """Once the last member runs the new series, a restore is the way back."""
    if not dest:
        yield Advisory(
            "backup",
            "The age of the last backup was not checked.",
            "Give remedy_backup_dest to have it checked.",
        )
        return
    try:
        backup = last_backup(backups_in(dest), identity_of(etcd, survey.cluster))
    except RemedyError as error:
        yield f"The age of the last backup: {error}"
        return
    take = (
        "Take a backup. After the last member's restart, it is the way"
        f" back.\n{survey.commands.playbook('backup', backup_dest=dest)}"
    )
    if not backup:
        yield Blocker("backup", f"{dest} holds no backup of this cluster.", take)
    elif backup.age > max_age:
        yield Blocker(
            "backup",
            f"The last backup is {format_age(backup.age)} old, and the limit is {format_age(max_age)}.",
            take,
        )
