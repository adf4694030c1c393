"""The summary of the diagnose role."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter

from .._model.outcome import ClusterRun, Outcome, Result

DIAGNOSIS = "diagnosis"


def outcome(run: ClusterRun, render: Callable[[Result], list[str]] = itemgetter("summary")) -> Outcome:
    diagnosis = run.of_coordinator(DIAGNOSIS)
    # Files belong to no host.
    diagnoses = dict.fromkeys(run.looks if "key" in run.status else [run.coordinator], diagnosis)
    if "summary" not in diagnosis:
        return Outcome(diagnoses=diagnoses)
    lines = render(diagnosis)
    # The headline is the first paragraph.
    end = [*lines, ""].index("")
    return Outcome(
        verdict=" ".join(map(str.strip, lines[:end])),
        table=lines[end:],
        done=[f"Report: {path}" for path in diagnosis["report"][:1]],
        needs_attention=diagnosis["verdict"] != "ok",
        severities=[finding["severity"] for finding in diagnosis["findings"]],
        diagnoses=diagnoses,
    )
