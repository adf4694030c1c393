"""The brief callback under ansible-core's old and new names for a result's parts."""

from types import SimpleNamespace

import pytest
from ansible_collections.remedy.etcd.plugins.callback.brief import CallbackModule


@pytest.mark.parametrize("prefix", ["", "_"], ids=["since 2.19", "before 2.19"])
def test_it_needs_only_one_set_of_names(prefix, capsys):
    task = SimpleNamespace(action="ansible.builtin.debug", name="Tell", ignore_errors=False)
    parts = {"host": SimpleNamespace(name="a"), "task": task, "result": {"msg": "hello"}}
    result = SimpleNamespace(**{prefix + name: part for name, part in parts.items()})
    callback = CallbackModule()
    for event in ("runner_on_ok", "runner_item_on_failed", "runner_on_unreachable", "on_file_diff"):
        getattr(callback, f"v2_{event}")(result)
    shown = capsys.readouterr()
    assert (shown.out + shown.err).splitlines() == [
        "  [a] hello",
        "  [a] Tell failed: hello",
        "  [a] unreachable: hello",
    ]
