"""What a backup's files say about how each host ran its member."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from ....module_utils._host.processes import variable_of
from ....module_utils._host.services import HostMember
from ....module_utils._host.survey import MANIFESTS
from ..._archive.catalogue import Backup
from ..._archive.host_archive import HostFile, files_of
from ..._archive.setup import Setup
from ..._archive.unpacking import Unpacker
from ..._discovery.pods import container_named, from_pod
from ..._discovery.settings import load_mapping
from ..._platforms.plain import SYSTEMD


def setups_in(backup: Backup, unpacker: Unpacker) -> dict[str, Setup]:
    """By the host's name in the backup. The manifest of release 1.1.0 has none, so its files are read."""
    if backup.setups:
        return backup.setups
    found = {host: _from_files(files_of(backup, host, unpacker), host, backup) for host in backup.host_files}
    return {host: setup for host, setup in found.items() if setup}


def programs_of(files: Sequence[HostFile]) -> list[str]:
    """What its service starts."""
    return _unit_values(files, r"ExecStart=[-@+!:]*(/\S+)")[-1:]


def users_of(files: Sequence[HostFile]) -> list[str]:
    return [] if _unit_values(files, r"DynamicUser=(yes|true)") else _unit_values(files, r"User=([\w.-]+)\s*$")[-1:]


def image_of(files: Sequence[HostFile]) -> str | None:
    containers = (container_named(load_mapping(file.text), "etcd") for file in _manifests(files))
    return next((container.get("image") for container in containers if container), None)


def is_unit(file: HostFile) -> bool:
    return file.path.endswith(".service")


def _manifests(files: Sequence[HostFile]) -> Iterator[HostFile]:
    return (file for file in files if posixpath.dirname(file.path) == MANIFESTS)


def _unit_values(files: Sequence[HostFile], pattern: str) -> list[str]:
    """Of the unit and then its drop-ins, of which the last wins."""
    drop_ins = sorted((file for file in files if ".service.d/" in file.path), key=lambda one: one.path.split("/")[-1])
    texts = (file.text for file in (*filter(is_unit, files), *drop_ins))
    return [value for text in texts for value in re.findall(rf"(?m)^\s*{pattern}", text)]


def _from_files(files: Sequence[HostFile], host: str, backup: Backup) -> Setup | None:
    for file in _manifests(files):
        if found := from_pod(load_mapping(file.text), file.path, [one.path for one in files]):
            return Setup("", found.platform, found.variant, found.for_host(), found.peer_urls)

    def setting(flag: str) -> str | None:
        name = rf"\b{variable_of(flag)}=|--{flag}[= ]|^{flag}:\s*"
        values = (re.findall(rf"""(?m)^(?:[^#\n]*?)(?:{name})["']?([^\s"'%$]+)""", file.text) for file in files)
        return next((found[-1] for found in values if found), None)

    unit = next((posixpath.basename(file.path) for file in files if is_unit(file)), None)
    name, data_dir = setting("name") or host, posixpath.normpath(setting("data-dir") or ".")
    member = next((one for one in backup.cluster.members if one["name"] == name), None)
    if not (unit and member and posixpath.isabs(data_dir)):
        return None
    endpoint = next(iter(member["client_urls"]), "")
    described = vars(HostMember(name, endpoint, "systemd", unit, data_dir, data_dir))
    return Setup("", SYSTEMD.name, SYSTEMD.variant, described, sorted(member["peer_urls"]))
