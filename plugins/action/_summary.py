"""Prints every cluster's outcome, at the end of a role."""

from __future__ import annotations

import itertools
import json
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

_Base: Any = ActionBase
_display: Any = Display
_settings: Any = constants
_COLOURS = {"good": _settings.COLOR_OK, "attention": _settings.COLOR_CHANGED, "failure": _settings.COLOR_ERROR}
_PLAIN_TEXT_CALLBACKS = ("default", "ansible.builtin.default", "remedy.etcd.brief")


class ActionModule(_Base):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        lines = json.loads(task_vars["_remedy_run"]["lines"])
        # Any other callback's output may be read by a program, and must stay whole.
        to_stderr = _settings.DEFAULT_STDOUT_CALLBACK not in _PLAIN_TEXT_CALLBACKS
        for tone, alike in itertools.groupby([] if self._task.no_log else lines, key=lambda line: line[0]):
            _display().display("".join(f"{text}\n" for _tone, text in alike), _COLOURS.get(tone), stderr=to_stderr)
        return {
            "changed": False,
            "msg": [text for _tone, text in lines],
            "failures": task_vars["_remedy_run"]["failures"],
        }
