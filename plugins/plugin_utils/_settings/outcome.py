"""What the settings role prints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._base.tables import table
from .._model.outcome import APPLY_THE_PLAN, ClusterRun, Outcome, Result
from .values import in_words

QUOTA_PLAN, QUOTA_RAISED = "quota plan", "quota raised"
_RECORD_LATER = (
    "NOSPACE keeps kubeadm-config from being written, so an upgrade would undo this. Once the alarm is cleared, "
    "run the settings playbook with these settings."
)


def outcome(run: ClusterRun) -> Outcome:
    described = describe(run, run.plans, run.results)
    if run.variables.get("settings") or run.failed:
        return described
    return replace(described, verdict="These are set. All others have etcd's defaults, or may hold a secret.")


def raise_lines(run: ClusterRun) -> list[str]:
    """The quota's part of remediate's summary."""
    plans, results = (list(run.by_host(record).values()) for record in (QUOTA_PLAN, QUOTA_RAISED))
    if not plans and not run.failed:
        return [f"The quota {'would' if run.check_mode else 'did'} not need to be raised."]
    found = describe(run, plans, results)
    unrecorded = [_RECORD_LATER] if any(last.get("kubeadm_config_pending") for last in results[-1:]) else []
    return [line for line in (found.verdict, *found.table, *found.done, *unrecorded) if line]


def describe(run: ClusterRun, plans: Sequence[Result], results: Sequence[Result]) -> Outcome:
    plans, check_mode, failed = [plan for plan in plans if "before" in plan], run.check_mode, run.failed
    members = max(len(plans), len(run.status.get("members", [])))
    if not plans:
        return Outcome()
    if not failed and not any(plan["changed"] for plan in plans):
        return Outcome("Nothing to change.", _listing(plans, members), **_alarm(plans[-1]))
    reached = {result["member"]: result["after"] for result in (plans if check_mode else results) if "after" in result}
    after: dict[str, Any] = {plan["member"]: reached.get(plan["member"], plan["before"]) for plan in plans}
    rows = [
        [plan["member"], flag, in_words(flag, old), in_words(flag, after[plan["member"]][flag])]
        for plan in plans
        for flag, old in plan["before"].items()
    ]
    count = sum(after[plan["member"]] != plan["before"] for plan in plans)
    if failed and not count:
        return Outcome()
    verdict = f"{'Would change' if check_mode else 'Changed'} the settings of {count} of {members} members."
    if check_mode:
        verdict += " Each would restart, one at a time."
    if not count:
        verdict = "The members have these settings already, and need no restart."
    done = ["NOSPACE is cleared, and writes work again."] if any(one.get("disarmed") for one in results) else []
    alarm = _alarm(results[-1]) if results and not failed else {}
    if check_mode and not failed:
        alarm = {"next_steps": [APPLY_THE_PLAN]}
    return Outcome(verdict, table(["MEMBER", "SETTING", "BEFORE", "AFTER"], rows), done, **alarm)


def _listing(plans: Sequence[Result], members: int) -> list[str]:
    """One row for a setting that all members share, and otherwise one for each."""
    rows = []
    for flag in sorted({flag for plan in plans for flag in plan["before"]}):
        values = {plan["member"]: in_words(flag, plan["before"].get(flag)) for plan in plans}
        shared = (
            {"all": next(iter(values.values()))} if members == len(plans) > len(set(values.values())) == 1 else None
        )
        rows += [[flag, member, value] for member, value in sorted((shared or values).items())]
    return table(["SETTING", "MEMBER", "VALUE"], rows)


def _alarm(last: Result) -> dict[str, Any]:
    if not last.get("nospace"):
        return {}
    steps = [f"NOSPACE still stands, since {last['nospace']}. Run the remediate playbook."]
    if last.get("kubeadm_config_pending"):
        steps.append(_RECORD_LATER)
    return {"next_steps": steps, "needs_attention": True}
