"""The summary of the status role."""

from __future__ import annotations

from .._base.tables import format_age, listed
from .._copies.loss import loss_in, table_of
from .._fleet.status_lines import health_verdict, hidden_members, learners_down, member_table
from .._model.outcome import ClusterRun, Outcome, Result, misaddressed_in
from .._platforms.advice import way_to_follow
from .together import seen_together


def outcome(run: ClusterRun) -> Outcome:
    status = next((result for result in run.results if not result.get("failed")), run.status)
    status = seen_together(status, run.looks)
    # Only a member's own host can tell.
    moved = misaddressed_in(run.looks)
    if moved:
        problems = dict.fromkeys([*(one["problem"] for one in moved), *status["problems"]])
        status = {**status, "healthy": False, "problems": list(problems)}
    healthy, required = status["healthy"], run.variables["status_require_healthy"]
    if loss := loss_in(run.looks):
        verdict = f"NOT HEALTHY. {loss.summary}"
        return Outcome(
            verdict="" if required else verdict,
            table=table_of(run.looks) if loss.of_the_cluster else member_table(status),
            next_steps=[loss.next_step(run.commands)],
            needs_attention=True,
            failure=verdict * required,
        )
    (certificate, renew), (backup, back_up) = _certificate(run), _backup(run)
    mend = _follow(run, moved[0]) if moved else _next_step(run, status)
    next_steps = list(filter(None, [mend, renew, back_up]))
    return Outcome(
        verdict=health_verdict(status),
        table=member_table(status),
        done=[*_agreement(status), *filter(None, [certificate, backup])],
        next_steps=next_steps,
        needs_attention=bool(next_steps),
        mended_hosts=[one["host"] for one in moved],
        failure=_failure(status) if required and not healthy else "",
    )


def _failure(status: Result) -> str:
    if status["problems"]:
        return f"The cluster is not healthy: {'; '.join(status['problems'])}."
    return "The cluster is not shown to be healthy."


def _certificate(run: ClusterRun) -> tuple[str, str]:
    """What is known, and what to do."""
    seen = {host: look["certificate"] for host, look in run.looks.items() if "certificate" in look}
    unread = [host for host, certificate in seen.items() if not certificate]
    unknown = f"The certificates of {', '.join(unread)} could not be read." if unread else ""
    if len(unread) == len(seen):
        return unknown, ""
    host = min((host for host in seen if seen[host]), key=lambda host: seen[host]["days_left"])
    step = f"See which certificates are due, and how to renew them.\n{run.commands.playbook('certificates')}"
    return f"First to expire: on {host}, the {seen[host]['text']}. {unknown}".strip(), step * seen[host]["expires_soon"]


def _backup(run: ClusterRun) -> tuple[str, str]:
    """What is known, and what to do."""
    backup = run.status.get("backup")
    if not backup or "error" in backup:
        return f"The last backup is unknown. {backup['error']}" if backup else "", ""
    back_up = f"Take a backup.\n{run.commands.playbook('backup', backup_dest=run.variables['backup_dest'])}"
    if backup["age"] is None:
        absent = "" if run.status["has_backup_dest"] else " That folder does not exist."
        return f"There is no backup of this cluster in {run.variables['backup_dest']}.{absent}", back_up
    age = format_age(backup["age"])
    if backup["has_other_id"]:
        return f"The last backup is {age} old, and has another cluster id, as it does after a restore.", back_up
    return f"The last backup is {age} old.", ""


def _agreement(status: Result) -> list[str]:
    hashes = status.get("hashes")
    if not hashes or len(hashes["agreeing"]) < 2:
        return []
    return [f"{', '.join(hashes['agreeing'])} hold the same data at revision {hashes['revision']}."]


def _follow(run: ClusterRun, moved: Result) -> str:
    host = moved["host"]
    return way_to_follow(moved["setup"], "" if run.looks[host].get("route") == "pod" else host, run.commands)


def _next_step(run: ClusterRun, status: Result) -> str:
    playbook = run.commands.playbook
    if status["healthy"] and not learners_down(status):
        return ""
    if not status["has_quorum"]:
        return f"Find out why the members are down, and whether they must be restored.\n{playbook('diagnose')}"
    if not status["problems"] and (hidden := hidden_members(status)):
        return f"Run this with the hosts of {listed(hidden)} in the play, or give remedy_endpoints for every member."
    if status.get("diverged"):
        name = status["diverged"][0]
        hosts = (host for host, look in run.looks.items() if (look.get("discovery") or {}).get("member") == name)
        return f"Replace {name}.\n{playbook('rejoin', replace_member=next(hosts, 'HOST'))}"
    if {alarm["alarm"] for alarm in status["alarms"]} == {"NOSPACE"}:
        return f"Free space and disarm the alarm.\n{playbook('remediate')}"
    return f"Find the cause.\n{playbook('diagnose')}"
