"""`python -m tests.lab.serve FILE`: a fragmented cluster for tools that cannot hold one themselves, such as Molecule.

FILE gets the playbook variables that reach it. The cluster lives until FILE is deleted, and half an hour at most.
"""

import json
import sys
import time
from pathlib import Path

from tests.lab.loopback import Cluster

LIFETIME = 1800


def main(path):
    with Cluster(3, tls="mutual") as cluster:
        cluster.fragment(4)
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps({**cluster.variables, "remedy_snapshot_dest": f"{cluster.folder}/snapshots/"}))
        draft.rename(path)
        deadline = time.monotonic() + LIFETIME
        while path.exists() and time.monotonic() < deadline:
            time.sleep(0.5)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
