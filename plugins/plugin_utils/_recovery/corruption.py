"""The CORRUPT alarm: whose data may be trusted, and when the alarm may be cleared."""

from __future__ import annotations

from ...module_utils._errors import RemedyError, TransientError
from ...module_utils._etcd.operations import Operations
from .._members.hashes import Comparison, compare_hashes
from .._model.cluster import Cluster
from .._routes.etcd import Etcd

_TIMEOUT = 30.0
TREAT_NOSPACE = "NOSPACE is still raised. Run the remediate playbook next."


def require_majority(comparison: Comparison) -> None:
    if not comparison.agreeing:
        raise RemedyError(
            f"No member's data can be trusted as a source: {'; '.join(comparison.problems)}. Bring back every member "
            "that still has its data, or go back to a backup with the restore playbook."
        )


def replace_next(comparison: Comparison) -> str:
    name = comparison.diverged[0].name
    return (
        f"The data of {name} differs from the majority's. Run the rejoin playbook with -e remedy_replace_member={name}."
    )


def clear_if_all_agree(etcd: Etcd, cluster: Cluster) -> Cluster:
    """Only CORRUPT. On etcd 3.4 and 3.5, clearing NOSPACE first would let a corrupt member take writes."""
    report = etcd.report
    if cluster.alarmed("CORRUPT"):
        comparison = compare_hashes(etcd, cluster)
        if len(comparison.agreeing) < len(cluster.voters):
            why = "; ".join(comparison.problems) or "not every member answers"
            advice = replace_next(comparison) if comparison.diverged else f"It is cleared once all agree, but {why}."
            raise RemedyError(f"The CORRUPT alarm stays, and writes still fail. {advice}")
        report.progress(f"all members agree at revision {comparison.revision}; clearing CORRUPT")
        etcd.call(Operations.disarm, cluster.serving[0].endpoint, "CORRUPT", cluster.alarmed("CORRUPT"))
        report.changed = True
        try:
            cluster = etcd.wait_until(
                lambda now: ["CORRUPT is still listed"] if now.alarmed("CORRUPT") else [], _TIMEOUT
            )
        except TransientError as error:
            raise RemedyError(f"The alarm was disarmed, but {error}. Run the diagnose playbook.") from None
        report.result["disarmed"] = True
    if cluster.alarmed("NOSPACE"):
        report.result["next"] = TREAT_NOSPACE
    return cluster
