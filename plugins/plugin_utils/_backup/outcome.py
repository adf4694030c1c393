"""The summary of the backup role."""

from __future__ import annotations

import posixpath

from ...module_utils._quantities import format_size
from .._base.tables import table
from .._fleet.places import member_id
from .._model.outcome import APPLY_THE_PLAN, PLAN, ClusterRun, Outcome, Result
from .._platforms.advice import makers_way
from .._platforms.record import Task
from .._platforms.registry import platform_of

# What the command that accepts a history must repeat, or its backup would be of another kind.
_REPEATED = (
    "backup_dest",
    "backup_keep",
    "backup_recipients",
    "backup_allow_unencrypted",
    "backup_rehearse",
    "metrics_dir",
)


def outcome(run: ClusterRun) -> Outcome:
    result = next(iter(run.results), None)
    if not result or "path" not in result:
        return Outcome("No backup was taken.")
    if result["history_lost"]:
        return _history_lost(run, result)
    removed = [f"{'Would remove' if run.check_mode else 'Removed'} {path}" for path in result.get("removed", [])]
    if locked := result.get("locked"):
        oldest = min(locked, key=lambda path: path.rpartition("-")[2])
        more = f" {len(locked) - 1} more are locked too." * (len(locked) > 1)
        removed.append(f"Not removed: {oldest}, since {locked[oldest]}.{more}")
    if run.check_mode and result["taken"]:
        verdict = f"Planned: back up {result['member']} to {result['path']}"
        return Outcome(verdict, done=removed, next_steps=[APPLY_THE_PLAN])

    gaps = _gaps(run, result)
    rows = [[host, len(paths), _folders(paths)] for host, paths in result["files"].items()]
    member = run.status.get("discovery") or {}
    # The restore playbook can hand this backup to some platforms' own restore.
    advice = "" if platform_of(member).bundle and result["files"] else makers_way(member, Task.SNAPSHOT)
    return Outcome(
        verdict=_verdict(result),
        table=table(["HOST", "FILES", "FROM"], rows) if rows else [],
        done=[f"Backup: {result['path']}", *gaps, *removed],
        next_steps=[f"The platform's own restore takes its own kind of backup. {advice}"] if advice else [],
        needs_attention=not result["confirmed"]
        or bool(result.get("cannot_restore"))
        or any("error" in fetched for fetched in run.plans),
    )


def _history_lost(run: ClusterRun, result: Result) -> Outcome:
    diagnose = run.commands.playbook("diagnose", backup_dest=run.variables["backup_dest"])
    steps = [f"Find the data, and the command that brings it back:\n{diagnose}"]
    if run.check_mode:
        return Outcome(next_steps=steps)
    given = {name: value for name, value in run.variables.items() if name in _REPEATED and value}
    accept = run.commands.playbook("backup", **given, backup_accept_history=posixpath.basename(result["path"]))
    return Outcome(done=[f"Backup: {result['path']}"], next_steps=[*steps, f"Only if the loss is meant:\n{accept}"])


def _verdict(result: Result) -> str:
    facts = ", ".join(
        [
            f"revision {result['revision']} of {result['member']}",
            format_size(result["size"]),
            "rehearsed" if result["rehearsed"] else "not rehearsed",
            "encrypted" if result["encrypted"] else "not encrypted",
        ]
    )
    return f"Backed up {facts}." if result["taken"] else f"The last backup is recent enough: {facts}."


def _gaps(run: ClusterRun, result: Result) -> list[str]:
    gaps = [] if result["confirmed"] else [f"No majority confirmed the data of {result['member']}."]
    gaps += filter(None, [result.get("cannot_restore")])
    if not result["files"]:
        gaps.append("It holds the snapshot alone: no keys or configuration were found on the hosts of this run.")
    covered = {member_id(look) for look in run.looks.values()}
    missed = [one["name"] or one["id"] for one in run.status.get("members", []) if one["id"] not in covered]
    if missed and 0 < len(result["files"]) < len(run.status["members"]):
        gaps.append(f"It may lack the keys and configuration of {', '.join(missed)}: no host of theirs answered.")
    for host, fetched in run.by_host(PLAN).items():
        if "error" in fetched and result["taken"]:
            gaps.append(f"It lacks the keys and configuration of {host}: {fetched['error']}")
    return gaps


def _folders(paths: list[str]) -> str:
    folders = {posixpath.dirname(path) for path in paths if path.count("/") > 2}
    outermost = {one for one in folders if not any(one.startswith(f"{other}/") for other in folders)}
    return ", ".join(sorted(outermost | {path for path in paths if path.count("/") <= 2}))
