"""Rules about the database: its size, its alarms and its defrags."""

from __future__ import annotations

from ....module_utils._quantities import format_size
from ..case import Case
from ..findings import CRITICAL, INFO, WARNING, Evidence, Finding, evidence, listed, quote, remedy
from ..observations import Place, Reading
from .kubernetes import operator_reports, stale

# A defrag that only just gets under a limit buys no time. In percent of the quota.
_MARGIN = 10
_LARGEST_KINDS = "kubectl get --raw /metrics | grep -E '^apiserver_(storage|resource)_objects' | sort -g -k2 | tail"


def fragmented(case: Case) -> Finding | None:
    limits = case.limits
    large = [member for member in case.members if member.db_size and member.db_size >= limits.min_db_size]
    if any(member.unused_percent is None for member in large):
        case.seen.cannot_tell("Fragmentation: the size in use is not shown. Give `etcdctl endpoint status -w json`.")
    members = [member for member in large if (member.unused_percent or -1) >= limits.unused_percent]
    if not members:
        return None
    wasted = sum((member.db_size or 0) - _in_use(member) for member in members)
    worst = max(member.unused_percent or 0 for member in members)
    return Finding(
        WARNING,
        f"Up to {worst:.0f}% of the database is unused on {listed([member.name for member in members])}. "
        f"A defrag would free {format_size(wasted)}.",
        [_waste(case, member) for member in members],
        remedy(("Defragment one member at a time, the leader last.", _defrag(case, members))),
        treatment="defrag",
    )


def quota_pressure(case: Case) -> Finding | None:
    members = [member for member in case.members if (member.quota_percent or -1) >= case.limits.quota_percent]
    if not members:
        return None
    worst = max(members, key=lambda member: member.quota_percent or 0)
    assumed = " (assumed)" if worst.quota_assumed else ""
    advice, steps, treatment = _make_room(case, members, case.limits.quota_percent)
    return Finding(
        CRITICAL if (worst.quota_percent or 0) >= 95 and not assumed else WARNING,
        f"The database is at {worst.quota_percent:.0f}% of its {format_size(worst.quota or 0)} quota{assumed} on "
        f"{worst.name}. {advice}",
        [_fullness(case, member) for member in members],
        steps,
        treatment,
    )


def nospace_alarm(case: Case) -> Finding | None:
    if not (proof := _alarm(case, "nospace")):
        return None
    advice, steps, treatment = _make_room(case, [member for member in case.members if member.db_size], 100)
    if treatment == "compact":
        steps += "\n" + remedy(("Only after that, release the space and clear the alarm.", _recover(case)))
    elif treatment is None:
        steps = remedy(("Compact, defragment every member, clear the alarm and prove a write.", _recover(case)))
    else:
        steps = remedy(("Defragment every member, clear the alarm and prove a write.", case.run.playbook("defrag")))
    summary = f"The NOSPACE alarm{_raised_by(case, 'nospace')} makes the cluster refuse writes. {advice}"
    return Finding(CRITICAL, summary, proof, steps, treatment)


def corrupt_alarm(case: Case) -> Finding | None:
    if not (proof := _alarm(case, "corrupt")):
        return None
    return Finding(
        CRITICAL,
        f"The members' data differs: a CORRUPT alarm{_raised_by(case, 'corrupt')} blocks reads and writes.",
        proof,
        remedy(
            ("Do not defragment or disarm. Find the member whose hash differs.", "etcdctl endpoint hashkv --cluster"),
            ("Then replace that member, or restore the cluster from a snapshot.", ""),
        ),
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
    return Finding(WARNING, summary, proof, steps)


def _in_use(member: Reading) -> float:
    return (member.db_size or 0) * (1 - (member.unused_percent or 0) / 100)


def _waste(case: Case, member: Reading) -> Evidence:
    text = f"{format_size(member.db_size or 0)} on disk, {format_size(_in_use(member))} in use"
    limit = case.limits.unused_percent
    return evidence(text, member.place, member.name, "db_size_in_use", member.unused_percent, "% unused", limit)


def _fullness(case: Case, member: Reading) -> Evidence:
    in_use = "" if member.unused_percent is None else f", {format_size(_in_use(member))} in use"
    text = f"{format_size(member.db_size or 0)} of {format_size(member.quota or 0)}{in_use}"
    limit = case.limits.quota_percent
    return evidence(text, member.place, member.name, "db_size", member.quota_percent, "% of quota", limit)


def _make_room(case: Case, members: list[Reading], enough: float) -> tuple[str, str, str | None]:
    """Advice, remedy and treatment. A defrag helps only if what is in use stays under `enough` percent of quota."""
    if not members or any(member.unused_percent is None or not member.quota for member in members):
        steps = remedy(("See how much of it is in use.", case.run.playbook("status")))
        return "How much of it a defrag would free is not shown.", steps, None
    if all(100 * _in_use(member) < (enough - _MARGIN) * (member.quota or 0) for member in members):
        steps = remedy(("Defragment one member at a time, the leader last.", _defrag(case, members)))
        return "A defrag would make room.", steps, "defrag"
    steps = remedy(("Delete objects, or raise --quota-backend-bytes. The most numerous kinds:", _LARGEST_KINDS))
    return "It is full of live data or history, so a defrag will not help.", steps, "compact"


def _defrag(case: Case, members: list[Reading]) -> str:
    """The command, with thresholds low enough that it does not skip these members."""
    unused, size = min(member.unused_percent or 0 for member in members), min(member.db_size or 0 for member in members)
    options = {"min_unused_percent": str(max(1, int(unused) - 1))} if unused < 45 else {}
    options |= {"min_db_size": str(int(size * 0.9))} if size < 100 * 2**20 else {}
    return case.run.playbook("defrag", **options)


def _recover(case: Case) -> str:
    return case.run.playbook("defrag", compact="true")


def _alarm(case: Case, kind: str) -> list[Evidence]:
    if case.seen.live:
        raised = [member for alarm, member in case.seen.alarms if alarm == kind.upper()]
        return [evidence(f"alarm {kind.upper()} is raised", Place(), member, "alarm list") for member in raised]
    events = case.since_last((f"{kind}_disarmed",), kind)
    # A status has no time, and is newer than any log that comes with it.
    disarmed_in = {event.place.file for event in case.of(f"{kind}_disarmed")}
    events = events or [event for event in case.of(kind) if not event.time and event.place.file not in disarmed_in]
    return quote(list({event.numbers or event.place.line: event for event in events}.values()))


def _raised_by(case: Case, kind: str) -> str:
    names = [member for alarm, member in case.seen.alarms if alarm == kind.upper()]
    names = names or [case.name_of(f"{event.numbers[0]:x}") for event in case.of(kind) if event.numbers]
    return f", raised by {listed(names)}," if names else ""
