"""The platforms' records, and the rule that no other code knows a platform by name."""

import ast
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.remedy.etcd.plugins.module_utils._errors import RemedyError
from ansible_collections.remedy.etcd.plugins.plugin_utils._platforms import advice
from ansible_collections.remedy.etcd.plugins.plugin_utils._platforms.record import Task
from ansible_collections.remedy.etcd.plugins.plugin_utils._platforms.registry import PLATFORMS, platform_of

PLUGINS = Path(__file__).parents[2] / "plugins"
# "systemd" and "container" also say what runs a member, and any code may ask that.
NAMES = {word for platform in PLATFORMS for word in (platform.name, platform.variant)} - {"", "systemd", "container"}


def field_read_by(node):
    """`x.platform`, `x["platform"]` and `x.get("platform")` all read the field platform."""
    if isinstance(node, ast.Call) and field_read_by(node.func) == "get" and node.args:
        return getattr(node.args[0], "value", None)
    if isinstance(node, ast.Subscript):
        return getattr(node.slice, "value", None)
    return getattr(node, "attr", None)


def names_compared(source):
    """The lines that compare a platform's name, or keep a table by it."""
    lines = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare):
            operands = [node.left, *node.comparators]
        elif isinstance(node, ast.Dict | ast.MatchValue):
            operands = node.keys if isinstance(node, ast.Dict) else [node.value]
        else:
            continue
        fields = {field_read_by(operand) for operand in operands}
        items = [item for operand in operands for item in getattr(operand, "elts", [operand])]
        named = any(isinstance(item, ast.Constant) and item.value in NAMES for item in items)
        # A lease's manager can be kubeadm too.
        if (named and "managed_by" not in fields) or fields & {"platform", "variant"}:
            lines.append(node.lineno)
    return lines


@pytest.mark.parametrize(
    "code", ['a == "k3s"', 'a in ("rke2", b)', '{"openshift": 1}', "a.platform in b", 'a.get("platform") != b']
)
def test_the_rule_sees_each_way_to_compare(code):
    assert names_compared(code) == [1]


def test_no_platform_is_compared_by_name_outside_its_record_and_discovery():
    paths = [path for path in PLUGINS.rglob("*.py") if not {"_platforms", "_discovery"} & set(path.parts)]
    assert len(paths) > 100
    assert [f"{path.relative_to(PLUGINS)}:{line}" for path in paths for line in names_compared(path.read_text())] == []


def member_on(platform, **facts):
    return {"member": "node1", "platform": platform.name, "variant": platform.variant, **facts}


@pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: platform.title)
def test_every_refusal_gives_a_reason_and_the_makers_way(platform):
    member = member_on(platform)
    assert platform_of(member) is platform
    for task in Task:
        if platform.may(task):
            advice.require(member, task)
            continue
        with pytest.raises(RemedyError, match=f"^node1 cannot {task.value}: \\w") as refusal:
            advice.require(member, task)
        assert task in (Task.MOVE_DATA, Task.DETOUR) or advice.makers_way(member, task).endswith(".")
        assert "None" not in str(refusal.value)


@pytest.mark.parametrize("member", [None, {}, {"platform": "new"}, {"platform": "kubeadm", "variant": "new"}])
def test_an_unknown_platform_allows_no_change(member):
    assert platform_of(member).allows == {Task.SNAPSHOT}


def test_a_new_task_is_allowed_nowhere_until_it_is_listed(tmp_path):
    for package in ("plugin_utils/_platforms", "plugin_utils/_model", "module_utils"):
        shutil.copytree(PLUGINS / package, tmp_path / "plugins" / package)
    record = tmp_path / "plugins/plugin_utils/_platforms/record.py"
    record.write_text(record.read_text().replace("    SNAPSHOT = ", '    NEW = "do something new"\n    SNAPSHOT = '))
    script = (
        "from plugins.plugin_utils._platforms import record, registry\n"
        "print([one.title for one in registry.PLATFORMS if one.may(record.Task.NEW)])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "[]\n"


def test_commands_have_the_paths_and_names_filled_in_and_quoted():
    member = {"platform": "k3s", "member": "cp-1-0123abcd", "data_dir": "/big disk/server/db/etcd"}
    commands = advice.makers_way(member, Task.RESTORE, file="/tmp/a {b}; c.db").split("`")[1::2]
    reset = ["k3s", "server", "--data-dir=/big disk", "--cluster-reset"]
    reset += ["--cluster-reset-restore-path=/tmp/a {b}; c.db", "--etcd-s3=false"]
    assert reset in map(shlex.split, commands)
    assert "`kubectl delete node cp-1`" in advice.makers_way(member, Task.REPLACE_MEMBER)
    quota = {"quota-backend-bytes": str(12 * 2**30)}
    assert '"backendQuotaGiB": 12}' in advice.makers_way({"platform": "openshift"}, Task.CHANGE_SETTINGS, values=quota)


@pytest.mark.parametrize(
    ("member", "extra"),
    [({"platform": "kubespray"}, "ETCD_MAX_WALS"), ({"platform": "kubeadm", "variant": "kubespray"}, "max-wals")],
)
def test_kubesprays_variables_are_named(member, extra):
    warning = advice.settings_warning(member, {"quota-backend-bytes": "4096", "max-wals": None})
    assert f"set etcd_quota_backend_bytes to 4096, remove etcd_extra_vars.{extra}." in warning
    assert advice.settings_warning({"platform": "kubeadm"}, {"max-wals": "9"}) is None
