"""The `lease_info` workflow: every leader election, its timings, and who could change them."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from .._kubernetes.api import ApiError, Kube
from .._kubernetes.objects import NODE_HEARTBEATS, Object, elects_a_leader, moment_of, path_of
from . import k3s, timings
from .command import Reading
from .lookup import Objects
from .owners import owner_of
from .pods import PodIndex, electing_container, holder_of

# The libraries' defaults, by lease duration: that is the only timing that a Lease shows.
_DEFAULTS_BY_DURATION = {profile.lease_duration: profile.as_dict() for profile in timings.PROFILES.values()}
_SOURCES = ("unknown", "assumed", "flags", "config", "defaults")
_ABANDONED_AFTER = 3600.0


def audit(
    kube: Kube, warn: Callable[[str], None], namespaces: Collection[str] = (), stall: float | None = None
) -> list[dict[str, Any]]:
    """The `leases` of `lease_info`. Raises RemedyError if the Leases themselves cannot be listed."""
    objects = Objects(kube, namespaces)
    listed = objects.all("Lease", fieldSelector=f"metadata.namespace!={NODE_HEARTBEATS}")
    leases = [lease for lease in listed if elects_a_leader(lease)]
    pods = PodIndex(leases)
    with objects.where_allowed("Pod"):
        pods.add(objects.all("Pod") if leases else [])
    if namespaces and any(holder_of(lease) and not pods.find(lease) for lease in leases):
        # Some programs keep their lease in another namespace than their pod.
        with contextlib.suppress(ApiError):
            pods.add(pod for pod in kube.items(path_of("Pod")) if pod["metadata"]["namespace"] not in namespaces)
    entries = [_describe(lease, pods.find(lease), objects) for lease in leases]
    named = {f"{entry['namespace']}/{entry['name']}": entry for entry in entries}
    for name, entry in named.items() if k3s.is_seen_in(named) else ():
        if name in k3s.LEASES and not entry["pod"]:
            entry.update(managed_by="operator", advice=f"k3s holds it in its server process. {k3s.advice([name])}")
    if objects.forbidden:
        kinds = ", ".join(f"{kind}s" for kind in sorted(objects.forbidden))
        warn(f"This user may not read {kinds}, so the timings and owners of some leases are assumed or unknown.")
    return [entry | {"at_risk": None if stall is None else timings.at_risk(entry, stall)} for entry in entries]


def endangered(leases: Iterable[Mapping[str, Any]], stall: float) -> list[str]:
    """`namespace/name` of the leases in use that an API stall of this length could cost."""
    return [f"{one['namespace']}/{one['name']}" for one in leases if one["active"] and timings.at_risk(one, stall)]


def _describe(lease: Object, pod: Object | None, objects: Objects) -> dict[str, Any]:
    name, spec = lease["metadata"]["name"], lease.get("spec") or {}
    command = electing_container(pod, name) if pod else None
    workload = objects.workload_of(pod) if pod else None
    owner = owner_of(workload) if workload else None
    readings: dict[str, Reading] = {}
    if pod and command:
        readings = command.readings(objects.config_of(pod["metadata"]["namespace"], pod["spec"], command))
    readings = _reconciled(readings, spec.get("leaseDurationSeconds"))
    seconds = {field: reading.seconds for field, reading in readings.items()}
    return {
        "name": name,
        "namespace": lease["metadata"]["namespace"],
        "holder": holder_of(lease) or None,
        "active": bool(holder_of(lease)) and (pod is not None or _renewed_lately(spec)),
        "transitions": spec.get("leaseTransitions", 0),
        "pod": pod and pod["metadata"]["name"],
        "node": pod and pod["spec"].get("nodeName"),
        "container": command and command.name,
        "program": command and command.program and command.program.name,
        "workload": workload and _identity(workload),
        **seconds,
        "source": min((reading.source for reading in readings.values()), key=_SOURCES.index),
        **timings.consequences(seconds),
        "managed_by": owner and owner.kind,
        "advice": owner and owner.advice,
    }


def _reconciled(readings: dict[str, Reading], duration: int | None) -> dict[str, Reading]:
    """The Lease shows the duration in use, so settings that disagree with it are discarded."""
    read = {field: reading for field, reading in readings.items() if reading.seconds}
    if duration and int(read.get("lease_duration", Reading(duration, "")).seconds or 0) != duration:
        read = {}
    usual = _DEFAULTS_BY_DURATION.get(duration or 0, {})
    if read and "lease_duration" not in read and duration:
        read["lease_duration"] = Reading(duration, next(iter(read.values())).source)
    guesses = {field: Reading(usual.get(field), "assumed" if usual else "unknown") for field in timings.FIELDS}
    return guesses | {"lease_duration": Reading(duration, guesses["lease_duration"].source)} | read


def _identity(workload: Object) -> dict[str, str]:
    metadata = workload["metadata"]
    is_static = "kubernetes.io/config.mirror" in metadata.get("annotations", {})
    kind = "StaticPod" if is_static else workload["kind"]
    return {"kind": kind, "name": metadata["name"], "namespace": metadata["namespace"]}


def _renewed_lately(spec: Mapping[str, Any]) -> bool:
    return not spec.get("renewTime") or time.time() - moment_of(spec["renewTime"]) < _ABANDONED_AFTER
