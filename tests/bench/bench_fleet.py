"""The `status` playbook on many clusters, beside a ping of the same hosts."""

import contextlib
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.bench.figure import ROUNDS, Figure
from tests.bench.typed import Terminal
from tests.lab.loopback import Cluster

CLUSTERS = 20


def run():
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    pings, statuses = [], []
    with contextlib.ExitStack() as stack:
        clusters = [stack.enter_context(Cluster(1, tls="mutual")) for _number in range(CLUSTERS)]
        hosts = {f"cluster{number}": local | cluster.variables for number, cluster in enumerate(clusters)}
        inventory = Path(stack.enter_context(tempfile.TemporaryDirectory()), "inventory.yml")
        inventory.write_text(json.dumps({"all": {"hosts": hosts}}, default=str))
        terminal = Terminal(inventory)
        for _round in range(ROUNDS):
            pings.append(terminal.ping("all", CLUSTERS))
            seconds, output = terminal.playbook("status")
            assert output.count("Healthy.") == CLUSTERS, output
            statuses.append(seconds)
    yield Figure(f"status on {CLUSTERS} clusters", median(statuses), "s", median(pings), "a ping of the same hosts", 2)
