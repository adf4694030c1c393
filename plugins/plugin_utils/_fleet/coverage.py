"""Work that is done on each member's host covers only the members whose host is in the play."""

from __future__ import annotations

from dataclasses import replace

from .._model.outcome import ClusterRun, Outcome
from .places import member_id


def with_coverage(run: ClusterRun, outcome: Outcome) -> Outcome:
    """Name the members that were left out. That is a failure unless the user left their hosts out of the play."""
    covered = {member_id(look) for look in run.looks.values()} - {None}
    missed = [member["name"] or member["id"] for member in run.status.get("members", []) if member["id"] not in covered]
    # With no member's host at all, the module has worked through an operator, or has refused.
    if not covered or not missed or run.failed or outcome.failure:
        return outcome
    names = ", ".join(missed)
    share = f"Only {len(covered)} of {len(covered) + len(missed)} members"
    if unusable := [*(host for host, look in run.looks.items() if not member_id(look)), *run.hosts_without_etcd]:
        hosts = ", ".join(unusable)
        return replace(
            outcome,
            failure=f"Nothing was done for {names}: no member was reached on {hosts}.",
            verdict=f"{share} were reached. {outcome.verdict}",
            next_steps=[f"Once {hosts} can be reached, run this again.", *outcome.next_steps],
        )
    return replace(
        outcome,
        verdict=f"{share} are in this play. {outcome.verdict}",
        next_steps=[*outcome.next_steps, f"If {names} should have this too, run it with their hosts."],
        needs_attention=True,
    )
