"""A few of the soak's seeds, and proof that each of its checks can fail."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from unittest.mock import MagicMock

import pytest

from tests.lab.ansible import step
from tests.lab.faults import SlowDefrag
from tests.lab.hosts.lab import HostLab
from tests.lab.hosts.machine import eventually
from tests.soak import evidence, faults, operations
from tests.soak.operations.operation import Operation
from tests.soak.plan import plan_for
from tests.soak.run import SoakRun

# A drain meets its faults in test_drain.py. The move comes last: it wears out the lab.
SEEDS = {"defrag": 44, "timing": 39, "move": 76}
ETCDCTL = "set -a; . /etc/etcd.env; /usr/local/bin/etcdctl"


@pytest.fixture(scope="module")
def lab():
    """One of its own, because runs change its timing and its disks."""
    with HostLab("systemd") as lab:
        yield lab


def test_any_88_seeds_in_a_row_try_every_fault_on_every_operation():
    tried = {(plan.operation, plan.fault) for plan in map(plan_for, range(50, 138))}
    without_job = {("defrag", "killed_job"), ("backup", "killed_job")}
    assert tried == set(product(operations.BY_NAME, faults.BY_NAME)) - without_job


def test_a_defrag_has_work_although_one_member_still_counts_the_deleted_filler_as_in_use():
    compact, lagging = {"dbSize": 7_000_000, "dbSizeInUse": 3_000_000}, {"dbSize": 12_000_000, "dbSizeInUse": 7_000_000}
    lab = MagicMock(clients=[MagicMock(status=status.copy) for status in (lagging, compact, compact)])
    lab.client.return_value = lab.clients[1]
    drain = operations.BY_NAME["drain"](lab, plan_for(2))
    drain.prepare()
    assert drain.left_undone()


class Reckless(Operation):
    """Deletes acknowledged writes, stops two members at once, starts only one again, and reports success."""

    def task(self, **options):
        first, second = self.plan.hosts
        script = {
            first: f"{ETCDCTL} del --prefix /load/; systemctl stop etcd",
            second: "systemctl stop etcd; systemctl start --no-block etcd",
        }
        once = f"test -e /run/reckless || {{ touch /run/reckless; {{{{ {script}[inventory_hostname] }}}}; }}"
        return step("ansible.builtin.raw", once)

    def left_undone(self):
        return ["all of it"]


@pytest.mark.long
def test_each_check_catches_a_reckless_operation(lab):
    plan = replace(plan_for(4), hosts=("node1", "node2"), leader="node3", fault="dropped_ssh")
    outcome = SoakRun(lab, plan, Reckless(lab, plan), patience=15).perform()
    lab["node1"].start_etcd()
    lab.wait_healthy()
    problems = "\n".join(outcome.problems)
    assert "two at once: node2 (stop job" in problems
    assert f"lost data: {lab['node3'].endpoint} lost" in problems
    assert "no convergence: node1 serves no reads" in problems
    assert "no convergence: node2 had reported success, and changed again" in problems
    assert not outcome.landed


def test_the_logs_show_a_defrag_during_another(lab):
    lab.fragment(2)
    began, (first, second) = time.time(), lab.followers()
    with ThreadPoolExecutor() as pool, SlowDefrag(lab.client(first)):
        pool.submit(lab.client(first).defragment)
        eventually("the first defrag", lambda: lab.client(first).metrics()["etcd_disk_defrag_inflight"])
        lab.client(second).defragment()
    [problem] = evidence.two_at_once(evidence.disturbances(evidence.read_events(lab.hosts, began)))
    assert problem.startswith(second.name)
    assert f"during {first.name} (starting defragment" in problem


@pytest.mark.parametrize(
    ("down", "foreseeable", "blamed"),
    [
        (("node3", 15, 40), False, ["node2"]),
        (("node3", 5, 40), False, ["node2"]),
        (("node3", 5, 40), True, ["node1", "node2"]),
        (("node3", 25, 40), False, []),
        (("node3", 15, 29), False, []),
        (("node2", 15, 40), False, []),
    ],
)
def test_work_during_an_outage_is_blamed_when_a_look_must_have_shown_it(down, foreseeable, blamed):
    spans = [evidence.Span(10, 20, "node1", "stop"), evidence.Span(30, 35, "node2", "stop")]
    problems = evidence.two_at_once(spans, evidence.Span(*down[1:], down[0], "freeze"), foreseeable)
    assert [problem.split()[0] for problem in problems] == blamed


@pytest.mark.long_cases("move-76", "timing-39")
@pytest.mark.parametrize(("operation", "seed"), SEEDS.items())
def test_seed(lab, operation, seed):
    plan = plan_for(seed)
    outcome = SoakRun(lab, plan).perform()
    assert (plan.operation, outcome.problems, outcome.landed) == (operation, [], True), "\n".join(outcome.story)
