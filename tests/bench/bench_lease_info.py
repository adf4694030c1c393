"""An audit of a large cluster, beside merely printing its leases and pods."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.bench.figure import SCALE, Figure
from tests.lab.ansible import Ansible, step
from tests.lab.control_plane import ControlPlane
from tests.lab.loopback import Cluster
from tests.lab.workloads import AUTOSCALER, create, elected

NAMESPACES = int(2000 * SCALE)
ROUNDS = 3
WRITERS = 4


def run():
    with Cluster(1) as cluster, ControlPlane(cluster.connection) as plane:

        def fill(first):
            numbers = range(first, NAMESPACES, WRITERS)
            create(plane, *(one for number in numbers for one in elected(f"team-{number}", "scaler", AUTOSCALER)))

        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(fill, range(WRITERS)))
        ours, theirs = [], []
        for _round in range(ROUNDS):
            started = time.monotonic()
            plane.kubectl("get", "leases,pods", "-A", "-o", "json")
            theirs.append(time.monotonic() - started)
            result = Ansible().tasks([step("lease_info", {"kubeconfig": plane.kubeconfig}, name="audit")])["audit"]
            traced = [lease for lease in result["leases"] if (lease["workload"] or {}).get("kind") == "Deployment"]
            assert len(traced) == NAMESPACES, result.output
            ours.append(result.seconds)
        name = f"lease_info, {NAMESPACES} namespaces"
        yield Figure(name, median(ours), "s", median(theirs), "kubectl get leases,pods", 3)
