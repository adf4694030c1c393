"""Every built-in rule, causes before symptoms, with the findings that each can explain."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..case import Case
from ..findings import INFO, SEVERITIES, Finding
from . import kubernetes, latency, members, restarts, storage


class Rule(NamedTuple):
    judge: Callable[[Case], Finding | None]
    explains: tuple[str, ...] = ()


_API = ("apiserver_etcd_unavailable", "lease_lost", "operator_degraded")
_RAFT = ("leader_churn", "no_leader", "slow_requests", *_API)

RULES = {
    rule.judge.__name__: rule
    for rule in (
        Rule(storage.corrupt_alarm, _API),
        Rule(members.cert_problem, ("member_unreachable", "no_leader", *_API)),
        Rule(latency.slow_disk, ("defrag_failed", "member_restarted", *_RAFT)),
        Rule(latency.slow_network, _RAFT),
        Rule(storage.fragmented, ("quota_pressure", "nospace_alarm")),
        Rule(storage.quota_pressure, ("nospace_alarm",)),
        Rule(storage.nospace_alarm, _API),
        Rule(storage.defrag_failed, ("operator_degraded",)),
        Rule(members.member_unreachable, ("no_leader", "apiserver_etcd_unavailable", "operator_degraded")),
        Rule(members.no_leader, ("slow_requests", *_API)),
        Rule(members.leader_churn, ("slow_requests", *_API)),
        Rule(latency.slow_requests, ("member_restarted", *_API)),
        Rule(restarts.member_restarted, _API),
        Rule(latency.clock_drift),
        Rule(kubernetes.apiserver_etcd_unavailable, ("lease_lost", "operator_degraded")),
        Rule(kubernetes.lease_lost),
        Rule(kubernetes.operator_degraded),
    )
}


def judge(case: Case) -> list[Finding]:
    findings: list[Finding] = []
    for name, rule in RULES.items():
        if finding := rule.judge(case):
            finding.id = name
            causes = [other.id for other in findings if other.severity != INFO and name in RULES[other.id].explains]
            finding.caused_by = causes if finding.severity != INFO else []
            findings.append(finding)
    return findings


def ranked(findings: list[Finding]) -> list[Finding]:
    """The gravest first, where a cause is as grave as its worst symptom."""
    weight = {finding.id: SEVERITIES.index(finding.severity) for finding in findings}
    for finding in reversed(findings):
        for cause in finding.caused_by:
            weight[cause] = max(weight[cause], weight[finding.id])
    return sorted(findings, key=lambda finding: -weight[finding.id])
