"""The rule about elections that no restart or hand-over explains."""

from __future__ import annotations

from ..._base.tables import counted, format_age
from ..case import Case
from ..elections import Election, busiest
from ..findings import WARNING, Evidence, Finding, evidence, quote, remedy
from ..parsers import metrics
from ..parsers.signatures import ID, Signature
from .rule import API_SYMPTOMS, rule


@rule(
    Signature("alert", "etcdHighNumberOfLeaderChanges", before=r"(?: alertname[=:] | [aA]lert )"),
    Signature("leader_lost", "lost leader", before=rf"raft\.node: {ID}", after=rf"{ID} at term (?P<n1>\d{{1,18}})"),
    metrics=(metrics.LEADER_CHANGES, metrics.STARTED, metrics.CALLS),
    explains=("slow_requests", *API_SYMPTOMS),
)
def leader_churn(case: Case) -> Finding | None:
    limits = case.limits
    real = [election for election in case.elections if not election.explanation]
    if not case.elections:
        # A log that was searched for "lost leader" has only those lines.
        real = list({event.numbers: Election(event) for event in case.of("leader_lost")}.values())
    burst = busiest(real, limits.leader_change_window)
    number, proof = len(burst), quote([election.event for election in burst])
    if sum(not election.event.time for election in real) >= limits.leader_changes:
        case.seen.cannot_tell("Whether leader changes are frequent: their log lines have no times.")
    if not case.elections and not real:
        number, proof = _changes_in_metrics(case)
    if case.of("alert") and not case.elections:
        case.seen.cannot_tell(
            "Whether the leader-change alert was real. Hand-overs at rolling restarts fire it too. Give the etcd logs."
        )
    if number < max(1, limits.leader_changes):
        return None
    return Finding(
        WARNING,
        f"{counted(number, 'election')} within {limits.leader_change_window / 60:g} minutes that no restart or "
        f"hand-over explains; the limit is {limits.leader_changes:g}.",
        proof,
        remedy(
            ("Heartbeats are late. Cure a slow disk, network or CPU first.", ""),
            ("If that cannot be done, see what timing suits.", case.run.playbook("timing")),
        ),
        events=[election.event for election in real],
    )


def _changes_in_metrics(case: Case) -> tuple[int, list[Evidence]]:
    """Without logs: the changes that the youngest member saw, since no restart can explain those, less hand-overs."""
    metric = metrics.LEADER_CHANGES
    windows = [window for window in case.windows if window.last.value(metric) is not None]
    if not windows:
        return 0, []
    window = max(windows, key=lambda window: window.last.value(metrics.STARTED) or 0)
    page, total = window.last, window.last.value(metric) or 0
    age = page.time - started if page.time and (started := page.value(metrics.STARTED)) else None
    if age is not None and age <= case.limits.leader_change_window:
        changes = total - 1 - sum(other.last.value(metrics.CALLS, metrics.HAND_OVERS) or 0 for other in windows)
        basis = f"in the {format_age(age)} since the last member started"
    else:
        changes = (window.growth(metric) or 0) - sum(
            other.growth(metrics.CALLS, metrics.HAND_OVERS) or 0 for other in windows
        )
        basis = window.basis
        if total > case.limits.leader_changes > changes:
            case.seen.cannot_tell(f"{page.member}: when its {total:.0f} leader changes were. Logs would show it.")
    text, limit = f"leader changes {basis}", case.limits.leader_changes
    return int(changes), [evidence(text, page.place(metric), page.member, metric, changes, "elections", limit)]
