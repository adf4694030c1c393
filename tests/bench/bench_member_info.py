"""What a look at the cluster costs, beside the cheapest task there is."""

from statistics import median

from tests.bench.figure import Figure
from tests.lab.ansible import Ansible, step
from tests.lab.loopback import Cluster

ROUNDS = 9
TIMEOUT = 3


def seconds(run, name):
    results = [result for result in run.results if result.task == name]
    assert not any(result.failed for result in results), run.output
    return median(result.seconds for result in results)


def run():
    with Cluster(5, tls="mutual") as cluster:
        pair = [step("ansible.builtin.ping", name="ping"), step("member_info", cluster.connection, name="look")]
        healthy = Ansible().tasks(pair * ROUNDS)
        assert healthy["look"]["healthy"], healthy.output
        yield Figure("member_info, five members", seconds(healthy, "look"), "s", seconds(healthy, "ping"), "ping", 2)

        # A frozen member is the costly kind of dead: it accepts a connection and never answers.
        for member in cluster.followers()[:2]:
            member.freeze()
        for name, endpoints in (("every endpoint", cluster.endpoints), ("one endpoint", [cluster.leader().url])):
            options = {**cluster.connection, "endpoints": endpoints, "timeout": TIMEOUT}
            degraded = Ansible().tasks([step("member_info", options, name="look")] * 3)
            assert sum(member["reachable"] for member in degraded["look"]["members"]) == 3, degraded.output
            added = seconds(degraded, "look") - seconds(healthy, "look")
            yield Figure(f"added by two dead members, given {name}", added, "s", TIMEOUT, "one timeout", 1.5)
