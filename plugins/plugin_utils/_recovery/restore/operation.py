"""The restore role. A phase ends on all hosts before the next begins, and every host reaches the last."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence

from ansible.errors import AnsibleConnectionFailure

from ....module_utils._errors import RemedyError, TransientError
from ....module_utils._quantities import parse_duration
from ..._action import EtcdAction
from ..._copies.table import SURVIVORS
from ..._fleet.work import Operation, Round, Step, Work, call
from ..._model.outcome import PLAN, ClusterRun, Variables
from .look import look
from .model import RestoreOptions
from .outcome import outcome
from .outside import hosts_to_ask
from .progress import DROP, LOOK, OUTSIDE, OUTSIDE_AGAIN, PHASES, Progress, Records
from .workflow import HostPhases, decide, drop_abandoned


def work(run: ClusterRun) -> Work:
    def on_hosts(title: str, phase: str, hosts: Sequence[str]) -> Round:
        steps = {host: call(run_phase, phase, run.records, run.variables_of(host)) for host in hosts}
        return Round(title, steps, phase, may_fail=True)

    def outside(title: str, record: str, hosts: Sequence[str]) -> Round:
        steps: dict[str, Step] = dict.fromkeys(hosts, call(look_at_member, run.variables))
        return Round(title, steps, record, may_fail=True, is_outside=True)

    run.note(LOOK, {host: run.looks[host].get(LOOK, run.looks[host]) for host in run.hosts})
    left_out = hosts_to_ask(Progress(run.records).reached, run.hosts, run.inventory)
    yield outside("Look at the cluster's hosts that are not in the play", OUTSIDE, left_out)
    choose = call(choose_source, run.records, run.variables)
    decision = (yield Round("Choose and check the source", {run.coordinator: choose}, PLAN, may_fail=True))[
        run.coordinator
    ]
    if decision.get("failed"):
        yield on_hosts("Remove what an interrupted restore has left", DROP, list(decision.get("abandoned", {})))
    for phase in decision.get("phases", []):
        if phase == "finish":
            yield on_hosts(PHASES[phase], phase, run.hosts)
        elif not Progress(run.records).failure(before=phase):
            if phase == "switch":
                yield outside("Look at the hosts outside the play again", OUTSIDE_AGAIN, decision["ask_again"])
            yield on_hosts(PHASES[phase], phase, decision["hosts"])


def first_look(task: EtcdAction, variables: Variables) -> None:
    """Half-way through a restore, one cluster's hosts look like several. So all form one group."""
    result = task.report.result
    result["key"] = "all"
    try:
        look_at_member(task, variables)
        result[LOOK] = {"value": result.pop("value")}
    except RemedyError as error:
        result[LOOK] = {"msg": str(error)}
    except AnsibleConnectionFailure as error:
        result[LOOK] = {"msg": str(error).strip(), "host_unreachable": True}


def look_at_member(task: EtcdAction, variables: Variables) -> None:
    look_once = functools.partial(look, task.agent, task.access, options_of(variables))
    try:
        task.report.result["value"] = look_once()
    except (AnsibleConnectionFailure, TransientError):
        # One failed dial must not leave a member out of the cluster.
        task.report.result["value"] = look_once()


def choose_source(task: EtcdAction, records: Records, variables: Variables) -> None:
    if len(task.task_vars["ansible_play_batch"]) < len(task.task_vars["ansible_play_hosts"]):
        raise RemedyError("A restore needs all hosts at once. Remove `serial` from the play.")
    decide(Progress(records), options_of(variables), task.report, task.transit)


def run_phase(task: EtcdAction, phase: str, records: Records, variables: Variables) -> None:
    # It answered the look, so a call without a reply is a lost one.
    task.link.has_answered = True
    progress, options = Progress(records), options_of(variables)
    if phase == DROP:
        drop_abandoned(task.host, progress, task.agent, task.report)
        return
    wait_timeout = parse_duration(variables["wait_timeout"], "remedy_wait_timeout")
    host = task.agent, task.transfer, task.report, task.access, task.transit
    HostPhases(task.host, progress, options, *host, wait_timeout).run(phase)


def options_of(variables: Variables) -> RestoreOptions:
    source = variables["restore_from"].strip()
    return RestoreOptions(
        source=source if source in ("", SURVIVORS) else os.path.abspath(os.path.expanduser(source)),
        identity=variables["restore_identity"] or None,
        survivor=variables["restore_survivor"] or None,
        allow_data_loss=variables["allow_data_loss"],
        allow_rollback=variables["allow_rollback"],
        allow_other_cluster=variables["allow_other_cluster"],
        allow_unreadable_secrets=variables["allow_unreadable_secrets"],
    )


OPERATION = Operation("restore", work, outcome, look=first_look)
