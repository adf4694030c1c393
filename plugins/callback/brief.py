# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Print only progress, warnings, failures and the summary
version_added: 1.1.0
author:
  - The remedy.etcd maintainers (!UNKNOWN)
description:
  - Made for the playbooks of this collection, which print their own progress and summary. It leaves out the banners,
    the line for each task and host, and the recap.
  - It still shows the messages of M(ansible.builtin.debug), and differences with C(--diff).
  - Choose it with C(ANSIBLE_STDOUT_CALLBACK=remedy.etcd.brief), or with C(stdout_callback) in C(ansible.cfg).
# ansible-runner, and so AWX and ansible-rulebook, crashes on a callback that has no options.
extends_documentation_fragment:
  - ansible.builtin.result_format_callback
"""

from typing import Any

from ansible import constants
from ansible.plugins.callback import CallbackBase

_Base: Any = CallbackBase
_settings: Any = constants


def _parts(result: Any) -> tuple[Any, Any, Any]:
    """The host, the task and what it returned. They have public names only since ansible-core 2.19."""
    if hasattr(result, "result"):
        return result.host, result.task, result.result
    return result._host, result._task, result._result


class CallbackModule(_Base):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "remedy.etcd.brief"

    def v2_runner_on_ok(self, result: Any) -> None:
        host, task, returned = _parts(result)
        self._handle_warnings(returned)
        if task.action.rpartition(".")[2] == "debug" and "results" not in returned:
            message = returned.get("msg") or self._dump_results(returned)
            for line in message if isinstance(message, list) else [message]:
                self._display.display(f"  [{host.name}] {line}")

    v2_runner_item_on_ok = v2_runner_on_ok

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        _host, task, returned = _parts(result)
        self._handle_warnings(returned)
        # That task only repeats the summary.
        if not ignore_errors and task.action != "remedy.etcd._fail":
            self._show_failure(result, f"{task.name or task.action} failed")

    def v2_runner_item_on_failed(self, result: Any) -> None:
        _host, task, _returned = _parts(result)
        self.v2_runner_on_failed(result, task.ignore_errors)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._show_failure(result, "unreachable")

    def v2_playbook_on_no_hosts_matched(self) -> None:
        self._display.warning("No host matched, so nothing was done.")

    def v2_on_file_diff(self, result: Any) -> None:
        _host, _task, returned = _parts(result)
        if returned.get("changed") and (diff := self._get_diff(returned.get("diff") or [])):
            self._display.display(diff)

    def _show_failure(self, result: Any, what: str) -> None:
        host, _task, returned = _parts(result)
        reason = returned.get("msg") or self._dump_results(returned)
        self._display.display(f"  [{host.name}] {what}: {reason}", _settings.COLOR_ERROR, stderr=True)
