"""Rules about what etcd's trouble does to Kubernetes and OpenShift."""

from __future__ import annotations

import re

from ..case import PLANNED, Case
from ..findings import CRITICAL, INFO, WARNING, Finding, counted, evidence, listed, quote, remedy
from ..observations import Event, Operator

_ONE_FAILED_DIAL = re.compile(r"failed\s*to\s*dial|dial\s*tcp")
_LASTING = re.compile(r"after \d+ attempts|is unhealthy|\d of \d members")
_STALLS = ("slow_sync", "defragmented", "leaderless", "api_error", "api_down")
_RESILIENT_SECONDS = 137
_MORE_THAN_A_BLIP = 3
_CONTROL_PLANE = re.compile(r"etcd|apiserver|kube-|unnamed")


def lease_lost(case: Case) -> Finding | None:
    events = case.of("lease_lost", "controller_exit")
    # A controller that is told to stop says the same words as it lets go.
    events = [event for event in events if not case.follows(event, ("controller_stopped",), 10)]
    # A Lease also changes hands at a planned restart. It was lost if etcd was in trouble just then.
    events = events or [event for event in case.of("lease_moved") if case.follows(event, _STALLS, 60)]
    if not events:
        return None
    leases = [event.subject for event in events if event.subject]
    summary = f"The holder of {listed(leases)} lost its lease." if leases else "A controller lost its leader election."
    summary += " It exits when that happens; this is not an etcd election."
    if any(case.during_defrag(event) for event in events):
        summary += " A defrag was stalling the API at the time."
    lengthened = leases and all(case.seen.lease_seconds.get(name, 0) >= _RESILIENT_SECONDS for name in leases)
    if lengthened and not any("have run out" in event.place.quote for event in events):
        summary += f" The lease is now {_RESILIENT_SECONDS} s or longer."
        return Finding(INFO, summary, quote(events), remedy(("To check the others:", case.run.playbook("leases"))))
    return Finding(
        WARNING,
        summary,
        quote(events),
        remedy(
            ("See which leases are too short, and who owns each setting.", case.run.playbook("leases")),
            (
                "Lengthen them to 137/107/26 s, which rides out 78 s without the API but fails over more slowly.",
                case.run.playbook("leases", leases_apply="true"),
            ),
        ),
        # Only in a cluster whose leases were seen: a log does not say which API is its own.
        treatment="leases" if case.seen.lease_seconds else None,
    )


def apiserver_etcd_unavailable(case: Case) -> Finding | None:
    events = case.of("api_down", "api_error", "client_error")
    if not events:
        return None
    down = [event for event in events if event.kind == "api_down"]
    planned = all(case.follows(event, PLANNED, 60, slack=60) or case.during_defrag(event) for event in events)
    over = case.seen.live and case.all_answer
    return Finding(
        INFO if over and (planned or len(events) < _MORE_THAN_A_BLIP) else CRITICAL if down and not over else WARNING,
        f"The Kubernetes API could not use etcd: {counted(sum(event.count for event in events), 'error')}"
        + (", and it failed its health check or could not start." if down else ".")
        + (" All members answer now." if over else ""),
        quote(events),
        remedy(
            (
                "This is a symptom. Cure any finding above it, or see whether the members answer.",
                case.run.playbook("status"),
            ),
            ("Then check that the API is well.", "kubectl get --raw '/readyz?verbose' | grep etcd"),
        ),
    )


def degraded_operators(case: Case) -> list[Operator]:
    """A listing of the operators outranks the changes that a log recorded."""
    logged = {event.subject: event for event in case.of("degraded", "recovered")}
    listed_names = {operator.name for operator in case.seen.operators}
    operators = [operator for operator in case.seen.operators if operator.degraded]
    if case.seen.live and any(not operator.place.file for operator in case.seen.operators):
        operators = [operator for operator in operators if not operator.place.file]
    operators += [
        Operator(name, True, event.place.quote, event.place)
        for name, event in logged.items()
        if event.kind == "degraded" and name not in listed_names
    ]
    # The defrag controller's condition is often all that a ticket quotes.
    if "etcd" not in {*listed_names, *logged}:
        quoted = [event for event in case.of("operator_defrag_failed") if "ControllerDegraded" in event.place.quote]
        operators += [Operator("etcd", True, event.place.quote, event.place) for event in quoted]
    fullest = {operator.name: operator for operator in sorted(operators, key=lambda operator: len(operator.message))}
    return sorted(fullest.values(), key=lambda operator: (operator.name != "etcd", operator.name))


def operator_reports(case: Case, kind: str) -> list[Event]:
    """What OpenShift's etcd operator said, unless it is known to be well since."""
    states = {operator.degraded for operator in case.seen.operators if operator.name == "etcd"}
    last = [event.kind for event in case.of("degraded", "recovered") if event.subject == "etcd"][-1:]
    return [] if states == {False} or (not states and last == ["recovered"]) else case.of(kind)


def stale(case: Case, message: str) -> bool:
    """One failed dial, on members that answer now."""
    said_to_answer = not case.members and case.of("members_answer") and not case.of("operator_member_down")
    one_dial = _ONE_FAILED_DIAL.search(message) and not _LASTING.search(message)
    return bool(one_dial and (case.all_answer or said_to_answer))


def operator_degraded(case: Case) -> Finding | None:
    if not (operators := degraded_operators(case)):
        return None
    names = [operator.name for operator in operators]
    etcd = next((operator for operator in operators if operator.name == "etcd"), None)
    summary = (
        f"{'Operators' if len(names) > 1 else 'Operator'} {listed(names)} {'are' if len(names) > 1 else 'is'} Degraded."
    )
    steps = [("Read the conditions.", "oc get co; oc describe co etcd")]
    if etcd and stale(case, etcd.message):
        names.remove("etcd")
        summary += " The etcd condition is stale: it comes from one failed dial, and the members answer now."
        steps.append(
            (
                "The next good pass clears it, within 11 minutes. To have one now, restart the operator.",
                "oc delete pod -n openshift-etcd-operator -l app=etcd-operator",
            )
        )
    elif etcd and _ONE_FAILED_DIAL.search(etcd.message) and not case.members:
        summary += " The etcd condition comes from a failed dial, which alone does not show that a member is down."
        case.seen.cannot_tell("Whether the members answer now. If they do, the etcd operator's condition is stale.")
        steps.append(("See whether the members answer now.", case.run.playbook("status")))
    elif not any(map(_CONTROL_PLANE.search, names)):
        summary += " Nothing ties that to etcd."
    return Finding(
        WARNING if any(map(_CONTROL_PLANE.search, names)) else INFO,
        summary,
        [
            evidence(f"{operator.name}: {operator.message or 'Degraded is True'}", operator.place)
            for operator in operators[:8]
        ],
        remedy(*steps),
    )
