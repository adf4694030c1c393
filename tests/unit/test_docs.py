"""The manual and the reference pages name only what exists."""

import importlib
import re
from pathlib import Path

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.remedy.etcd.plugins.plugin_utils._action import argument_spec

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("roles/*/README.md"))]
MODULES = sorted(path.stem for path in ROOT.glob("plugins/modules/[a-z]*.py"))
# Read by the playbooks, before any role.
PLAYBOOK_VARIABLES = {"remedy_hosts", "remedy_become"}
RESULT_VARIABLES = {"remedy_diagnosis"}


def plugin(kind, name):
    return importlib.import_module(f"ansible_collections.remedy.etcd.plugins.{kind}.{name}")


def variables_in(*paths):
    return {name for path in paths for name in re.findall(r"(?<![\w.])remedy_(?!etcd_)\w+", path.read_text())}


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_examples_give_options_that_it_accepts(name):
    tasks = [task for task in yaml.safe_load(plugin("modules", name).EXAMPLES) if f"remedy.etcd.{name}" in task]
    action = plugin("action", name).ActionModule
    validator = ArgumentSpecValidator(argument_spec(action.documentation), **action.constraints)
    assert tasks
    for task in tasks:
        assert validator.validate(task[f"remedy.etcd.{name}"] or {}).error_messages == [], task["name"]


def test_the_variables_that_are_declared_used_and_documented_are_the_same():
    specs = [yaml.safe_load(path.read_text()) for path in ROOT.glob("roles/*/meta/argument_specs.yml")]
    declared = PLAYBOOK_VARIABLES.union(*(spec["argument_specs"]["main"]["options"] for spec in specs))
    used = variables_in(*ROOT.glob("roles/*/tasks/*"), *ROOT.glob("playbooks/*"))
    used |= {f"remedy_{name}" for name in argument_spec("{}")}
    # The operations read them after validation, without the prefix.
    sources = (path.read_text() for path in ROOT.glob("plugins/plugin_utils/**/*.py"))
    code = "".join(text for text in sources if "_model.outcome import" in text)
    used |= {name for name in declared if f'"{name.removeprefix("remedy_")}"' in code}
    used |= {f"remedy_{name}" for name in re.findall(r"(?:given|variables)(?:\[|\.get\()\"(\w+)", code)}
    assert used - RESULT_VARIABLES == declared
    assert variables_in(*PAGES) - RESULT_VARIABLES == declared


def test_no_task_converts_a_variable_in_its_own_way():
    """Ansible's `bool` filter and its validator disagree, and differently in each version."""
    assert [path for path in ROOT.glob("roles/*/*/*.yml") if re.search(r"\| *bool\b", path.read_text())] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda path: str(path.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, _mark, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
