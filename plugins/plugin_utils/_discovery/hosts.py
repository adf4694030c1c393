"""Turn a host's survey into the members installed there. Pure."""

from __future__ import annotations

import posixpath
from typing import Any
from urllib.parse import urlsplit

from ...module_utils._errors import RemedyError
from .._model.installation import Installation, Setting
from .._platforms.plain import UNMANAGED
from .._platforms.record import Evidence
from .._platforms.registry import recognise
from .pods import etcd_servers_of, from_pod, read_liveness_probe
from .settings import client_from_variables, complete_client, from_config, from_environment, from_flags, load_mapping

Survey = dict[str, Any]


def installations(survey: Survey) -> list[Installation]:
    found = [*map(_from_rancher, survey["rancher"]), *_from_manifests(survey)]
    k0s = _from_k0s(survey["k0s_layout"]) if survey.get("k0s_layout") else None
    units = {unit["main_pid"]: unit for unit in survey["units"] if unit["main_pid"]}
    # The main process of such a unit is the container runtime's client, not etcd.
    wrapped = [_from_launch(unit, unit) for unit in units.values() if unit["wraps_container"]]
    found += [installation for installation in wrapped if "data-dir" in installation.settings]
    stopped = {unit["name"]: unit for unit in survey["units"] if not unit["main_pid"]}
    for process in survey["processes"]:
        # The processes are listed before the units, and a job can stop the service in between.
        running = _from_launch(process, units.get(process["pid"]) or stopped.pop(process["unit"], None))
        if k0s and _is_process_of(running, k0s):
            # k0s passes every setting as a flag, so the process knows better than the layout.
            k0s.pid, k0s.tools = running.pid, running.tools
            k0s.settings |= running.settings
            continue
        declared = next((known for known in found if _is_process_of(running, known)), None)
        if declared is None:
            found.append(running)
            continue
        declared.pid, declared.tools = running.pid, running.tools
        if declared in wrapped:
            declared.volumes = running.volumes
        # What a start-up script computes shows only in the process.
        declared.settings = {**running.settings, **declared.settings}
    if k0s and (k0s.pid or survey["k0s_layout"]["enabled"] or not (found or stopped)):
        found.append(k0s)
    # A stopped service still counts, or its neighbour would be picked in its place.
    found += [_from_launch(unit, unit) for unit in stopped.values() if unit["enabled"] or not found]
    if not found and survey["privileged"]:
        # While a service starts or exits, its main process does not look like etcd.
        found = [_from_launch(unit, unit) for unit in units.values() if _starts_etcd_itself(unit)]
    for installation in found:
        complete_client(installation)
    return found


def choose(found: list[Installation], endpoints: list[str], privileged: bool) -> Installation | None:
    """The one installation meant, or None if the given endpoints are not this host's business."""
    if endpoints:
        exact = [installation for installation in found if set(endpoints) & set(installation.client_urls)]
        ports = {urlsplit(endpoint).port for endpoint in endpoints}
        by_port = [one for one in found if ports & {urlsplit(url).port for url in one.client_urls}]
        return exact[0] if exact else by_port[0] if len(by_port) == 1 else None
    if not found:
        advice = "Run on an etcd host" if privileged else "Use become on an etcd host"
        raise RemedyError(
            f"No etcd was found on this host. {advice}, or give endpoints or a kubeconfig.", etcd_found=False
        )
    if len(found) > 1:
        choices = "; ".join(f"{one.name} at {one.client_urls[0]} ({one.origin})" for one in found)
        raise RemedyError(
            f"This host has {len(found)} etcd members: {choices}. "
            "Choose one by giving its address as endpoints (in playbooks, remedy_endpoints)."
        )
    return found[0]


def apiserver_endpoints(survey: Survey) -> list[list[str]]:
    """The etcd endpoints of each apiserver on the host, running or not."""
    declared = [etcd_servers_of(load_mapping(text)) for text in survey["manifests"].values()]
    return [text.split(",") for text in dict.fromkeys([*survey["apiservers"], *declared]) if text]


def _from_manifests(survey: Survey) -> list[Installation]:
    found: dict[str, Installation] = {}
    for path, text in sorted(survey["manifests"].items(), key=lambda item: len(item[0])):
        installation = from_pod(load_mapping(text), path, survey["kubernetes_files"])
        if installation is None:
            continue
        installation.manifest = path
        if found.setdefault(installation.container_data_dir, installation) is not installation:
            found[installation.container_data_dir].duplicate_manifests.append(path)
        folder = posixpath.dirname(installation.value("trusted-ca-file"))
        if installation.host_path(f"{folder}/healthcheck-client.key") in survey["health_certificates"]:
            for option, suffix in (("client_cert", "crt"), ("client_key", "key")):
                pair = Setting(f"{folder}/healthcheck-client.{suffix}", "default", "kubeadm's layout")
                installation.client.setdefault(option, pair)
    return list(found.values())


def _from_rancher(layout: dict[str, Any]) -> Installation:
    flavour, server = layout["flavour"], layout["server"]
    config, source = f"{server}/db/etcd/config", f"{flavour}'s layout"
    files = {"ca_cert": "server-ca.crt", "client_cert": "client.crt", "client_key": "client.key"}
    defaults = {"data-dir": f"{server}/db/etcd", "listen-client-urls": "https://127.0.0.1:2379"}
    platform = recognise(Evidence(distribution=flavour)) or UNMANAGED
    installation = Installation(
        platform=platform.name,
        runs_under=platform.name if platform.embeds_etcd else "kubelet",
        origin=config,
        unit=platform.unit,
        config_file=config,
        settings={key: Setting(value, "default", source) for key, value in defaults.items()}
        | from_config(layout["config"], config),
        client={key: Setting(f"{server}/tls/etcd/{name}", "default", source) for key, name in files.items()},
    )
    read_liveness_probe(load_mapping(layout["pod"]), installation)
    return installation


def _from_k0s(layout: dict[str, Any]) -> Installation:
    home, source = layout["home"], "k0s's layout"
    pki, platform = f"{home}/pki", recognise(Evidence(distribution="k0s")) or UNMANAGED
    defaults = {
        "name": layout["hostname"],
        "data-dir": f"{home}/etcd",
        "listen-client-urls": "https://127.0.0.1:2379",
        "trusted-ca-file": f"{pki}/etcd/ca.crt",
        "cert-file": f"{pki}/etcd/server.crt",
        "peer-cert-file": f"{pki}/etcd/peer.crt",
    }
    client = {"client_cert": f"{pki}/apiserver-etcd-client.crt", "client_key": f"{pki}/apiserver-etcd-client.key"}
    return Installation(
        platform=platform.name,
        runs_under=platform.name,
        origin=home,
        unit=platform.unit,
        settings={key: Setting(value, "default", source) for key, value in defaults.items()},
        client={key: Setting(path, "default", source) for key, path in client.items()},
    )


def _from_launch(launch: dict[str, Any], unit: dict[str, Any] | None) -> Installation:
    """From a running process or a stopped unit: each has arguments, variables and perhaps a config file."""
    origin = unit["name"] if unit else f"process {launch['pid']}"
    variables, origins = launch["environment"], unit["origins"] if unit else {}
    settings = {**from_environment(variables, origins, origin), **from_flags(launch["argv"], origin)}
    config_file = settings["config-file"].value if "config-file" in settings else None
    if config_file:
        # With a config file, etcd ignores its flags and variables.
        settings = from_config(launch["config"] or "", config_file)
    files = unit["environment_files"] if unit else []
    contained = launch.get("contained", False)
    runs_under = "container" if contained else "process"
    if unit:
        runs_under = "container" if launch.get("wraps_container") else "systemd"
    platform = recognise(Evidence(runs_under, files=files)) or UNMANAGED
    return Installation(
        platform=platform.name,
        variant=platform.variant,
        runs_under=runs_under,
        origin=origin,
        settings=settings,
        # Anyone's shell may have had these set, for any cluster. Only a unit's own are about its member.
        client=client_from_variables(variables, origins, origin) if unit else {},
        unit=unit["name"] if unit else None,
        config_file=config_file,
        environment_files=files,
        pid=launch.get("pid"),
        folder=launch["folder"],
        volumes=launch["volumes"] if contained else None,
        tools=launch.get("tools", {}),
    )


def _starts_etcd_itself(unit: dict[str, Any]) -> bool:
    return posixpath.basename(unit["argv"][0]) == "etcd" and not unit["wraps_container"]


def _is_process_of(running: Installation, declared: Installation) -> bool:
    same_data = running.container_data_dir == declared.container_data_dir
    return same_data and declared.pid is None and running.runs_under != "systemd"
