"""The remediate role: diagnose, treat what is safe, and diagnose again whatever came of it."""

from __future__ import annotations

import contextlib

from ...module_utils._errors import RemedyError
from ...module_utils._quantities import parse_size
from .._defrag import operation as defrag
from .._fleet.work import Operation, Round, StoppedError, Work, call
from .._leases.operation import audit_and_tune, look_at_node
from .._model.outcome import ClusterRun, Result
from .._settings.operation import raise_quota
from . import operation as diagnose
from .outcome import DIAGNOSIS
from .remediation_outcome import DEFRAG_ENDED, TREATMENT, outcome, plan_for

_LEASES = "lease_lost"


def work(run: ClusterRun) -> Work:
    is_urgent = not run.check_mode and any(alarm["alarm"] == "NOSPACE" for alarm in run.status.get("alarms", []))
    if is_urgent:
        # Writes are refused, so metrics, logs and the report wait until after the cure.
        yield diagnose.glance(run)
        is_urgent = "nospace_alarm" in plan_for(run.of_coordinator(DIAGNOSIS), run.variables)["treats"]
    if not is_urgent:
        yield from diagnose.work(run, "remediate")
    before = run.of_coordinator(DIAGNOSIS)
    plan = dict(plan_for(before, run.variables))
    run.note(TREATMENT, {run.coordinator: plan})
    if not plan["treats"]:
        return
    if not run.check_mode:
        run.announcements += [before["headline"], *plan["lines"]]
    yield from _and_diagnose(run, _treat(run, plan, before["thresholds"]), before)
    # A lost lease shows only in the logs, and is mended only once writes work.
    if is_urgent and not run.failed and (later := plan_for(run.of_coordinator(DIAGNOSIS), run.variables))["leases"]:
        lines = [line for line in later["lines"] if _LEASES in line]
        plan.update(leases=True, treats=[*plan["treats"], _LEASES], lines=[*plan["lines"], *lines])
        yield from _and_diagnose(run, _tune_leases(run), before)


def _and_diagnose(run: ClusterRun, treatment: Work, before: Result) -> Work:
    try:
        with contextlib.suppress(StoppedError):
            yield from treatment
    except RemedyError as refusal:
        run.failures[run.coordinator] = str(refusal)
    if not run.check_mode:
        yield from diagnose.work(run, "remediate", before)


def _treat(run: ClusterRun, plan: Result, limits: Result) -> Work:
    limit = parse_size(run.variables["max_quota"], "remedy_max_quota") if plan["quota"] else None
    # First, because the defrag's stall could cost a short lease again.
    if plan["leases"]:
        yield from _tune_leases(run)
    try:
        if plan["defrag"]:
            due = {"min_unused_percent": limits["unused_percent"], "min_db_size": str(limits["min_db_size"])}
            yield from defrag.work(run, rule=run.variables.get("rule") or plan["rule"] or None, **due)
    except StoppedError:
        if limit is None or not any(result.get("still_full") for result in run.results):
            raise
        run.failures.clear()
    if limit is not None:
        run.note(DEFRAG_ENDED, {run.coordinator: {}})
        yield from raise_quota(run, limit, limits["quota_percent"], run.check_mode and plan["defrag"])


def _tune_leases(run: ClusterRun) -> Work:
    steps = dict.fromkeys(run.looks, call(look_at_node))
    nodes = yield Round("Look for a control plane on each host", steps, "nodes", may_fail=True)
    for host, node in nodes.items():
        if node.get("failed"):
            raise RemedyError(f"No lease was tuned, since {host} cannot be looked at: {node['msg']}")
    yield from audit_and_tune(run, nodes, tunes=True)


OPERATION = Operation(
    "remediate",
    work,
    outcome,
    uses=("diagnose", "defrag", "leases"),
    modules=("diagnose", "defrag", "snapshot"),
    changes_members=True,
    expects_outage=True,
    reads_copies=True,
)
