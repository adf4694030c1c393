"""How the `status` playbook grows with the number of clusters."""

import contextlib
import sys
import time
from statistics import median

from tests.bench.figure import Figure
from tests.lab.ansible import Ansible
from tests.lab.loopback import Cluster

ROUNDS = 3


def seconds(clusters):
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    hosts = {f"cluster{number}": local | cluster.variables for number, cluster in enumerate(clusters)}
    started = time.monotonic()
    output = Ansible({"all": {"hosts": hosts}}).playbook("remedy.etcd.status").succeeded().output
    assert output.count("Healthy.") == len(clusters), output
    return time.monotonic() - started


def run():
    with contextlib.ExitStack() as stack:
        clusters = [stack.enter_context(Cluster(1, tls="mutual")) for _number in range(20)]
        few, many = zip(*((seconds(clusters[:2]), seconds(clusters)) for _round in range(ROUNDS)), strict=True)
    yield Figure("status on 20 clusters", median(many), "s", median(few), "on 2", 12)
