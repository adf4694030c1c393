"""The keyspace role: the running cluster's, or that of each file."""

from __future__ import annotations

from dataclasses import replace

from .._fleet.work import Operation, Round, Work, module
from .._model.outcome import ClusterRun
from .outcome import outcome, sources


def work(run: ClusterRun) -> Work:
    given = run.variables
    step = module(
        "keyspace_info",
        top=given["top"],
        prefixes=given.get("key_prefixes"),
        scratch_dir=given.get("scratch_dir"),
        identity=given.get("restore_identity") or None,
    )
    step = replace(step, each=[{"snapshot": path} for path in sources(given)], goes_on=True)
    yield Round("Read the keyspace", {run.coordinator: step}, may_fail=True)


OPERATION = Operation(
    "keyspace",
    work,
    outcome,
    modules=("keyspace_info",),
    take_buckets=("paths",),
    reads_files=lambda given: "paths" in given,
)
