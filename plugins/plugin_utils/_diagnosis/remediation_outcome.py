"""The summary of the remediate role: the plan, the treatment, and the last diagnosis."""

from __future__ import annotations

from dataclasses import replace

from .._defrag import outcome as defrag
from .._leases.outcome import TUNING, tuning_lines
from .._model.outcome import APPLY_THE_PLAN, ClusterRun, Outcome, Result
from .._settings.outcome import raise_lines
from . import outcome as diagnose
from .output.plan import TREAT, remaining
from .output.plan import plan as make_plan

TREATMENT, DEFRAG_ENDED = "treatment", "defrag ended"


def plan_for(diagnosis: Result, variables: Result) -> Result:
    limit = variables.get("max_quota")
    return make_plan(diagnosis, variables["compact"], variables["tune_leases"], variables["allow_downtime"], limit)


def outcome(run: ClusterRun) -> Outcome:
    diagnosis = diagnose.outcome(run)
    latest, plan = run.of_coordinator(diagnose.DIAGNOSIS), run.of_coordinator(TREATMENT)
    reached_quota = bool(run.by_host(DEFRAG_ENDED))
    if not plan:
        return diagnosis
    work, failure = [], ""
    if plan["leases"] and (leases := run.of_coordinator(TUNING)):
        work += tuning_lines(leases, run.check_mode)
    if plan["defrag"]:
        defragged = defrag.outcome(replace(run, failures={}) if reached_quota else run)
        work += [defragged.verdict, *defragged.table]
        failure = defragged.failure
    if reached_quota:
        work += raise_lines(run)

    treats = ", ".join(plan["treats"])
    if not treats:
        verdict = "Nothing was treated."
    elif run.check_mode:
        verdict = f"Planned: treat {treats}."
    else:
        verdict = f"Treated {treats}."
        if not run.failed:
            failure = failure or " ".join(remaining(plan["treats"], latest))
    # The next command ends the summary, and stands there alone.
    planned = [line for line in plan["lines"] if line.strip() != (latest.get("next") or {}).get("command")]
    stopped = run.failed or bool(failure)
    if not (run.check_mode or stopped):
        # The verdict says what was treated, and the work's own lines say how.
        planned = [line for line in planned if not line.startswith(TREAT)]
    return Outcome(
        verdict=diagnosis.verdict if stopped else f"{verdict} {diagnosis.verdict}",
        table=[*planned, *work, *diagnosis.table],
        done=diagnosis.done,
        next_steps=[APPLY_THE_PLAN] if run.check_mode and treats and not stopped else diagnosis.next_steps,
        mended_hosts=diagnosis.mended_hosts,
        needs_attention=diagnosis.needs_attention,
        failure=failure,
        severities=diagnosis.severities,
        diagnoses=diagnosis.diagnoses,
    )
