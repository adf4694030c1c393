"""Which apiservers depend on the task's host's member. That decides between a detour and a drain."""

from __future__ import annotations

import contextlib
import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.connection import parse_endpoints
from .._discovery.hosts import apiserver_endpoints
from .._discovery.pods import etcd_servers_of
from .._kubernetes.api import ApiError, Kube
from .._kubernetes.objects import path_of
from .._members.hosts import HostFacts
from .._model.installation import Installation
from .._routes.host import HostRoute


@dataclass(frozen=True)
class Apiservers:
    """Each is its --etcd-servers. A loopback address counts only on the member's own host."""

    local: list[list[str]]
    # Those of the play's hosts and of pods, among which the local ones can be again.
    anywhere: list[list[str]]

    @classmethod
    def seen_from(cls, host: HostRoute, kube: Kube | None, hosts: list[HostFacts], needs_pods: bool) -> Apiservers:
        """Without `needs_pods`, an API that does not answer is no obstacle."""
        on_hosts = [urls for facts in hosts for urls in facts.get("apiserver_endpoints", [])]
        return cls(apiserver_endpoints(host.survey()), on_hosts + _in_pods(kube, needs_pods))

    def pinned_here(self, member: Installation) -> list[str]:
        """The flag of each apiserver on this host that knows only this member."""
        return [",".join(urls) for urls in self.local if _canonical(urls) <= _on_its_host(member)]

    def pinned(self, member: Installation) -> list[str]:
        afar = [",".join(urls) for urls in self.anywhere if _canonical(urls) <= _routable(member)]
        return self.pinned_here(member) + afar

    def other_clients(self, member: Installation) -> list[str]:
        """The flag of each apiserver that uses this member, and is not pinned to it on this host."""
        using = [urls for urls in self.local if _canonical(urls) & _on_its_host(member)]
        using += [urls for urls in self.anywhere if _canonical(urls) & _routable(member)]
        return [flag for flag in map(",".join, using) if flag not in self.pinned_here(member)]


def _canonical(urls: Iterable[str]) -> set[str]:
    """Every way to write a loopback or a wildcard address becomes one."""
    return {
        f"{url.scheme}://{_canonical_host(url.hostname or '')}:{url.port}"
        for url in map(urlsplit, parse_endpoints(list(urls)))
    }


def _canonical_host(host: str) -> str:
    with contextlib.suppress(ValueError):
        address = ipaddress.ip_address(host)
        return "localhost" if address.is_unspecified or str(address) in ("127.0.0.1", "::1") else str(address)
    return host


def _on_its_host(member: Installation) -> set[str]:
    return _canonical(url for url in member.client_urls if url.startswith("http"))


def _routable(member: Installation) -> set[str]:
    return {url for url in _on_its_host(member) if "//localhost:" not in url and "//127." not in url}


def _in_pods(kube: Kube | None, is_needed: bool) -> list[list[str]]:
    with contextlib.suppress(ApiError if is_needed else RemedyError):
        pods = kube.items(path_of("Pod", "kube-system"), labelSelector="component=kube-apiserver") if kube else []
        return [servers.split(",") for pod in pods if (servers := etcd_servers_of(pod))]
    return []
