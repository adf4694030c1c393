"""The copies that a host's first look takes stock of: its own, and the backups of its cluster."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._archive.catalogue import Backup
from .._archive.history import of_cluster
from .._archive.identity import Identity, identity_of, is_loopback
from .._archive.lineage import candidates
from .._copies.holding import Holding
from .._model.cluster import Cluster
from .._routes.etcd import Etcd
from .holding import look_at_holding


def take_stock(etcd: Etcd, cluster: Cluster | None, backups: Sequence[Backup]) -> dict[str, Any]:
    """What `loss_in` reads. `backups` must have been listed before the look, or one could seem to be ahead of it."""
    holding = look_at_holding(etcd.route, cluster)
    stock: dict[str, Any] = {"holding": holding.as_json()}
    if backups and (identity := identity_of(etcd, cluster) if cluster else _identity_on_disk(etcd, holding)):
        ours = [stored for _backup, stored in of_cluster(backups, identity, holding.copy)]
        current = candidates([one for one in ours if not one.lost])
        stock["backups"] = [one.copy.as_json() for one in current]
        stock["left_behind"] = sorted({label for one in current for label in one.left_behind})
    return stock


def _identity_on_disk(etcd: Etcd, holding: Holding) -> Identity | None:
    if not (etcd.host and (installation := etcd.host.chosen)):
        return None
    urls = {"peer_urls": holding.peer_urls, "client_urls": installation.urls("advertise-client-urls")}
    host = holding.hostname if all(map(is_loopback, installation.client_urls)) else None
    return Identity("", [{"name": holding.name, "is_learner": False, **urls}], host=host)
