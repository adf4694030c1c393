"""Which of a host's files belong in a cluster's backup, and bringing them to the controller."""

from __future__ import annotations

import glob
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ...module_utils._backup.host_files import pack
from ...module_utils._backup.rehearsal import etcd_version
from ...module_utils._errors import RemedyError
from ...module_utils._host.calls import read_files
from ...module_utils._host.survey import MANIFESTS
from ...module_utils._host.survey import survey as survey_host
from .._archive.setup import Setup
from .._archive.transit import Transit
from .._discovery import hosts
from .._discovery.pods import command_words, container_named, etcd_servers_of, host_volumes
from .._discovery.settings import from_flags, load_mapping
from .._model.cluster import Member
from .._model.installation import Installation
from .._platforms import openshift
from .._platforms.record import Bundle, Task
from .._platforms.registry import platform_of
from .staging import Site, Staging

_KUBERNETES = [MANIFESTS, *(f"/etc/kubernetes/{name}" for name in ("pki", "ssl", "*.conf", "*.yaml", "*.yml", "*.env"))]
_KUBELET = [f"/var/lib/kubelet/{name}" for name in ("*config.yaml", "kubeadm-flags.env", "pki")]
# An apiserver does not start without the files that these flags name.
_FILE_FLAG = re.compile(r".*(file|config|certificate|key)")
_ARCHIVE = "files.tar"
_PAIR_FLAGS = ("cert-file", "key-file", "client-cert-file", "client-key-file")


@dataclass
class HostFiles:
    # A tar file on the controller, for `Transit.open`; None if the host has nothing of this cluster.
    archive: str | None = None
    packed: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    # The fields of Setup, if the host runs one member.
    setup: dict[str, Any] | None = None
    # Why no tool on this host could restore a snapshot. Empty if one could, and None if that is the platform's job.
    tool_problem: str | None = None


def gather(staging: Staging, members: Sequence[Member], transit: Transit) -> HostFiles:
    site = staging.site
    survey = site.call(survey_host)
    ours = [found for found in hosts.installations(survey) if any(map(found.runs, members))]
    urls = {url for member in members for url in member.client_urls} | {url for one in ours for url in one.client_urls}
    urls |= {url.replace("//127.0.0.1:", "//localhost:") for url in urls}
    etcd_servers = [",".join(servers) for servers in hosts.apiserver_endpoints(survey) if urls & set(servers)]
    paths = [path for installation in ours for path in _member_paths(installation) if path]
    for text in survey["manifests"].values():
        paths += _apiserver_paths(text, etcd_servers)
    if any(platform_of(one).bundle is Bundle.WITH_STATIC_PODS for one in ours):
        paths += openshift.resource_folders(site.call(read_files, list(openshift.POD_FILES)))
    patterns = [glob.escape(path) for path in paths]
    if etcd_servers or any(installation.manifest for installation in ours):
        patterns += _KUBERNETES
    if any(one.manifest and platform_of(one).may(Task.RESTORE) for one in ours):
        patterns += _KUBELET
    if not ours and not patterns and not etcd_servers:
        return HostFiles()
    remote = staging.stand_in(_ARCHIVE) or staging.path_of(_ARCHIVE)
    found = site.call(pack, remote, patterns, [one.unit for one in ours if one.unit], etcd_servers)
    files = HostFiles(None, found["packed"], found["unreadable"])
    if len(ours) == 1:
        (one,) = ours
        files.setup = asdict(
            Setup(found["hostname"], one.platform, one.variant, one.for_host(), one.peer_urls, found["folders"])
        )
        files.tool_problem = _tool_problem(site, one)
    if files.packed:
        with transit.create() as target:
            target.writelines(staging.pieces(_ARCHIVE))
        files.archive = target.name
    return files


def _tool_problem(site: Site, member: Installation) -> str | None:
    if platform_of(member).bundle or not (platform_of(member).may(Task.RESTORE) or member.runs_under == "process"):
        return None
    try:
        site.call(etcd_version, {"known": member.tools, "unit": member.unit, "manifest": member.manifest})
    except RemedyError as error:
        return str(error)
    return ""


def _member_paths(installation: Installation) -> Iterator[str | None]:
    yield from (installation.manifest, installation.config_file, *installation.environment_files)
    inside = [setting.value for key, setting in installation.client.items() if key != "endpoints"]
    for side in ("", "peer-"):
        inside += [installation.value(side + flag) for flag in _PAIR_FLAGS]
        if authority := installation.value(f"{side}trusted-ca-file"):
            # No setting names the CA's key. Installers put it beside the certificate.
            stem = posixpath.splitext(authority)[0]
            inside += [authority, f"{stem}.key", f"{stem}-key.pem"]
    yield from map(installation.host_path, filter(None, inside))
    if platform_of(installation).home and installation.data_dir:
        # k3s and RKE2 keep etcd in server/db/etcd, and cannot read its data without the token.
        server = posixpath.dirname(posixpath.dirname(installation.data_dir))
        yield from (posixpath.join(server, name) for name in ("tls", "cred", "token"))


def _apiserver_paths(manifest: str, etcd_servers: list[str]) -> list[str]:
    """From the manifest, since an apiserver that is down has no process to ask."""
    pod = load_mapping(manifest)
    container = container_named(pod, "kube-apiserver")
    if not container or etcd_servers_of(pod) not in etcd_servers:
        return []
    flags = from_flags(command_words(container), "")
    apiserver = Installation("", "kubelet", "", settings=flags, volumes=host_volumes(pod, container))
    inside = [one.value for flag, one in flags.items() if _FILE_FLAG.fullmatch(flag) and flag != "log-file"]
    return list(filter(None, map(apiserver.host_path, filter(posixpath.isabs, inside))))
