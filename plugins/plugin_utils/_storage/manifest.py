"""The MachineConfig that puts OpenShift's etcd on a volume or a ramdisk, or back. Pure."""

from __future__ import annotations

import base64
import json
import posixpath
import re
from typing import Any

import yaml

from ...module_utils._errors import RemedyError
from ...module_utils._quantities import format_size
from ...module_utils._storage import units
from ...module_utils._storage.layout import FORMAT, UNIT_FOLDER, Backing, Layout, full_size, require_plain_path
from .choice import Choice

GROUP = "machineconfiguration.openshift.io"
ANNOTATION = "remedy.etcd/"

_LAYOUT = Layout("/var/lib/etcd")
_SERVICES = ("crio.service", "kubelet.service")
# Read by OpenShift 4.7 and later.
_IGNITION = "3.2.0"


def machine_config(choice: Choice, pool: str, quota: int) -> dict[str, Any]:
    if not re.fullmatch(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?", pool):
        raise RemedyError(f"pool: {pool!r} is not the name of a MachineConfigPool. See `oc get mcp`.")
    files = units.render(_LAYOUT, _backing(choice, quota), _SERVICES, _first_boot(choice))
    notes = {"format": str(FORMAT), "backing": choice.backing, "device": choice.device}
    return {
        "apiVersion": f"{GROUP}/v1",
        "kind": "MachineConfig",
        "metadata": {
            "name": f"98-{pool}-remedy-etcd",
            "labels": {f"{GROUP}/role": pool},
            "annotations": {ANNOTATION + key: value for key, value in notes.items() if value},
        },
        "spec": {"config": _ignition(files)},
    }


def as_yaml(manifest: dict[str, Any]) -> str:
    """With units as blocks, for whoever reviews the file."""

    class Dumper(yaml.SafeDumper):
        def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
            return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    # Through JSON, because Ansible's strings are not plain ones.
    return yaml.dump(json.loads(json.dumps(manifest)), Dumper=Dumper, sort_keys=False)


def _backing(choice: Choice, quota: int) -> Backing:
    if choice.backing != "ramdisk":
        return Backing(choice.backing)
    least = full_size(quota)
    if choice.size and choice.size < least:
        raise RemedyError(
            f"size: {format_size(choice.size)} would fill up before etcd could raise NOSPACE. A quota of "
            f"{format_size(quota)}, a defrag's copy and the log need {format_size(least)}. Raise size, leave it out, "
            "or give as quota the size that the database will stay under."
        )
    return Backing("ramdisk", "tmpfs", size=choice.size or least)


def _first_boot(choice: Choice) -> dict[str, str]:
    if choice.backing != "volume":
        return {}
    require_plain_path(choice.device, "device")
    return {"DEVICE": choice.device, "FORMAT_AS": choice.formats[0] if choice.formats else ""}


def _ignition(files: dict[str, str]) -> dict[str, Any]:
    plain: list[dict[str, Any]] = []
    systemd: list[dict[str, Any]] = []
    for path, text in files.items():
        folder, name = posixpath.split(path)
        if folder == UNIT_FOLDER:
            systemd.append({"name": name, "contents": text})
        elif folder.startswith(UNIT_FOLDER):
            unit = posixpath.basename(folder).removesuffix(".d")
            systemd.append({"name": unit, "dropins": [{"name": name, "contents": text}]})
        else:
            source = f"data:text/plain;charset=utf-8;base64,{base64.b64encode(text.encode()).decode()}"
            plain.append({"path": path, "mode": 0o644, "overwrite": True, "contents": {"source": source}})
    return {"ignition": {"version": _IGNITION}, "storage": {"files": plain}, "systemd": {"units": systemd}}
