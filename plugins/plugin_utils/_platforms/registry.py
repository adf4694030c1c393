"""All the platforms, and the ways to find one's record."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from .._model.installation import Installation
from .k0s import K0S
from .kubeadm import KUBEADM
from .kubespray import KUBESPRAY_DOCKER, KUBESPRAY_HOST, KUBESPRAY_KUBEADM
from .openshift import OPENSHIFT, OPENSHIFT_FENCING
from .plain import CONTAINER, SYSTEMD, UNMANAGED
from .rancher import K3S, RKE2
from .record import Evidence, Platform
from .talos import TALOS

# An installation, or the `discovery` result that describes one.
Described = Installation | Mapping[str, Any]

# The first that matches wins, so the more specific come first.
PLATFORMS = (
    K3S,
    RKE2,
    K0S,
    TALOS,
    OPENSHIFT,
    OPENSHIFT_FENCING,
    KUBESPRAY_KUBEADM,
    KUBEADM,
    KUBESPRAY_DOCKER,
    KUBESPRAY_HOST,
    SYSTEMD,
    CONTAINER,
    UNMANAGED,
)


def recognise(evidence: Evidence) -> Platform | None:
    return next((platform for platform in PLATFORMS if platform.matches(evidence)), None)


def control_plane_of(node_files: Collection[str]) -> Platform:
    """What installed a node whose static pods are kubeadm's, wherever its etcd runs."""
    return recognise(Evidence("kubelet", containers=["etcd"], files=node_files)) or KUBEADM


def platform_of(member: Described | None) -> Platform:
    """What is unknown counts as unmanaged, where no change is allowed."""
    facts = vars(member) if isinstance(member, Installation) else member or {}
    key = (facts.get("platform"), facts.get("variant") or "")
    return next((platform for platform in PLATFORMS if (platform.name, platform.variant) == key), UNMANAGED)
