"""How one member is set up on its host."""

from __future__ import annotations

import contextlib
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.connection import parse_endpoints
from ...module_utils._host.services import HostMember
from .cluster import Member


@dataclass(frozen=True)
class Setting:
    value: str
    # flag, environment, config or default.
    kind: str
    # The file, unit or process that it was read from.
    source: str


@dataclass
class Installation:
    # With `variant`, this names a record of _platforms. Ask that record; never compare these.
    platform: str
    # systemd, kubelet, k3s, k0s, container or process.
    runs_under: str
    origin: str
    variant: str = ""
    # By flag name, without dashes in front.
    settings: dict[str, Setting] = field(default_factory=dict)
    # endpoints, ca_cert, client_cert and client_key, as the member's container sees them.
    client: dict[str, Setting] = field(default_factory=dict)
    unit: str | None = None
    manifest: str | None = None
    config_file: str | None = None
    environment_files: list[str] = field(default_factory=list)
    pid: int | None = None
    folder: str = "/"
    # Path in the container -> path on the host. None outside a container.
    volumes: dict[str, str] | None = None
    tools: dict[str, str] = field(default_factory=dict)
    liveness_seconds: float | None = None
    liveness_fails_under_nospace: bool = False
    duplicate_manifests: list[str] = field(default_factory=list)

    def value(self, flag: str, default: str = "") -> str:
        return self.settings[flag].value if flag in self.settings else default

    @property
    def name(self) -> str:
        return self.value("name", "default")

    @property
    def quota(self) -> int | None:
        text = self.value("quota-backend-bytes")
        return int(text) or None if text.isdigit() else None

    @property
    def container_data_dir(self) -> str:
        return posixpath.normpath(posixpath.join(self.folder, self.value("data-dir", f"{self.name}.etcd")))

    @property
    def data_dir(self) -> str | None:
        """The data directory's path on the host, or None if it exists only inside the container."""
        return self.host_path(self.container_data_dir)

    def host_path(self, path: str) -> str | None:
        path = posixpath.normpath(posixpath.join(self.folder, path))
        if self.volumes is None:
            return path
        for inner in sorted(self.volumes, key=len, reverse=True):
            if inner != "/" and (path + "/").startswith(inner.rstrip("/") + "/"):
                return posixpath.normpath(self.volumes[inner] + "/" + path[len(inner) :])
        return None

    def urls(self, *flags: str) -> list[str]:
        """The TCP addresses in these settings, as one would dial them from the host."""
        urls = []
        for text in ",".join(self.value(flag) for flag in flags).split(","):
            with contextlib.suppress(RemedyError):
                urls += parse_endpoints([text.replace("//0.0.0.0", "//127.0.0.1").replace("//[::]", "//[::1]")])
        return urls

    @property
    def client_urls(self) -> list[str]:
        return self.urls("advertise-client-urls", "listen-client-urls") or ["http://localhost:2379"]

    @property
    def peer_urls(self) -> list[str]:
        return _entries(self.value("initial-advertise-peer-urls", "http://localhost:2380"))

    @property
    def initial_cluster(self) -> dict[str, list[str]]:
        """Peer URLs by member name."""
        members: dict[str, list[str]] = {}
        for name, _equals, url in (entry.partition("=") for entry in _entries(self.value("initial-cluster"))):
            members.setdefault(name, []).append(url)
        return members

    def runs(self, member: Member) -> bool:
        """Names repeat from cluster to cluster, so an address must match too."""
        ours = {*self.client_urls, *self.urls("initial-advertise-peer-urls", "listen-peer-urls")}
        theirs = {url.rstrip("/") for url in (member.endpoint, *member.client_urls, *member.peer_urls)}
        return self.value("name", member.name) == member.name and bool(ours & theirs)

    def connection(self) -> dict[str, Any]:
        """Connection options for the host."""
        files = {key: self.reachable_path(setting.value) for key, setting in self.client.items() if key != "endpoints"}
        http, metrics = self.urls("listen-client-http-urls"), self.urls("listen-metrics-urls")
        return {
            **files,
            "endpoints": self.client["endpoints"].value.split(","),
            "http_urls": dict.fromkeys(self.client_urls, http[0]) if http else {},
            "metrics_urls": dict.fromkeys(self.client_urls, metrics[0]) if metrics else {},
            "etcdctl": self.tools.get("etcdctl"),
        }

    def for_host(self) -> dict[str, Any]:
        """What a job on the host needs in order to stop and start it."""
        member = HostMember(
            name=self.name,
            endpoint=self.client_urls[0],
            runs_under=self.runs_under,
            unit=self.unit or "",
            data_dir=self.data_dir or "",
            container_data_dir=self.container_data_dir,
        )
        return asdict(member)

    def as_result(self) -> dict[str, Any]:
        connection = self.connection()
        sources = {key: setting.source for key, setting in self.client.items()}
        data_source = self.settings["data-dir"].source if "data-dir" in self.settings else "etcd's default"
        return {
            "member": self.name,
            "platform": self.platform,
            "variant": self.variant,
            "runs_under": self.runs_under,
            "unit": self.unit,
            "manifest": self.manifest,
            "pid": self.pid,
            "data_dir": self.data_dir,
            "liveness_seconds": self.liveness_seconds,
            "liveness_fails_under_nospace": self.liveness_fails_under_nospace,
            **{key: connection.get(key) for key in ("endpoints", "ca_cert", "client_cert", "client_key")},
            "sources": {**sources, "data_dir": data_source, "runs_under": self.origin},
        }

    def reachable_path(self, path: str) -> str:
        """A path by which the host can read a file of the member's."""
        return self.host_path(path) or (f"/proc/{self.pid}/root{path}" if self.pid else path)


def paired(members: Iterable[Member], installations: Sequence[Installation]) -> list[tuple[Member, Installation]]:
    """Each member that one of these runs, with that one."""
    return [(member, one) for member in members for one in installations if one.runs(member)]


def _entries(text: str) -> list[str]:
    return sorted(entry.strip().rstrip("/") for entry in text.split(",") if entry.strip())
