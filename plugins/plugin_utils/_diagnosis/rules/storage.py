"""Rules about the database's size and its defrags."""

from __future__ import annotations

from ....module_utils._quantities import format_size
from ..._base.tables import listed
from ..case import Case
from ..findings import CRITICAL, INFO, WARNING, Evidence, Finding, evidence, quote, remedy
from ..observations import Reading
from ..parsers import metrics
from ..parsers.signatures import MSG, Signature
from .alarms import nospace_alarm
from .openshift import operator_reports, stale
from .room import defragment, in_use, make_room, promote_first
from .rule import rule

_SIZES = (metrics.SIZE, metrics.OLD_SIZE, metrics.IN_USE)


@rule(metrics=(*_SIZES, metrics.IS_LEARNER), explains=("quota_pressure", "nospace_alarm"), treatments=("defrag",))
def fragmented(case: Case) -> Finding | None:
    limits = case.limits
    large = [member for member in case.members if member.db_size and member.db_size >= limits.min_db_size]
    if any(member.unused_percent is None for member in large):
        case.seen.cannot_tell("Fragmentation: the size in use is not shown. Give `etcdctl endpoint status -w json`.")
    members = [member for member in large if (member.unused_percent or -1) >= limits.unused_percent]
    if not members:
        return None
    if not (voters := [member for member in members if not member.is_learner]):
        summary = f"Only a learner, {members[0].name}, is fragmented. etcd refuses to defragment a learner."
        return Finding(INFO, summary, [_waste(case, member) for member in members], remedy(promote_first(case)))
    members = voters
    wasted = sum((member.db_size or 0) - in_use(member) for member in members)
    worst = max(member.unused_percent or 0 for member in members)
    return Finding(
        WARNING,
        f"Up to {worst:.0f}% of the database is unused on {listed([member.name for member in members])}. "
        f"A defrag would free {format_size(wasted)}.",
        [_waste(case, member) for member in members],
        remedy(defragment(case, members)),
        treatment="defrag",
    )


@rule(metrics=(*_SIZES, metrics.QUOTA), explains=("nospace_alarm",), treatments=("defrag", "compact"))
def quota_pressure(case: Case) -> Finding | None:
    members = [member for member in case.members if (member.quota_percent or -1) >= case.limits.quota_percent]
    if not members:
        return None
    worst = max(members, key=lambda member: member.quota_percent or 0)
    assumed = " (assumed)" if worst.quota_assumed else ""
    advice, steps, treatment = make_room(case, members, under_alarm=False)
    if alarm := nospace_alarm.judge(case):
        # The alarm's cure comes first, and its finding says what fills the database.
        advice = "" if treatment == alarm.treatment else "Clearing the alarm will leave it close to the quota."
        steps = alarm.remedy if treatment == alarm.treatment else f"{alarm.remedy}\n{steps}"
    return Finding(
        CRITICAL if (worst.quota_percent or 0) >= 95 and not assumed else WARNING,
        f"The database is at {worst.quota_percent:.0f}% of its {format_size(worst.quota or 0)} quota{assumed} on "
        f"{worst.name}. {advice}".rstrip(),
        [_fullness(case, member) for member in members],
        steps,
        treatment,
    )


@rule(
    Signature("defrag_failed", "ailed to defragment", before="F", after=r"etcd (?:member|data) (?: \[ | https?:// )"),
    Signature("defrag_failed", "ailed to defragment", before=rf"{MSG} f", after=r"[,{}] | the storage backend \("),
    Signature("defrag_failed", "ailed to defragment", before=r"[:=] [fF]", after="etcd (?:database)? :"),
    Signature(
        "operator_defrag_failed",
        "DefragControllerDegraded:",
        after=r"\[? (?:failed | degraded after | cluster is | context | rpc error | timeout | etcdserver:)",
        line_lacks="True to False",
    ),
    Signature("operator_defrag_failed", "DefragControllerDefragmentFailed", after=r".{0,80}? [fF]ailed defrag"),
    explains=("operator_degraded",),
)
def defrag_failed(case: Case) -> Finding | None:
    failures = case.of("defrag_failed")
    cured = {event.member: event.time for event in case.of("defragmented") if event.time}
    failures = [event for event in failures if not event.time or event.time > cured.get(event.member, 0)]
    reported = operator_reports(case, "operator_defrag_failed")
    conditions = [operator for operator in case.seen.operators if operator.degraded and "Defrag" in operator.message]
    proof = quote(failures + reported) or [evidence(operator.message, operator.place) for operator in conditions]
    if not proof:
        return None
    steps = remedy(
        ("Defragment with a timeout that fits the size. It waits for a busy member.", case.run.playbook("defrag"))
    )
    if not failures and all(stale(case, item["text"]) for item in proof):
        summary = "OpenShift's defrag controller failed one dial. The members answer now, so the report is stale."
        return Finding(INFO, summary, proof, remedy(("Nothing to fix. To be sure:", case.run.playbook("status"))))
    text = " ".join(item["text"] for item in proof)
    if "no space left" in text:
        summary = "A defrag failed because the disk had no room for a second copy of the database."
        steps = remedy(("Free space on the filesystem of the data directory.", "df -h /var/lib/etcd")) + "\n" + steps
    elif failures and ("deadline exceeded" in text or "DeadlineExceeded" in text):
        summary = "A defrag timed out. The server carries on after the client gives up, so do not start another yet."
    else:
        summary = "A defrag failed." if failures else "OpenShift's defrag controller reports that it failed."
    return Finding(WARNING, summary, proof, steps, events=failures)


def _waste(case: Case, member: Reading) -> Evidence:
    text = f"{format_size(member.db_size or 0)} on disk, {format_size(in_use(member))} in use"
    limit = case.limits.unused_percent
    return evidence(text, member.place, member.name, "db_size_in_use", member.unused_percent, "% unused", limit)


def _fullness(case: Case, member: Reading) -> Evidence:
    used = "" if member.unused_percent is None else f", {format_size(in_use(member))} in use"
    text = f"{format_size(member.db_size or 0)} of {format_size(member.quota or 0)}{used}"
    limit = case.limits.quota_percent
    return evidence(text, member.place, member.name, "db_size", member.quota_percent, "% of quota", limit)
