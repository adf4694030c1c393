"""Gather the evidence of etcd on this host. The controller interprets it. Nothing secret is gathered."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shutil
from typing import Any

from .._errors import RemedyError
from .._jobs import journal
from .._wire import repeatable
from .k0s import k0s_folder
from .processes import Process, find_processes, mounts, read_text, read_unit, shares_namespace, unit_names
from .rancher import etcd_folder

MANIFESTS = "/etc/kubernetes/manifests"

_APISERVER_FLAGS = ("etcd-servers", "etcd-cafile", "etcd-certfile", "encryption-provider-config")
_CLIENT_VARIABLES = re.compile(r"ETCDCTL_(ENDPOINTS|CACERT|CERT|KEY|CA_FILE|CERT_FILE|KEY_FILE)")
_SERVER_VARIABLES = re.compile(r"ETCD_(?!.*(PASSWORD|TOKEN|SECRET))\w+")
_CONTAINER_SCRIPT = re.compile(r"#!.*\b(docker|podman|nerdctl) run\b", re.DOTALL)


@repeatable
def survey() -> dict[str, Any]:
    servers = [process for process in find_processes("etcd") if not _is_proxy(process.argv)]
    processes = [_describe_process(process) for process in servers]
    names = {*unit_names("etcd*.service"), *(process["unit"] for process in processes if process["unit"])}
    units = [unit for name in sorted(names) if "@." not in name and (unit := _describe_unit(name))]
    apiservers = find_processes("kube-apiserver")
    manifests = {path: read_text(path) for path in sorted(glob.glob(f"{MANIFESTS}/*"))}
    return {
        "processes": processes,
        "units": list({unit["name"]: unit for unit in units}.values()),
        "manifests": {path: text for path, text in manifests.items() if "etcd" in text},
        "rancher": [
            {**found, "config": _config(f"{found['server']}/db/etcd/config")}
            for found in map(etcd_folder, ("k3s", "rke2"))
            if found
        ],
        "k0s_layout": k0s_folder(servers),
        "kubernetes_files": kubernetes_files(),
        "health_certificates": glob.glob("/etc/kubernetes/*/etcd/healthcheck-client.key"),
        "apiservers": [process.flag("etcd-servers") for process in apiservers],
        "apiserver_flags": [{name: process.flag(name) or "" for name in _APISERVER_FLAGS} for process in apiservers],
        "unfinished_jobs": journal.unfinished(),
        "privileged": os.geteuid() == 0,
    }


def kubernetes_files() -> list[str]:
    """Their names tell which installer made this node."""
    return glob.glob("/etc/kubernetes/*")


def _is_proxy(argv: list[str]) -> bool:
    return argv[1:2] in (["gateway"], ["grpc-proxy"])


def _describe_process(process: Process) -> dict[str, Any]:
    root, environment = f"/proc/{process.pid}/root", _public(process.environment())
    services = re.findall(r"/([^/\n]+\.service)$", read_text(f"/proc/{process.pid}/cgroup"), re.MULTILINE)
    config = process.flag("config-file") or environment.get("ETCD_CONFIG_FILE")
    try:
        folder, program = os.readlink(f"/proc/{process.pid}/cwd"), os.readlink(f"/proc/{process.pid}/exe")
        contained = not os.path.samefile(root, "/")
    except OSError:
        folder, program, contained = "/", "", False
    return {
        "pid": process.pid,
        "argv": process.argv,
        "environment": environment,
        "folder": folder,
        "unit": services[-1] if services and not contained else None,
        "contained": contained,
        "config": _config(root + os.path.join(folder, config)) if config else None,
        "volumes": _volumes(process.pid) if contained and not shares_namespace(process.pid, "mnt") else {},
        "tools": _tools((root if contained else "") + os.path.dirname(program), process),
    }


def _describe_unit(name: str) -> dict[str, Any] | None:
    try:
        unit = read_unit(name)
    except RemedyError:
        return None
    starts_etcd = bool(unit.argv) and os.path.basename(unit.argv[0]) == "etcd"
    if not unit.argv or _is_proxy(unit.argv) or not (starts_etcd or unit.main_pid):
        return None
    config = Process(0, unit.argv).flag("config-file") or unit.variables.get("ETCD_CONFIG_FILE")
    return {
        "name": unit.name,
        "main_pid": unit.main_pid,
        "enabled": unit.enabled,
        "argv": unit.argv if starts_etcd else unit.argv[:1],
        "wraps_container": starts_etcd and bool(_CONTAINER_SCRIPT.match(read_text(unit.argv[0], limit=2**14))),
        "environment": _public(unit.variables),
        "origins": unit.origins,
        "environment_files": unit.environment_files,
        "folder": unit.folder,
        "config": _config(config) if config else None,
    }


def _config(path: str) -> str:
    return re.sub(r"(?m)^[\w-]*token:.*$", "", read_text(path))


def _public(variables: dict[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if _SERVER_VARIABLES.fullmatch(name) or _CLIENT_VARIABLES.fullmatch(name)
    }


def _volumes(pid: int) -> dict[str, str]:
    """Where each of a container's mounts is on the host."""
    volumes, ours = {}, mounts()
    for inner in mounts(pid):
        for outer in ours:
            below = os.path.relpath(inner.root, outer.root)
            path = os.path.normpath(os.path.join(outer.point, below))
            with contextlib.suppress(OSError):
                if inner.device == outer.device and os.path.samefile(path, f"/proc/{pid}/root{inner.point}"):
                    volumes[inner.point] = path
                    break
    return volumes


def _tools(folder: str, server: Process) -> dict[str, str]:
    """etcd's tools: beside the server, so of its version, or else on the PATH."""
    tools = {}
    for name in ("etcdctl", "etcdutl"):
        beside = os.path.join(folder, name)
        with contextlib.suppress(OSError):
            if os.access(beside, os.X_OK) and (server.is_trusted() or _only_root_can_write(beside, server.pid)):
                tools[name] = beside
        if name not in tools and (found := shutil.which(name) or shutil.which(name, path="/usr/local/bin")):
            tools[name] = found
    return tools


def _only_root_can_write(path: str, pid: int) -> bool:
    """In a user namespace of its own, any user can mount anything, so a container's files prove nothing there."""
    if path.startswith("/proc/") and not shares_namespace(pid, "user"):
        return False
    return all(
        status.st_uid == 0 and not status.st_mode & 0o022 for status in map(os.stat, (path, os.path.dirname(path)))
    )
