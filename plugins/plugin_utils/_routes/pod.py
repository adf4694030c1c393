"""Reach etcd with only a kubeconfig: etcdctl, run inside the members' pods."""

from __future__ import annotations

import contextlib
import functools
import json
import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Concatenate
from urllib.parse import urlsplit

from ...module_utils._errors import RemedyError, ReplyLostError, TransientError
from ...module_utils._etcd.client import SNAPSHOT_CHECKSUM_SIZE, Reply
from ...module_utils._etcd.connection import Connection
from ...module_utils._etcd.etcdctl import SNAPSHOT_LIMIT, Etcdctl, connection_flags
from ...module_utils._etcd.operations import Operations
from .._base.agent import P, R
from .._discovery.pods import container_named, from_pod, variables_of
from .._discovery.settings import complete_client
from .._kubernetes.api import ApiError, Kube
from .._kubernetes.objects import path_of
from .._model.installation import Installation, Setting
from .._platforms.advice import makers_way
from .._platforms.record import Evidence, Task
from .._platforms.registry import PLATFORMS, recognise

# Namespace -> label selector.
_LAYOUTS = dict(platform.pods for platform in PLATFORMS if platform.pods)
# One fixed name, so that a pod with no way to delete files never holds more than one.
SNAPSHOT_NAME = "remedy-snapshot.db"


@dataclass
class EtcdPod:
    pod: dict[str, Any]
    installation: Installation
    container: dict[str, Any]

    @property
    def node(self) -> str:
        return str(self.pod["spec"].get("nodeName"))

    @property
    def snapshot_path(self) -> str:
        return posixpath.join(self.installation.container_data_dir, SNAPSHOT_NAME)


class PodRoute:
    name = "pod"

    def __init__(self, kube: Kube, timeout: float) -> None:
        self._kube = kube
        self.api_server = kube.server
        self._timeout = timeout
        self._pods = _find_pods(kube)
        # The pod through which each endpoint was last reached.
        self._way_in: dict[str, EtcdPod] = {}
        endpoints = [found.installation.client_urls[0] for found in self._pods]
        self._operations = Operations(functools.partial(_PodEtcdctl, self, timeout), endpoints)

    def call(self, operation: Callable[Concatenate[Operations, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return operation(self._operations, *args, **kwargs)

    def installations(self) -> list[Installation]:
        return [found.installation for found in self._pods]

    def free_space(self, installations: list[Installation]) -> list[int | None]:
        return [None] * len(installations)

    def pod_of(self, endpoint: str) -> EtcdPod:
        return self._way_in.get(endpoint) or self.own_pod(endpoint)

    def own_pod(self, endpoint: str) -> EtcdPod:
        """The member's own pod, or any for a member that has none."""
        return next((found for found in self._pods if endpoint in found.installation.client_urls), self._pods[0])

    def run(self, endpoint: str, arguments: list[str], stdin: str, timeout: float) -> tuple[int, str, str]:
        first = self.pod_of(endpoint)
        try:
            return self._etcdctl(first, endpoint, arguments, stdin, timeout)
        except TransientError as error:
            others = [found for found in self._pods if found is not first]
            if isinstance(error, ReplyLostError) or not others:
                raise
        # The pod could not be entered, so nothing ran. Its member may be fine, with only its kubelet away.
        result = self._etcdctl(others[0], endpoint, arguments, stdin, timeout)
        if result[0] == 0:
            self._way_in[endpoint] = others[0]
        return result

    def metrics(self, endpoint: str) -> str:
        for found in self._pods:
            listeners = found.installation.urls("listen-metrics-urls")
            if endpoint not in found.installation.client_urls or not listeners:
                continue
            with contextlib.suppress(RemedyError):
                if plain := [url for url in listeners if url.startswith("http:")]:
                    return self._kube.fetch_from_pod(
                        found.pod, urlsplit(plain[0]).port or 80, "/metrics", self._timeout
                    )
                files = _client_files(found)
                tls = ["--cacert", files["ca_cert"], "--cert", files["client_cert"], "--key", files["client_key"]]
                return self.execute(found, ["curl", "-sf", *tls, f"{listeners[0]}/metrics"], self._timeout)[1]
        return ""

    def execute(self, found: EtcdPod, command: list[str], timeout: float, **streams: Any) -> tuple[int, str, str]:
        return self._kube.execute(found.pod, found.container["name"], command, timeout, **streams)

    def can_copy_files(self, endpoint: str) -> bool:
        found = self.pod_of(endpoint)
        return self.execute(found, ["cat", "/dev/null"], self._timeout)[0] == 0

    def remove_snapshots(self) -> None:
        """In every pod, since a killed run may have used another."""
        for found in self._pods:
            with contextlib.suppress(RemedyError):
                self.execute(found, ["rm", "-f", found.snapshot_path, f"{found.snapshot_path}.part"], self._timeout)

    def snapshot_on_node(self, endpoint: str) -> dict[str, Any]:
        """For images with no way to copy a file out: save beside the data, and have etcd's tool read it back."""
        found = self.pod_of(endpoint)
        Etcdctl(self, self._timeout, endpoint).save_snapshot(found.snapshot_path, SNAPSHOT_LIMIT)
        for tool in ("etcdutl", "etcdctl"):
            command = [tool, "snapshot", "status", "--write-out=json", found.snapshot_path]
            status, output, errors = self.execute(found, command, SNAPSHOT_LIMIT)
            if status == 0:
                facts = json.loads(output)
                return {"revision": facts["revision"], "size": facts["totalSize"] + SNAPSHOT_CHECKSUM_SIZE}
            if status != 127:
                break
        raise RemedyError(f"The snapshot on {found.node} failed its check: {errors.strip()[-300:]}")

    def stream(
        self, endpoint: str, arguments: list[str], stdin: str, timeout: float, sink: Callable[[bytes], object]
    ) -> tuple[int, str, str]:
        """etcdctl's output goes to `sink` as it comes. An error from that ends the session."""
        return self._etcdctl(self.pod_of(endpoint), endpoint, arguments, stdin, timeout, sink=sink)

    def _etcdctl(
        self, found: EtcdPod, endpoint: str, arguments: list[str], stdin: str, timeout: float, **streams: Any
    ) -> tuple[int, str, str]:
        # A variable beside its flag is fatal to etcdctl, and OpenShift presets them for all members at once.
        preset = [
            name for name in variables_of(found.container) if name.startswith("ETCDCTL_") and name != "ETCDCTL_API"
        ]
        unset = ["env", *(word for name in preset for word in ("-u", name))] if preset else []
        flags = connection_flags(Connection([], self._timeout, **_client_files(found)), endpoint)  # type: ignore[arg-type]
        result = self.execute(found, [*unset, "etcdctl", *flags, *arguments], timeout, stdin=stdin, **streams)
        if result[0] == 127:
            raise RemedyError(
                f"Pod {found.pod['metadata']['name']} has no etcdctl. Use an inventory of the etcd hosts."
            )
        return result


class _PodEtcdctl(Etcdctl):
    def __init__(self, route: PodRoute, timeout: float, endpoint: str) -> None:
        super().__init__(route, timeout, endpoint)
        self._route = route

    def members(self) -> list[Reply]:
        try:
            return super().members()
        except TransientError as error:
            pod = self._route.own_pod(self.endpoint).pod["metadata"]["name"]
            raise type(error)(f"pod {pod}: {error}") from None

    def save_snapshot(self, path: str, timeout: float) -> None:
        """Save inside the pod, then stream the file to the controller."""
        found = self._route.pod_of(self.endpoint)
        try:
            super().save_snapshot(found.snapshot_path, timeout)
            with open(path, "wb") as file:
                self._route.execute(found, ["cat", found.snapshot_path], SNAPSHOT_LIMIT, sink=file.write)
        finally:
            self._route.remove_snapshots()


def _client_files(found: EtcdPod) -> dict[str, str]:
    client = found.installation.client
    return {key: client[key].value if key in client else "" for key in ("ca_cert", "client_cert", "client_key")}


def _find_pods(kube: Kube) -> list[EtcdPod]:
    refusals = []
    for namespace, selector in _LAYOUTS.items():
        try:
            pods = list(kube.items(path_of("Pod", namespace), labelSelector=selector))
        except ApiError as error:
            # A narrow role covers only the namespace of its own platform.
            refusals.append(error)
            continue
        if found := [described for pod in pods if (described := _describe(pod))]:
            return found
    if len(refusals) == len(_LAYOUTS):
        raise refusals[-1]
    raise RemedyError(f"{kube.server} shows no etcd pods in {' or '.join(_LAYOUTS)}. {_other_way_in(kube)}")


def _other_way_in(kube: Kube) -> str:
    platform = None
    with contextlib.suppress(ApiError):
        nodes = kube.items("/api/v1/nodes", labelSelector="node-role.kubernetes.io/control-plane")
        info = next(iter(nodes), {}).get("status", {}).get("nodeInfo", {})
        platform = recognise(Evidence(node=f"{info.get('osImage')} {info.get('kubeletVersion')}"))
    if platform is None:
        return "Where etcd runs outside pods, use an inventory of its hosts, or give endpoints."
    if not platform.status_command:
        return f"{platform.reason}, so use an inventory of its servers."
    backup = makers_way({"platform": platform.name}, Task.SNAPSHOT)
    return f"{platform.reason}. See `{platform.status_command}`. For a backup: {backup}"


def _describe(pod: dict[str, Any]) -> EtcdPod | None:
    origin = f"pod {pod['metadata']['namespace']}/{pod['metadata']['name']}"
    installation = from_pod(pod, origin)
    if installation is None:
        return None
    if "config-file" in installation.settings:
        raise RemedyError(f"{origin} keeps its settings in a file, as RKE2 does. Use an inventory of the etcd hosts.")
    if "advertise-client-urls" not in installation.settings and (address := pod.get("status", {}).get("podIP")):
        host = f"[{address}]" if ":" in address else address
        port = urlsplit(installation.client_urls[0]).port
        installation.settings["advertise-client-urls"] = Setting(f"https://{host}:{port}", "default", origin)
    complete_client(installation)
    return EtcdPod(pod, installation, container_named(pod, "etcdctl") or container_named(pod, "etcd") or {})
