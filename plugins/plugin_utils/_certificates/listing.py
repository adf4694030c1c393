"""List every certificate that the etcd of a host depends on. It needs no running etcd."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

from ...module_utils._certificates.reading import read_certificates
from ...module_utils._errors import RemedyError
from .._discovery.apiservers import Apiserver, apiservers
from .._platforms.advice import makers_way
from .._platforms.record import Task
from .._platforms.registry import Described, platform_of
from .._routes.etcd import Etcd
from .._routes.host import HostRoute
from . import places
from .inspection import inspect
from .model import SERVER, WARNING_DAYS, Listing


def list_certificates(route: HostRoute, endpoints: Sequence[str] = (), handshakes: bool = True) -> Listing:
    """Without `handshakes`, which etcd logs, `endpoints` are dialled only if no server certificate is on this host."""
    route.discover()
    wanted = places.of_member(route.chosen) if route.chosen else []
    for apiserver in apiservers_of(route, endpoints):
        wanted += places.of_apiserver(apiserver.flags)
    if not handshakes:
        wanted = [place for place in wanted if not place.is_url]
    if handshakes or not any(place.role == SERVER for place in wanted):
        wanted += places.of_endpoints(endpoints)
    return read(route, wanted)


def read(route: HostRoute, wanted: list[places.Place]) -> Listing:
    """These places, and the connection's own files."""
    paths, urls = ([place.path for place in wanted if place.is_url == kind] for kind in (False, True))
    reading = route.agent(read_certificates, paths, list(dict.fromkeys(urls)), route.access())
    return inspect(places.distinct([*wanted, *places.of_connection(reading["connection"])]), reading)


def apiservers_of(route: HostRoute, endpoints: Sequence[str] = ()) -> list[Apiserver]:
    """The apiservers on the host that use this etcd."""
    urls = {*endpoints, *(route.chosen.client_urls if route.chosen else ())}
    return [apiserver for apiserver in apiservers(route.survey()) if urls.intersection(apiserver.endpoints)]


def renewal_advice(member: Described | None) -> str:
    if platform_of(member).may(Task.RENEW_CERTIFICATES):
        return "Run the remedy.etcd.certificates playbook with -e remedy_renew=true."
    return makers_way(member or {}, Task.RENEW_CERTIFICATES)


def require_host(etcd: Etcd) -> HostRoute:
    if not etcd.host:
        raise RemedyError("Certificates cannot be read with only a kubeconfig. Use an inventory, or give endpoints.")
    return etcd.host


def report_certificates(etcd: Etcd, given: Sequence[str]) -> None:
    """The `certificate_info` workflow. On a member's host it stays with that member, unless endpoints are given."""
    route, report, endpoints = require_host(etcd), etcd.report, list(given)
    if given or not route.installations():
        with contextlib.suppress(RemedyError):
            endpoints += [member.endpoint for member in etcd.look_once().members if member.endpoint]
    listing = list_certificates(route, endpoints or route.endpoints)
    report.result.update(as_result(listing), member=route.chosen and route.chosen.name)
    report.result["renewable"] = platform_of(route.chosen).may(Task.RENEW_CERTIFICATES)
    report.result["renewal"] = renewal_advice(route.chosen)
    if listing.unknown and not listing.certificates:
        raise RemedyError(f"{'. '.join(listing.unknown)}.")


def as_result(listing: Listing) -> dict[str, Any]:
    nearest = listing.nearest
    return {
        "certificates": [one.as_result() for one in listing.certificates],
        "nearest": nearest and nearest.as_result(),
        "needs_attention": any(one.problems or one.days_left <= WARNING_DAYS for one in listing.certificates),
        "unknown": listing.unknown,
    }
