"""The status role: the first look, and on request the members' hashes."""

from __future__ import annotations

from .._fleet.work import Operation, Round, Work, module
from .._model.outcome import ClusterRun
from .outcome import outcome


def work(run: ClusterRun) -> Work:
    if run.variables["hashes"]:
        yield Round("Compare the members' data", {run.coordinator: module("member_info", hashes=True)})


OPERATION = Operation("status", work, outcome, reads_copies=True, only_looks=True)
