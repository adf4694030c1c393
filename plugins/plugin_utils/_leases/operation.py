"""The leases role, which works on the control plane's hosts."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._action import EtcdAction
from .._fleet.work import Operation, Round, StoppedError, Work, module
from .._kubernetes.node import default_kubeconfig
from .._kubernetes.objects import path_of
from .._model.outcome import ClusterRun, Result
from .outcome import TUNING, outcome
from .steps import steps, tunable_manifests


def look_at_node(task: EtcdAction, _variables: object = None) -> None:
    result, node, options = task.report.result, task.node, task.options
    named = options["kubeconfig"] or options["context"]
    result["key"] = f"{options['kubeconfig']} {options['context']}" if named else None
    result.update(hostname=node.facts["hostname"], manifests=tunable_manifests(node.facts["manifests"]))
    if not named and (api := node.api):
        # Each node may know the API by another address.
        result["key"] = api.get(path_of("Namespace", name="kube-system"))["metadata"]["uid"]
    if task.on_controller:
        result["title"] = task.context_of(options["kubeconfig"] or default_kubeconfig())


def work(run: ClusterRun) -> Work:
    tunes = run.variables["leases_apply"] and not any("error" in look for look in run.looks.values())
    yield from audit_and_tune(run, run.looks, tunes)


def audit_and_tune(run: ClusterRun, nodes: Mapping[str, Result], tunes: bool) -> Work:
    given, coordinator = run.variables, run.coordinator
    audit = {coordinator: module("lease_info", namespaces=given["leases_namespaces"], stall=given["leases_stall"])}
    found = (yield Round("Audit the leases", audit, "audit"))[coordinator]
    tuning: dict[str, Any] = {"audit": found, "results": []}
    tuning["steps"] = steps(nodes, found["leases"], given.get("leases_workloads"))
    run.note(TUNING, {coordinator: tuning})
    if not tunes:
        return
    tune = module(
        "leader_election",
        profile=given.get("leases_profile", None if "leases_tolerate" in given else "resilient"),
        tolerate=given.get("leases_tolerate"),
        wait_timeout=given.get("wait_timeout") or None,
    )
    for host, planned in itertools.groupby(tuning["steps"], key=lambda one: one.get("host", coordinator)):
        targets = [{name: value for name, value in one["target"].items() if value} for one in planned]
        turn = Round("Tune the leases", {host: replace(tune, each=targets)}, "tuned", may_fail=True)
        result = (yield turn)[host]
        tuning["results"] += [one for one in result.get("each", []) if not one.get("failed")]
        if result.get("failed"):
            run.failures[coordinator] = result["msg"]
            raise StoppedError
    tuning["audit"] = (yield Round("Audit the leases again", audit, "audit"))[coordinator]


OPERATION = Operation(
    "leases",
    work,
    outcome,
    modules=("lease_info", "leader_election"),
    look=look_at_node,
    expects_outage=True,
    tolerates_unreachable=lambda given: not given["leases_apply"],
)
