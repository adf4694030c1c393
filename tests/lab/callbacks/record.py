"""Appends each task result, as a line of JSON, to the file that the lab names."""

import json
import os
import time

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record"
    CALLBACK_NEEDS_ENABLED = True

    def v2_playbook_on_task_start(self, task, is_conditional):
        self._started = time.monotonic()

    def v2_runner_on_ok(self, result):
        # The roles keep a step's failure for the summary.
        self._record(result, "failed" if result._result.get("has_failed") else "ok")

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._record(result, "failed")

    def v2_runner_on_skipped(self, result):
        self._record(result, "skipped")

    def v2_runner_on_unreachable(self, result):
        self._record(result, "unreachable")

    def _record(self, result, status):
        line = {
            "task": result._task.name,
            "action": result._result.get("step", result._task.action),
            "host": result._host.name,
            "status": status,
            "seconds": time.monotonic() - self._started,
            "result": dict(result._result),
        }
        with open(os.environ["REMEDY_LAB_RECORD"], "a") as file:
            file.write(json.dumps(line, default=str) + "\n")
