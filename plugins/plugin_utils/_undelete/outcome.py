"""What the undelete role prints."""

from __future__ import annotations

import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...module_utils._deletions.deletion import BACKUPS, EXACT, HISTORY, LOG
from .._base.tables import counted, some_of, table
from .._model.outcome import APPLY_THE_PLAN, DONE, ClusterRun, Outcome, Result
from .item import CREATED, EXISTS, GONE, LEFT, PLANNED, REFUSED, WRITTEN
from .listing_outcome import listed
from .planning import is_left_to_controller
from .wording import MOST_ROWS, VERSIONS, command

_MOST_NAMES = 200
_WORKLOADS = ("deployments", "statefulsets", "daemonsets", "pods")


def outcome(run: ClusterRun) -> Outcome:
    if not run.results:
        return Outcome()
    *passed_over, (host, result) = run.by_host(DONE).items()
    if "deletions" in result:
        told = listed(run, result)
    elif "objects" in result:
        told = _undeleted(run, result)
    elif "save_volumes" in result:
        told = Outcome(next_steps=[f"Keep the data, at once, and then run this again: {result['save_volumes']}"])
    else:
        told = Outcome(next_steps=[f"List what was deleted: {command(run)}"] * ("no_record" in result))
    damage = [f"Warning: the log on {other} was passed over. {one['bad_log']}" for other, one in passed_over]
    done = [*told.done, *(_reach(result, host) if "reach" in result else ()), *damage]
    return replace(told, done=done, needs_attention=told.needs_attention or bool(damage))


def _reach(result: Result, host: str) -> list[str]:
    names = {HISTORY: "etcd's history", LOG: f"the log on {host}", BACKUPS: "the backups that were read"}
    reach = [f"{names[source]} to {since or 'an unknown time'}" for source, since in result["reach"].items()]
    secured = [f"It is secured for 7 days in {result['secured_in']} on {host}."] * bool(result["secured_in"])
    return [f"Evidence reaches back: {'; '.join(reach) or 'no source was read'}.", *secured]


def _undeleted(run: ClusterRun, result: Result) -> Outcome:
    by_action: dict[str, list[Result]] = defaultdict(list)
    for one in result["objects"]:
        by_action[one["action"]].append(one)
    back = [*by_action[CREATED], *by_action[WRITTEN], *by_action[PLANNED] * run.check_mode]
    done = [*_notes(result["objects"]), *result["gaps"], *_not_back(run, by_action)]
    done += [f"{name} exists, and no deletion of it is on record." for name in result["never_deleted"]]
    is_flawed = bool(by_action[GONE] or result["gaps"] or result["never_deleted"])
    is_flawed |= any(one["version"] != EXACT for one in back) or any(
        "EMPTY" in one or "NOT BOUND" in one for one in done
    )
    lost = f" {len(by_action[GONE]):,} cannot come back." * bool(by_action[GONE])
    return Outcome(
        _verdict(run, result, back) + lost, _rows(back), done, _next_steps(run, result, back, by_action), is_flawed
    )


def _verdict(run: ClusterRun, result: Result, back: Sequence[Result]) -> str:
    objects, inexact = counted(len(back), "object"), sum(one["version"] != EXACT for one in back)
    versions = f"{inexact:,} of them not shown to be the last version" if inexact else "in the version that was deleted"
    if dest := run.variables.get("undelete_dest"):
        wrote, folder = "Would write" if run.check_mode else "Wrote", os.path.abspath(os.path.expanduser(dest))
        return (
            f"{wrote} {objects} to {folder}, {versions}."
            if back
            else "Nothing is missing, so there is nothing to create."
        )
    if back:
        return f"{'Would bring' if run.check_mode else 'Brought'} back {objects}, {versions}."
    if result["changed"]:
        return f"{'Would finish' if run.check_mode else 'Finished'} an earlier run's work."
    return "Nothing was created."


def _rows(back: Sequence[Result]) -> list[str]:
    """Of many, only those that are not exact get a row each."""

    def cells(one: Result) -> tuple[str, str, str | None]:
        return VERSIONS[one["version"]], one["source"], one["deleted_at"] and one["deleted_at"][:16].replace("T", " ")

    is_long = len(back) > MOST_ROWS
    rows = [[one["object"], *cells(one)] for one in back if not is_long or one["version"] != EXACT]
    summed = Counter((one["resource"], *cells(one)) for one in back if is_long and one["version"] == EXACT)
    rows += [[f"{resource} ({number:,})", *rest] for (resource, *rest), number in summed.items()]
    return table(["OBJECT", "VERSION", "FROM", "DELETED (UTC)"], rows)


def _notes(objects: Sequence[Result]) -> list[str]:
    names = defaultdict(list)
    for one in objects:
        for note in one["notes"] if one["action"] != REFUSED else ():
            names[note].append(one["object"])
    # A full stop would become part of a command.
    return [
        f"{some_of(found, 5)}{': each' * (len(found) > 1)} {note}{'.' * ('kubectl' not in note)}"
        for note, found in names.items()
    ]


def _not_back(run: ClusterRun, by_action: Mapping[str, Sequence[Result]]) -> list[str]:
    existing, gone, refused = ([one["object"] for one in by_action[action]] for action in (EXISTS, GONE, REFUSED))
    rebuilt = Counter(one["resource"] for one in by_action[LEFT] if is_left_to_controller(one["reason"]))
    lines = [f"{one['object']} {one['reason']}." for one in by_action[LEFT] if not is_left_to_controller(one["reason"])]
    lines = lines[:MOST_ROWS] + [f"Exist, and are left as they are: {some_of(existing)}."] * bool(existing)
    if rebuilt:
        lines.append(
            f"Left to controllers: {', '.join(f'{name} ({number})' for name, number in sorted(rebuilt.items()))}."
        )
    if gone:
        unless = "" if run.variables.get("backup_dest") else ", unless you have a backup"
        lines.append(f"GONE FOR GOOD{unless}: {some_of(gone, _MOST_NAMES)}.")
    return lines + [f"Refused: {some_of(refused, _MOST_NAMES)}."] * (len(refused) > 1)


def _next_steps(
    run: ClusterRun, result: Result, back: Sequence[Result], by_action: Mapping[str, Sequence[Result]]
) -> list[str]:
    given = run.variables
    if result.get("failed") and (by_action[REFUSED] or not by_action[GONE]):
        return ["Mend that, and run the same command again. It creates only what is still missing."]
    if by_action[GONE] and not given.get("backup_dest"):
        return ["If you have backups, run the same command with -e remedy_backup_dest=FOLDER."]
    if run.check_mode and result["changed"]:
        return [APPLY_THE_PLAN]
    if "commands" in result:
        return [" && ".join(result["commands"])] * bool(result["commands"])
    if result["never_deleted"]:
        return [f"List what was deleted: {command(run)}"]
    if not result["changed"] and any(one["namespace"] and one["version"] for one in by_action[EXISTS]):
        same = {name: given.get(name) for name in ("undelete", "undelete_since", "undelete_before")}
        return [f"To compare them with the deleted copies: {command(run, **same, undelete_dest='deleted')}"]
    namespaces = [one["namespace"] for one in back if one["resource"] in _WORKLOADS]
    return [f"See the pods start: {shlex.join(['kubectl', 'get', 'pods', '-n', one])}" for one in namespaces[:1]]
