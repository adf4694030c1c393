"""From Alertmanager's labels to a role for each cluster. A label picks a cluster of the inventory and nothing else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from urllib.parse import quote

# In etcd's mixin and in OpenShift. The last is the quota alert's name in their older releases.
_TREATABLE = (
    "etcdDatabaseHighFragmentationRatio",
    "etcdDatabaseQuotaLowSpace",
    "etcdExcessiveDatabaseGrowth",
    "etcdBackendQuotaLowSpace",
)


def answer(
    alerts: Sequence[Mapping[str, object]], clusters: Mapping[str, object]
) -> tuple[dict[str, list[str]], list[str]]:
    """The hosts for each role, and warnings. `clusters` holds each host's remedy_cluster."""
    alerted = set(map(_cluster_of, alerts))
    # `remediate` diagnoses too, so one run answers all of a cluster's alerts.
    treatable = {_cluster_of(labels) for labels in alerts if labels["alertname"] in _TREATABLE}
    names = {host: str(name) for host, name in clusters.items() if name}
    hosts = {
        role: [host for host, name in names.items() if name in chosen]
        for role, chosen in (("remediate", treatable), ("diagnose", alerted - treatable))
    }
    warnings = [
        f"An alert names the cluster {quote(name[:100])}, but no host has that remedy_cluster. Nothing was run for it."
        for name in sorted(alerted - set(names.values()))
    ]
    return hosts, warnings


def _cluster_of(labels: Mapping[str, object]) -> str:
    """OpenShift lets no one set `cluster`, and a hub in front of it may put an id of its own there."""
    return str(labels.get("remedy_cluster") or labels.get("cluster", ""))
