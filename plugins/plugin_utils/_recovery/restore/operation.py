"""The restore role. A phase ends on all hosts before the next begins, and every host reaches the last."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence

from ansible.errors import AnsibleConnectionFailure

from ....module_utils._errors import RemedyError, TransientError
from ....module_utils._quantities import parse_duration
from ..._action import EtcdAction
from ..._archive.catalogue import backups_at, store_at, way_to_files
from ..._archive.unpacking import Unpacker
from ..._base.places import tidied
from ..._base.report import Report
from ..._base.tables import some_of
from ..._copies.table import SURVIVORS
from ..._fleet.work import Operation, Round, Step, Work, call
from ..._model.outcome import PLAN, ClusterRun, Variables
from . import delivery, files
from .look import look
from .model import RestoreOptions
from .outcome import outcome
from .outside import hosts_to_ask
from .progress import COMPARE, DROP, LOOK, OUTSIDE, OUTSIDE_AGAIN, PHASES, PUT_BACK, STAND_IN, Progress, Records
from .workflow import HostPhases, decide, drop_abandoned


def work(run: ClusterRun) -> Work:
    run.note(LOOK, {host: run.looks[host].get(LOOK, run.looks[host]) for host in run.hosts})
    if node := run.variables["restore_node"].strip():
        if node not in run.hosts:
            raise RemedyError(f"remedy_restore_node: {node} is no host of this play. Name one of {some_of(run.hosts)}.")
        yield Round("Leave the backup on the node", {node: call(deliver, run.variables, run.hosts)})
        return
    if run.variables["restore_files"]:
        yield from _find_in_backups(run)
    left_out = hosts_to_ask(Progress(run.records).reached, run.hosts, run.inventory)
    yield _outside(run, "Look at the cluster's hosts that are not in the play", OUTSIDE, left_out)
    decision = (yield _plan(run, "Choose and check the source"))[run.coordinator]
    if "files_from" in decision and not decision.get("failed"):
        yield from _put_files_back(run, decision["hosts"])
        decision = run.of_coordinator(PLAN)
    if decision.get("failed"):
        yield _on_hosts(run, "Remove what an interrupted restore has left", DROP, list(decision.get("abandoned", {})))
    for phase in decision.get("phases", []):
        if phase == "finish":
            yield _on_hosts(run, PHASES[phase], phase, run.hosts)
        elif not Progress(run.records).failure(before=phase):
            if phase == "switch":
                yield _outside(run, "Look at the hosts outside the play again", OUTSIDE_AGAIN, decision["ask_again"])
            yield _on_hosts(run, PHASES[phase], phase, decision["hosts"])


def _find_in_backups(run: ClusterRun) -> Work:
    if options_of(run.variables).source in ("", SURVIVORS):
        raise RemedyError("remedy_restore_files needs a backup, or a folder of backups, in remedy_restore_from.")
    reachable = [host for host, look in run.by_host(LOOK).items() if not look.get("host_unreachable")]
    found = yield _on_hosts(run, "Find each host in the backups", STAND_IN, reachable)
    run.note(LOOK, {host: one for host, one in found.items() if one.get("value") or one.get("failed")})


def _put_files_back(run: ClusterRun, hosts: Sequence[str]) -> Work:
    """If the data is to follow, this ends with a new plan, from the members as they then are."""
    yield _on_hosts(run, "Compare each host's files with the backup", COMPARE, hosts)
    if run.check_mode or Progress(run.records).failure_of_files():
        return
    yield _on_hosts(run, "Put each host's files back", PUT_BACK, hosts)
    progress = Progress(run.records)
    if not (progress.failure_of_files() or progress.only_files or progress.without_kubelet):
        again = {host: call(look_at_member, run.variables_of(host)) for host in hosts}
        yield Round("Look at each member again", again, LOOK, may_fail=True)
        yield _plan(run, "Plan the restore of the data")


def _plan(run: ClusterRun, title: str) -> Round:
    return Round(title, {run.coordinator: call(choose_source, run.records, run.variables)}, PLAN, may_fail=True)


def _on_hosts(run: ClusterRun, title: str, phase: str, hosts: Sequence[str]) -> Round:
    steps = {host: call(run_phase, phase, run.records, run.variables_of(host)) for host in hosts}
    return Round(title, steps, phase, may_fail=True)


def _outside(run: ClusterRun, title: str, record: str, hosts: Sequence[str]) -> Round:
    steps: dict[str, Step] = dict.fromkeys(hosts, call(look_at_member, run.variables))
    return Round(title, steps, record, may_fail=True, is_outside=True)


def first_look(task: EtcdAction, variables: Variables) -> None:
    """Half-way through a restore, one cluster's hosts look like several. So all form one group."""
    result = task.report.result
    result["key"] = "all"
    try:
        look_at_member(task, variables)
        result[LOOK] = {"value": result.pop("value")}
    except RemedyError as error:
        result[LOOK] = {**error.result, "msg": str(error)}
    except AnsibleConnectionFailure as error:
        result[LOOK] = {"msg": str(error).strip(), "host_unreachable": True}
        return
    options = options_of(variables)
    is_bare = "value" in result[LOOK] and not result[LOOK]["value"]["member"]
    if is_bare and not (options.files or variables["restore_node"] or options.source in ("", SURVIVORS)):
        # The choice of the source says what is wrong with that place.
        with contextlib.suppress(RemedyError):
            backups = backups_at(store_at(options.source))
            result["files_in"] = way_to_files(backups, options.source, task.host, result["address"])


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


def deliver(task: EtcdAction, variables: Variables, play: Sequence[str]) -> None:
    delivery.deliver(task, options_of(variables), play)


def run_phase(task: EtcdAction, phase: str, records: Records, variables: Variables) -> None:
    # It answered the look, so a call without a reply is a lost one.
    task.link.has_answered = True
    progress, options = Progress(records), options_of(variables)
    if phase == DROP:
        drop_abandoned(task.host, progress, task.agent, task.report)
        return
    if phase in (STAND_IN, COMPARE, PUT_BACK):
        task.report.result["value"] = _work_on_files(task, phase, progress, options)
        return
    wait_timeout = parse_duration(variables["wait_timeout"], "remedy_wait_timeout")
    host = task.agent, task.transfer, task.report, task.access, task.transit
    HostPhases(task.host, progress, options, *host, wait_timeout).run(phase)


def _work_on_files(task: EtcdAction, phase: str, progress: Progress, options: RestoreOptions) -> object:
    unpacker = Unpacker(options.identity, task.transit, Report(lambda _line: None))
    if phase == STAND_IN:
        return files.stand_in(task.host, dict(progress.looks[task.host]), options.source, task.agent, unpacker)
    ours = files.HostFiles(task.host, progress, task.agent, unpacker)
    return ours.compare() if phase == COMPARE else ours.put_back(task.report, options.identity)


def options_of(variables: Variables) -> RestoreOptions:
    source = variables["restore_from"].strip()
    return RestoreOptions(
        source=source if source in ("", SURVIVORS) else tidied(source),
        identity=tidied(variables["restore_identity"]) if variables["restore_identity"] else None,
        survivor=variables["restore_survivor"] or None,
        files=variables["restore_files"],
        allow_data_loss=variables["allow_data_loss"],
        allow_rollback=variables["allow_rollback"],
        allow_other_cluster=variables["allow_other_cluster"],
        allow_unreadable_secrets=variables["allow_unreadable_secrets"],
    )


OPERATION = Operation("restore", work, outcome, look=first_look)
