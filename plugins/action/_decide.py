"""Adds the hosts' results to a role's history, and gives each host its next step, or else the summary."""

from __future__ import annotations

import json
import secrets
import traceback
from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._errors import RemedyError
from ..plugin_utils._archive.s3 import settings_from
from ..plugin_utils._fleet.play import Play
from ..plugin_utils._fleet.summary import once_each, summarise
from ..plugin_utils._metrics.run import write_metrics
from ..plugin_utils._routes.link import environment_of
from ..plugin_utils._run.loading import operation_of

_Base: Any = ActionBase
_display: Any = Display
# What Ansible prints, and no operation reads.
_ONLY_SHOWN = ("warnings", "deprecations", "diff", "exception")


class ActionModule(_Base):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        try:
            with settings_from(environment_of(self)):
                return self._decide(task_vars)
        except Exception:
            # The task has no_log, for the key and the size of its result.
            _display().error(traceback.format_exc())
            raise

    def _decide(self, task_vars: Mapping[str, Any]) -> dict[str, Any]:
        own = task_vars["_remedy_step"]
        if own.get("step") == "look":
            # A play's own `when` can leave hosts out of a role. Those have no look, or one from an earlier role.
            found = {
                host: task_vars["hostvars"][host].get("_remedy_step", {}) for host in task_vars["ansible_play_batch"]
            }
            history = [{host: _plain(look) for host, look in found.items() if look.get("round") == own["round"]}]
            key = secrets.token_hex()
        else:
            last = task_vars["_remedy_run"]
            history = [
                *json.loads(last["history"]),
                {host: _result_of(host, last, task_vars) for host in last["steps"]},
            ]
            key = last["key"]
        play = Play(operation_of(self._task.args["role"]), history, bool(self._task.check_mode), task_vars["hostvars"])
        for run in play.runs:
            for line in run.announcements:
                _display().display(f"  [{run.coordinator}] {line}", stderr=True)
        return _next_round(play, history, key, task_vars["inventory_hostname"]) if play.rounds else _report(play)


def _plain(result: Mapping[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = json.loads(json.dumps({key: result[key] for key in result if key not in _ONLY_SHOWN}))
    return kept


def _result_of(host: str, last: Mapping[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
    if last["tasks"] == "outside":
        result = next(one for one in task_vars["_remedy_step"]["results"] if one["_remedy_host"] == host)
    else:
        result = task_vars["hostvars"][host]["_remedy_step"]
    if result.get("round") == last["round"]:
        return _plain(result) | {"failed": result["has_failed"]}
    # Ansible failed the task before the step began, or did not run it.
    return {"changed": False, "failed": True, "msg": result.get("msg", "")} if result.get("failed") else {}


def _next_round(play: Play, history: list[Any], key: str, first_host: str) -> dict[str, Any]:
    """Texts are JSON, which Ansible neither walks through nor takes for templates."""
    steps = {host: json.dumps(vars(step)) for one in play.rounds for host, step in one.steps.items()}
    return {
        "tasks": "outside" if play.rounds[0].is_outside else "alone" if list(steps) == [first_host] else "round",
        "title": ", ".join(dict.fromkeys(one.title for one in play.rounds)),
        "steps": steps,
        "round": secrets.token_hex(8),
        "history": json.dumps(history),
        "key": key,
    }


def _report(play: Play) -> dict[str, Any]:
    summary = summarise(play)
    for run, outcome, succeeded in summary.clusters:
        try:
            write_metrics(play.operation.role, run, outcome, succeeded)
        except RemedyError as error:
            summary.add("failure", f"FAILED: {error}")
            summary.failures.setdefault(run.coordinator, str(error))
    return {
        "tasks": "failure" if summary.failures else "summary",
        "lines": json.dumps(summary.lines),
        "failures": once_each(summary.failures),
        "diagnoses": {
            host: result for run, outcome, _succeeded in summary.clusters for host, result in outcome.diagnoses.items()
        },
    }
