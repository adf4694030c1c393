"""What the undelete role prints of deletions."""

from __future__ import annotations

from .._base.tables import counted, some_of, table
from .._model.outcome import ClusterRun, Outcome, Result
from .listing import GONE, NO_KEY, STATES
from .wording import MOST_ROWS, VERSIONS, command


def listed(run: ClusterRun, result: Result) -> Outcome:
    lines, steps = [], []
    for deletion in result["deletions"]:
        period = {"undelete_since": deletion["since"], "undelete_before": deletion["before"]}
        way_back = command(run, undelete=deletion["objects"], **period)
        if _can_come_back(deletion):
            steps.append(f"See the plan for {_title(deletion)}: {way_back} --check")
        elif not deletion["missing_keys"] and not run.variables.get("backup_dest"):
            way_back = "Only a backup can have it: give remedy_backup_dest."
        lines += ["", _headline(deletion), *(f"  {line}" for line in (*_details(deletion), way_back))]
    done = [""] * bool(lines) + _left_out(run, result)
    if lines:
        total, newest = len(result["deletions"]) + result["more"], _title(result["deletions"][0])
        verdict = f"{counted(total, 'deletion')} on record. The newest is {newest}."
        return Outcome(verdict, lines, done, steps[:1], needs_attention=True)
    if result["outside_period"]:
        return Outcome("No deletion is on record in that period.", [], done, [f"For all: {command(run)}"], True)
    steps = [] if run.variables.get("backup_dest") else [f"For older deletions: {command(run, backup_dest='FOLDER')}"]
    missing = "Only pods are" if result["bare_pods"] else "Nothing is"
    return Outcome(f"{missing} known to be missing, as far back as the evidence reaches.", [], done, steps)


def _left_out(run: ClusterRun, result: Result) -> list[str]:
    kinds = {
        "more": "{} (raise remedy_top)",
        "outside_period": "{} outside the period",
        "routine": "{} of controllers' pods, events, leases and the like",
    }
    parts = [text.format(counted(result[name], "deletion")) for name, text in kinds.items() if result[name]]
    parts += [f"{counted(result['exist_again'], 'deleted object')} whose name is in use again"] * bool(
        result["exist_again"]
    )
    lines = [f"Not listed: {'; '.join(parts)}."] * bool(parts)
    if pods := result["bare_pods"]:
        lines.append(f"Pods without a controller come back if you name them: {some_of(pods, 3)}.")
    if unread := result["backups_unread"]:
        lines.append(f"Not read: {counted(unread, 'more backup')}. Naming an object searches them too.")
    return lines


def _title(deletion: Result) -> str:
    return ", ".join(deletion["objects"])


def _can_come_back(deletion: Result) -> int:
    return sum(group[version] for group in deletion["groups"] for version in VERSIONS)


def _headline(deletion: Result) -> str:
    at, can = deletion["deleted_at"], _can_come_back(deletion)
    missing = can + sum(group[NO_KEY] + group[GONE] for group in deletion["groups"])
    when = "at an unknown time" if not at else f"after {at}" if deletion["only_in_backup"] else f"at about {at}"
    return f"{_title(deletion)}, deleted {when}: {can:,} of {counted(missing, 'object')} can come back"


def _details(deletion: Result) -> list[str]:
    groups, lines = deletion["groups"], []
    columns = [state for state in STATES if any(group[state] for group in groups)]
    if len(groups) > len(deletion["objects"]) or columns != [STATES[0]]:
        header = [VERSIONS.get(state, state).upper().replace("_", " ") for state in columns]
        rows = [[group["namespace"], group["resource"], *(group[state] for state in columns)] for group in groups]
        lines += table(["NAMESPACE", "RESOURCE", *header], rows[:MOST_ROWS])
        lines += [f"and {len(rows) - MOST_ROWS} more rows"] * (len(rows) > MOST_ROWS)
    if terminating := deletion["terminating"]:
        lines.append(f"STILL TERMINATING: {some_of(terminating)}. The plan says whether a volume's data can be saved.")
    if gone := deletion["gone"]:
        lines.append(f"No copy was found of {some_of(gone)}.")
    if keys := deletion["missing_keys"]:
        is_kms = any(key.startswith("kms:") for key in keys)
        way_out = "KMS cannot be opened here" if is_kms else "Give it as remedy_undelete_encryption_config"
        lines.append(
            f"No key was found for {some_of(keys)}. {way_out}. While etcd's history lasts, none is needed for a Secret."
        )
    if not deletion["complete"]:
        lines.append("The start of this deletion is not on record, so it may have taken more.")
    return lines
