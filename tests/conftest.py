"""Rules for the whole suite: seeded property tests, no silent gaps."""

import contextlib
import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

from tests.lab.ansible import Ansible
from tests.lab.hosts.machine import unsuitability
from tests.lab.memory_watch import MemoryWatch

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

LEFT_OUT = pytest.StashKey[dict]()


class WatchMemory:
    def __init__(self, watch):
        self._watch = watch

    def pytest_runtest_logstart(self, nodeid):
        self._watch.running.add(nodeid)

    def pytest_runtest_logfinish(self, nodeid):
        self._watch.running.discard(nodeid)

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.line(str(self._watch))


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # under xdist, the main process hears of every test
        stack = contextlib.ExitStack()
        config.pluginmanager.register(WatchMemory(stack.enter_context(MemoryWatch())))
        config.add_cleanup(stack.close)


def pytest_itemcollected(item):
    if any(item.callspec.id in marker.args for marker in item.iter_markers("long_cases")):
        item.add_marker("long")


def pytest_collection_modifyitems(config, items):
    if not unsuitability(needs_v1=True):
        return
    lacking = "root" if unsuitability() else "cgroup_v1"
    left_out = [item for item in items if item.get_closest_marker(lacking)]
    items[:] = [item for item in items if not item.get_closest_marker(lacking)]
    config.hook.pytest_deselected(items=left_out)
    config.stash[LEFT_OUT] = dict(Counter(item.nodeid.partition("::")[0] for item in left_out))
    if hasattr(config, "workeroutput"):  # under xdist, only the workers collect
        config.workeroutput["left_out"] = config.stash[LEFT_OUT]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    if left_out := getattr(node, "workeroutput", {}).get("left_out"):
        node.config.stash[LEFT_OUT] = left_out


def pytest_terminal_summary(terminalreporter, config):
    if left_out := config.stash.get(LEFT_OUT, None):
        terminalreporter.section("left out", yellow=True)
        terminalreporter.line(f"{sum(left_out.values())} tests did not run. {unsuitability(needs_v1=True)}")
        for path, count in sorted(left_out.items()):
            terminalreporter.line(f"  {path}: {count}")


def _forbid_skip(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skipped or expected-to-fail test: {report.longrepr}"
        vars(report).pop("wasxfail", None)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


@pytest.fixture(scope="session", autouse=True)
def _cached_bytecode(tmp_path_factory):
    Ansible.bytecode = tmp_path_factory.mktemp("bytecode")
