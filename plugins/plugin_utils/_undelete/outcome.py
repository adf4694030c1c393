"""What the undelete role prints."""

from __future__ import annotations

import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...module_utils._deletions.deletion import BACKUPS, EXACT, HISTORY, LOG
from .._base.tables import some_of, table
from .._model.outcome import APPLY_THE_PLAN, DONE, ClusterRun, Outcome, Result
from .item import CREATED, EXISTS, GONE, LEFT, PLANNED, REFUSED, WRITTEN
from .planning import is_left_to_controller

# What a printed command needs in order to see the same evidence.
_CARRIED = ("backup_dest", "undelete_encryption_config", "undelete_sources", "key_prefixes", "scratch_dir")
_MOST_ROWS = 40
_VERSIONS = {EXACT: "exact", "older": "OLDER", "unproven": "MAY BE OLDER"}


def outcome(run: ClusterRun) -> Outcome:
    results = list(run.by_host(DONE).items())
    if not results:
        return Outcome()
    *passed_over, (host, result) = results
    if "deletions" in result:
        told = _listed(run, result)
    elif "objects" in result:
        told = _undeleted(run, result)
    else:
        told = Outcome(next_steps=[f"List what was deleted: {_command(run)}"] * ("no_record" in result))
    damage = [f"Warning: the log on {other} was passed over. {one['bad_log']}" for other, one in passed_over]
    done = [*told.done, *_reach(result, host, "deletions" in result), *damage]
    return replace(told, done=done, needs_attention=told.needs_attention or bool(damage))


def _command(run: ClusterRun, **variables: object) -> str:
    given = {name: run.variables[name] for name in _CARRIED if run.variables.get(name)}
    carried = {name: ",".join(one) if isinstance(one, list) else one for name, one in given.items()}
    return run.commands.playbook("undelete", **{name: one for name, one in (variables | carried).items() if one})


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _reach(result: Result, host: str, is_listing: bool) -> list[str]:
    if "reach" not in result:
        return []
    names = {HISTORY: "etcd's history", LOG: f"the log on {host}", BACKUPS: "the backups that were read"}
    reach = [f"{names[source]} to {since or 'an unknown time'}" for source, since in result["reach"].items()]
    lines = [f"Evidence reaches back: {'; '.join(reach) or 'no source was read'}."]
    if is_listing and result["backups_unread"]:
        lines.append(
            f"Not read: {_count(result['backups_unread'], 'more backup')}. Naming an object searches them too."
        )
    if result["secured_in"]:
        lines.append(f"It is secured for 7 days in {result['secured_in']} on {host}.")
    return lines


def _listed(run: ClusterRun, result: Result) -> Outcome:
    found, lines = result["deletions"], []
    commands = [
        _command(run, undelete=one["object"], undelete_since=one["since"], undelete_before=one["before"])
        for one in found
    ]
    for deletion, command in zip(found, commands, strict=True):
        lines += [
            "",
            *_deletion_lines(deletion),
            f"  {command}"
            if _can_come_back(deletion) or deletion["missing_keys"] or "backup_dest" in run.variables
            else "  Only a backup can have it: give remedy_backup_dest.",
        ]
    left_out = [
        f"{_count(result['more'], 'older deletion')} (raise remedy_top)" * bool(result["more"]),
        f"{_count(result['exist_again'], 'object')} that exist again" * bool(result["exist_again"]),
        f"{_count(result['routine'], 'routine deletion')} (pods, events, leases and the like)"
        * bool(result["routine"]),
    ]
    done = [""] * bool(lines) + [f"Not listed: {'; '.join(filter(None, left_out))}."] * any(left_out)
    if not found:
        older = (
            [] if run.variables.get("backup_dest") else [f"For older deletions: {_command(run, backup_dest='FOLDER')}"]
        )
        return Outcome("Nothing is missing, as far back as the evidence reaches.", done=done, next_steps=older)
    verdict = f"{_count(len(found) + result['more'], 'deletion')} on record. The newest is {found[0]['object']}."
    steps = [
        f"See the plan for {one['object']}: {command} --check"
        for one, command in zip(found, commands, strict=True)
        if _can_come_back(one)
    ]
    return Outcome(verdict, lines, done, steps[:1], needs_attention=True)


def _can_come_back(deletion: Result) -> int:
    return sum(group["exact"] + group["older"] for group in deletion["groups"])


def _deletion_lines(deletion: Result) -> list[str]:
    groups, at = deletion["groups"], deletion["deleted_at"]
    missing = _can_come_back(deletion) + sum(group["no_key"] + group["gone"] for group in groups)
    when = "at an unknown time" if not at else f"after {at}" if deletion["only_in_backup"] else f"at about {at}"
    state = ", and still terminating" * deletion["terminating"]
    share = f"{_can_come_back(deletion):,} of {_count(missing, 'object')}"
    lines = [f"{deletion['object']}, deleted {when}{state}: {share} can come back"]
    columns = [one for one in ("exact", "older", "no_key", "gone", "exist") if any(group[one] for group in groups)]
    rows = [[group["namespace"], group["resource"], *(group[one] for one in columns)] for group in groups]
    header = ["NAMESPACE", "RESOURCE", *(one.upper().replace("_", " ") for one in columns)]
    if len(groups) > 1 or columns != ["exact"]:
        lines += [f"  {line}" for line in table(header, rows[:_MOST_ROWS])]
        lines += [f"  and {len(rows) - _MOST_ROWS} more rows"] * (len(rows) > _MOST_ROWS)
    if deletion["gone"]:
        lines.append(f"  No copy was found of {some_of(deletion['gone'])}.")
    if keys := deletion["missing_keys"]:
        kms = (
            "Only the apiserver can open KMS"
            if any(key.startswith("kms:") for key in keys)
            else "Give remedy_undelete_encryption_config"
        )
        lines.append(
            f"  No key was found for {some_of(keys)}. {kms}. While etcd's history lasts, the apiserver is asked."
        )
    return lines + ["  The start of this deletion is not on record, so it may have taken more."] * (
        not deletion["complete"]
    )


def _undeleted(run: ClusterRun, result: Result) -> Outcome:
    by_action: dict[str, list[Result]] = defaultdict(list)
    for one in result["objects"]:
        by_action[one["action"]].append(one)
    back = [*by_action[CREATED], *by_action[WRITTEN], *by_action[PLANNED] * run.check_mode]
    done = [*_notes(result["objects"]), *result["gaps"]]
    done += [f"{name} exists, and no deletion of it is on record." for name in result["never_deleted"]]
    if existing := [one["object"] for one in by_action[EXISTS]]:
        done.append(f"Exist, and are left as they are: {some_of(existing)}.")
    if rebuilt := Counter(one["resource"] for one in by_action[LEFT] if is_left_to_controller(one["reason"])):
        done.append(
            f"Left to controllers: {', '.join(f'{name} ({count})' for name, count in sorted(rebuilt.items()))}."
        )
    done += [
        f"{one['object']} {one['reason']}." for one in by_action[LEFT] if not is_left_to_controller(one["reason"])
    ][:_MOST_ROWS]
    if gone := [one["object"] for one in by_action[GONE]]:
        fate = "GONE FOR GOOD" if run.variables.get("backup_dest") else "GONE FOR GOOD, unless you have a backup"
        done.append(f"{fate}: {some_of(gone, 5 * _MOST_ROWS)}.")
    if len(refused := [one["object"] for one in by_action[REFUSED]]) > 1:
        done.append(f"Refused: {some_of(refused, 5 * _MOST_ROWS)}.")
    is_flawed = bool(gone or result["gaps"] or result["never_deleted"]) or any(one["version"] != EXACT for one in back)
    is_flawed |= any("EMPTY" in line or "NOT BOUND" in line for line in done)
    return Outcome(
        _verdict(run, result, back, len(gone)), _rows(back), done, _next_steps(run, result, back, bool(gone)), is_flawed
    )


def _verdict(run: ClusterRun, result: Result, back: Sequence[Result], gone: int) -> str:
    lost = f" {gone:,} cannot come back." * bool(gone)
    if not back:
        finished = "Would finish" if run.check_mode else "Finished"
        return (f"{finished} an earlier run's work." if result["changed"] else "Nothing was created.") + lost
    objects, inexact = _count(len(back), "object"), sum(one["version"] != EXACT for one in back)
    if dest := run.variables.get("undelete_dest"):
        opening = (
            f"{'Would write' if run.check_mode else 'Wrote'} {objects} to {os.path.abspath(os.path.expanduser(dest))}"
        )
    else:
        opening = f"{'Would bring' if run.check_mode else 'Brought'} back {objects}"
    return (
        opening
        + (f", {inexact:,} of them not shown to be the last version." if inexact else ", exactly as deleted.")
        + lost
    )


def _rows(back: Sequence[Result]) -> list[str]:
    """Of many, only those that are not exact get a row each."""
    single = back if len(back) <= _MOST_ROWS else [one for one in back if one["version"] != EXACT]
    rows = [[one["object"], _VERSIONS[one["version"]], one["source"]] for one in single]
    rest = Counter((one["resource"], one["source"]) for one in back if single is not back and one["version"] == EXACT)
    rows += [[f"{resource} ({count:,})", _VERSIONS[EXACT], source] for (resource, source), count in rest.items()]
    return table(["OBJECT", "VERSION", "FROM"], rows)


def _notes(objects: Sequence[Result]) -> list[str]:
    names = defaultdict(list)
    for one in objects:
        for note in one["notes"] if one["action"] != REFUSED else ():
            names[note].append(one["object"])
    return [
        f"{some_of(found, 5)}{': each' * (len(found) > 1)} {note}{'.' * ('kubectl' not in note)}"
        for note, found in names.items()
    ]


def _next_steps(run: ClusterRun, result: Result, back: Sequence[Result], has_gone: bool) -> list[str]:
    if has_gone and not run.variables.get("backup_dest"):
        return ["If you have backups, run the same command with -e remedy_backup_dest=FOLDER."]
    if result.get("failed"):
        return ["Mend that, and run the same command again. It creates only what is still missing."]
    if run.check_mode:
        return [APPLY_THE_PLAN] * bool(result["changed"])
    if "commands" in result:
        return [" && ".join(result["commands"])] * bool(result["commands"])
    if result["never_deleted"]:
        return [f"List what was deleted: {_command(run)}"]
    workloads = ("deployments", "statefulsets", "daemonsets", "pods")
    namespaces = [one["namespace"] for one in back if one["resource"] in workloads]
    return [
        f"See the pods start: {shlex.join(['kubectl', 'get', 'pods', f'--namespace={one}'])}" for one in namespaces[:1]
    ]
