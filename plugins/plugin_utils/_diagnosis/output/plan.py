"""What `remediate` does about a diagnosis. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from ..._base.tables import listed
from ..._keyspace.wording import what_fills
from ..findings import CRITICAL, INFO

TREAT = "Treat "
# While one of these holds, no member may be disturbed.
_BLOCKERS = ("corrupt_alarm", "no_leader", "member_unreachable", "cluster_id_mismatch")
_QUOTA_FINDINGS = ("quota_pressure", "nospace_alarm")
_DEEDS = {
    "defrag": "take a snapshot, then defragment one member at a time",
    "compact": "take a snapshot, discard the history, then defragment one member at a time",
    "leases": "lengthen the leader-election leases",
}

Diagnosis = Mapping[str, Any]


def plan(
    diagnosis: Diagnosis, compact: bool, tune_leases: bool, allow_downtime: bool, max_quota: str | None = None
) -> dict[str, Any]:
    findings = [finding for finding in diagnosis["findings"] if finding["severity"] != INFO]
    blockers = [finding["id"] for finding in findings if _blocks(finding)]
    too_small = len(diagnosis["members"]) < 3 and not allow_downtime

    def obstacle(treatment: str | None) -> str | None:
        if treatment is None:
            return "its remedy needs a person's decision"
        if blockers:
            return f"cure {listed(blockers)} first"
        if treatment == "leases":
            return None if tune_leases else "allow longer leases with remedy_tune_leases=true"
        if treatment == "compact" and not compact:
            return _without_compaction(diagnosis)
        return "a defrag stops a cluster this small; allow that with remedy_allow_downtime=true" if too_small else None

    treated = {finding["id"]: finding["treatment"] for finding in findings if not obstacle(finding["treatment"])}
    may_raise = max_quota and not blockers and not too_small
    raised = [finding["id"] for finding in findings if may_raise and finding["id"] in _QUOTA_FINDINGS]
    lines: list[str] = []
    for finding in findings:
        name = finding["id"]
        deeds = [_DEEDS[treated[name]]] if name in treated else []
        deeds += [f"raise the quota if that is needed, up to {max_quota}"] if name in raised else []
        if deeds:
            lines.append(f"{TREAT}{name}: {', then '.join(deeds)}.")
            continue
        # Both findings about the quota have one long reason.
        repeated = finding["treatment"] == "compact" and any(_without_compaction(diagnosis) in line for line in lines)
        lines.append(f"Leave {name}: {'as above' if repeated else obstacle(finding['treatment'])}.")
        if name in blockers or (finding["treatment"] == "compact" and not blockers):
            # Its remedy can begin with that of a finding which is treated.
            done = [line for one in findings if one["id"] in treated for line in _ways_out(one)]
            lines += [line for line in _ways_out(finding) if line not in (*lines, *done)]
    limits = diagnosis["thresholds"]
    # Near its quota, a member is worth a defrag with less unused than usual.
    rule = (
        f"quota_percent >= `{limits['quota_percent']}` || "
        f"unused_percent >= `{limits['unused_percent']}` && db_size >= `{limits['min_db_size']}`"
    )
    return {
        "treats": [finding["id"] for finding in findings if finding["id"] in (*treated, *raised)],
        "quota": bool(raised),
        "defrag": bool({"defrag", "compact"} & set(treated.values())),
        "leases": "leases" in treated.values(),
        "rule": rule if "quota_pressure" in treated else "",
        "lines": lines or ["Nothing to treat."],
    }


def _blocks(finding: Mapping[str, Any]) -> bool:
    return finding["id"] in _BLOCKERS or (finding["id"], finding["severity"]) == ("data_lost", CRITICAL)


def _without_compaction(diagnosis: Diagnosis) -> str:
    if keyspace := diagnosis.get("keyspace"):
        history = keyspace["history_bytes"] > keyspace["live_bytes"]
        way = "Allow compaction with" if history else "Delete what is not needed and give"
        return f"{what_fills(keyspace)} {way} remedy_compact=true, or allow a larger quota with remedy_max_quota"
    return "if history fills it, allow compaction with remedy_compact=true; if live data does, give remedy_max_quota"


def _ways_out(finding: Mapping[str, Any]) -> list[str]:
    """The commands of its remedy that change something, or list what to delete. They are never run from here."""
    lines = []
    for advice, line in pairwise(["", *finding["remedy"].splitlines()]):
        if line.startswith(("ansible-playbook", "kubectl")) and not line.endswith("remedy.etcd.status"):
            # A rejoin or a restore is right only under its condition.
            lines += [advice, line] if advice.startswith("# If") and _blocks(finding) else [line]
    return [f"  {line}" for line in lines]


def remaining(treated: list[str], after: Diagnosis) -> list[str]:
    """Why the run failed, if it did. A finding is cured only if the members answered the second look."""
    left = [item for item in after["findings"] if item["id"] in treated and item["severity"] != INFO]
    silent = [member for member in after["members"] if not member["reachable"]]
    unproved = ["The treatment is not proved, because not every member answers now."] if treated and silent else []
    return [f"{item['id']} was treated and remains: {item['summary']}" for item in left] + unproved
