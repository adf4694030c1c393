"""What one run tells Prometheus about one cluster. Moments are stored, since an age in a file would stand still."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from ...module_utils._errors import RemedyError
from .._archive.catalogue import backups_in, last_backup
from .._archive.identity import Identity
from .._model.outcome import ClusterRun, Outcome
from . import textfile
from .textfile import Series, series

_SEVERITIES = ("critical", "warning", "info")
_DAY = 86400


def write_metrics(playbook: str, run: ClusterRun, outcome: Outcome, succeeded: bool) -> None:
    if not (folder := run.variables.get("metrics_dir")) or run.check_mode:
        return
    measured = {
        series("last_run_timestamp_seconds", playbook=playbook): round(time.time()),
        series("last_run_success", playbook=playbook): float(succeeded),
        **dict(_backups(run)),
        **dict(_certificates(run, outcome)),
    }
    if backups := [result for result in run.results if "history_lost" in result]:
        measured[series("history_lost")] = float(backups[0]["history_lost"])
    if outcome.severities is not None:
        measured |= {series("findings", severity=one): outcome.severities.count(one) for one in _SEVERITIES}
    # The label must not change with the order of the inventory.
    name = run.variables.get("cluster") or (min(run.looks) if run.name in run.looks else run.name)
    textfile.update(folder, name, measured)


def _backups(run: ClusterRun) -> Iterator[tuple[Series, float]]:
    if "identity" not in run.status:
        return
    with contextlib.suppress(RemedyError):
        backups = backups_in(run.variables["backup_dest"])
        for kind, rehearsed in (("backup", False), ("rehearsal", True)):
            backup = last_backup(backups, Identity(**run.status["identity"]), rehearsed)
            yield series(f"last_{kind}_timestamp_seconds"), round(backup.taken_at) if backup else 0


def _certificates(run: ClusterRun, outcome: Outcome) -> Iterator[tuple[Series, float]]:
    at_first = [look["certificate"]["days_left"] for look in run.looks.values() if look.get("certificate")]
    if days := outcome.certificate_days or at_first:
        yield series("certificate_expiry_timestamp_seconds"), round(time.time() + min(days) * _DAY)
