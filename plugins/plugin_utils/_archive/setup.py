"""How a host ran its member, as a backup records it: enough to know the host again when nothing is left on it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from ...module_utils._host.services import HostMember


@dataclass(frozen=True)
class Setup:
    hostname: str
    platform: str
    variant: str
    # The fields of HostMember.
    member: dict[str, str]
    peer_urls: list[str]
    # The mode, user and group of each folder that leads to its files.
    folders: dict[str, list[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Raises for a damaged manifest.
        HostMember(**self.member)

    @property
    def addresses(self) -> list[str]:
        return addresses_in(self.peer_urls)


def addresses_in(urls: list[str]) -> list[str]:
    return [address for url in urls if (address := urlsplit(url).hostname)]
