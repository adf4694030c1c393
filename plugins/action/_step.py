"""Takes one host's step of a role. A failure is kept for the summary, so that the other clusters go on."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..plugin_utils._action import EtcdAction
from ..plugin_utils._fleet.play import dropped_out
from ..plugin_utils._fleet.work import Step
from ..plugin_utils._run.loading import action_of, function_of, operation_of
from ..plugin_utils._run.look import first_look


class ActionModule(EtcdAction):
    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        if role := self._task.args.get("role"):
            look = self.result_of(functools.partial(first_look, self, operation_of(role)), task_vars)
            # The hosts of one include share this id, and the next include has another.
            return {**look, "step": "look", "round": self._task._uuid}
        run = task_vars["_remedy_run"]
        step = Step(**json.loads(run["steps"][task_vars.get("_remedy_host", task_vars["inventory_hostname"])]))
        result = self._take(step, {}, task_vars) if step.each is None else self._take_each(step, task_vars)
        has_failed = result.pop("failed", False)
        return {**result, "has_failed": has_failed, "step": step.name.rpartition(".")[2], "round": run["round"]}

    def _take(self, step: Step, more: Mapping[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        is_module = "." not in step.name
        made_of = self._task, self._connection, self._play_context, self._loader, self._templar, self._shared_loader_obj
        action: EtcdAction = (action_of(step.name) if is_module else EtcdAction)(*made_of)
        action.only_plans, action.hints = step.only_plans, step.hints

        def work() -> None:
            try:
                if is_module:
                    action.accept_connection_variables(**step.arguments, **more)
                    action.perform()
                else:
                    action.accept_connection_variables()
                    function_of(step.name)(action, *step.arguments["args"], **step.arguments["kwargs"])
            except AnsibleConnectionFailure as error:
                reason = f"{dropped_out(action.host)['msg']}\n{str(error).strip()}"
                action.report.result.update(failed=True, msg=reason, host_unreachable=True)
            except AnsibleError as error:
                action.report.result.update(failed=True, msg=f"Ansible cannot run a command on {action.host}: {error}")

        result = action.result_of(work, task_vars)
        seen = action.etcd.last_seen if "etcd" in vars(action) else None
        return result | ({"leader_seen": seen.leader.name} if seen and seen.leader else {})

    def _take_each(self, step: Step, task_vars: dict[str, Any]) -> dict[str, Any]:
        results = []
        for options in step.each or ():
            results.append(self._take(step, options, task_vars))
            if results[-1].get("failed") and not step.goes_on:
                break
        diffs = [result.pop("diff") for result in results if "diff" in result]
        merged = {
            "changed": any(result["changed"] for result in results),
            "each": results,
            "warnings": [warning for result in results for warning in result.get("warnings", [])],
            "diff": [one for diff in diffs for one in (diff if isinstance(diff, list) else [diff])],
        }
        failures = [result["msg"] for result in results if result.get("failed")]
        return merged | ({"failed": True, "msg": " ".join(failures)} if failures else {})
