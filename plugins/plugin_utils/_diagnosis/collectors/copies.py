"""Which of the cluster's hosts and backups have its data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....module_utils._errors import RemedyError
from ..._archive.catalogue import Backup
from ..._copies.holding import holdings_of
from ..._copies.loss import copies_in, loss_in
from ..._members.stock import take_stock
from ..._model.cluster import Cluster
from ..._routes.etcd import Etcd
from ..observations import Observations


def note_copies(
    seen: Observations,
    gathered: Sequence[dict[str, Any]],
    host: str,
    etcd: Etcd | None,
    cluster: Cluster | None,
    backups: Sequence[Backup],
) -> None:
    """`gathered` has each host's first look, when a role has asked them. Otherwise the task's host is looked at."""
    looks = {entry["host"]: entry["look"] for entry in gathered}
    if etcd and not gathered:
        try:
            looks = {host: take_stock(etcd, cluster, backups)}
        except RemedyError as error:
            seen.cannot_tell(f"Whether {host} has the cluster's data: {error}")
    seen.holdings, seen.copies, seen.loss = holdings_of(looks), copies_in(looks), loss_in(looks)
    for holding in seen.holdings:
        if holding.unknown and holding.name:
            seen.cannot_tell(f"Whether {holding.host} has the cluster's data: {holding.unknown}")
