"""Who writes a workload's definition, and so would undo an edit of it. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

KUBEADM_SECTIONS = {"kube-controller-manager": "controllerManager", "kube-scheduler": "scheduler"}


@dataclass(frozen=True)
class Owner:
    # operator, helm, gitops or kubeadm.
    kind: str
    # Where a lasting setting goes.
    advice: str


def owner_of(workload: Mapping[str, Any], path: str = "") -> Owner | None:
    """`workload` is a live object, or a document of the file at `path`."""
    metadata = workload.get("metadata") or {}
    marks = {**(metadata.get("labels") or {}), **(metadata.get("annotations") or {})}
    if operator := _operator(workload, marks, path):
        return Owner("operator", operator)
    if workload.get("kind", "Pod") == "Pod" and marks.get("tier") == "control-plane":
        section = KUBEADM_SECTIONS.get(marks.get("component", ""))
        where = f"{section}.extraArgs in the ConfigMap kube-system/kubeadm-config"
        return Owner("kubeadm", f"kubeadm upgrade writes the manifest anew, from {where}.") if section else None
    if source := marks.get("argocd.argoproj.io/tracking-id") or marks.get("argocd.argoproj.io/instance"):
        return Owner("gitops", f"Argo CD syncs it. Change the source of the application {source.partition(':')[0]}.")
    for label, kind in (("kustomize", "Kustomization"), ("helm", "HelmRelease")):
        if source := marks.get(f"{label}.toolkit.fluxcd.io/name"):
            return Owner("gitops", f"Flux syncs it. Change the source of the {kind} {source}.")
    if marks.get("app.kubernetes.io/managed-by") == "Helm" or "meta.helm.sh/release-name" in marks:
        release = marks.get("meta.helm.sh/release-name") or marks.get("app.kubernetes.io/instance") or "that made it"
        return Owner("helm", f"helm upgrade can undo an edit. Put the flags in the values of the release {release}.")
    return None


def _operator(workload: Mapping[str, Any], marks: Mapping[str, Any], path: str) -> str | None:
    metadata, is_pod = workload.get("metadata") or {}, workload.get("kind", "Pod") == "Pod"
    if csv := marks.get("olm.owner"):
        return f"OLM restores it from the ClusterServiceVersion {csv}. Set it there, or in the Subscription's config."
    if any(str(mark).startswith("include.release.openshift.io/") for mark in marks):
        return "OpenShift's cluster-version operator restores it from the release, so only an upgrade changes it."
    for owner in metadata.get("ownerReferences") or []:
        if owner.get("kind") != "Node":
            return f"The operator of {owner.get('kind')} {owner.get('name')} writes it. Look for a setting there."
    if is_pod and str(metadata.get("namespace")).startswith("openshift-"):
        return f"OpenShift's operator in {metadata['namespace']}-operator writes it, and fixes its timings."
    images = " ".join(str(one.get("image")) for one in (workload.get("spec") or {}).get("containers") or [])
    if is_pod and ("/rancher/rke2/" in path or "rancher/hardened-kubernetes" in images):
        return "RKE2 writes it at each start. Use kube-controller-manager-arg or kube-scheduler-arg in its config.yaml."
    if marks.get("addonmanager.kubernetes.io/mode") == "Reconcile":
        return "The add-on manager restores it from /etc/kubernetes/addons. Change it there."
    return None
