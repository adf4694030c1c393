"""etcd in a static pod that kubeadm wrote."""

from __future__ import annotations

from .record import HOST_TASKS, Platform, Task

KUBEADM = Platform(
    name="kubeadm",
    title="kubeadm",
    matches=lambda seen: seen.runs_under == "kubelet" and "etcd" in seen.containers,
    allows=HOST_TASKS | {Task.RENEW_CERTIFICATES},
    allows_removal=True,
    commands={
        Task.RENEW_CERTIFICATES: (
            "On each control-plane node, run `kubeadm certs renew NAME` for etcd-server, etcd-peer, "
            "etcd-healthcheck-client and apiserver-etcd-client."
        ),
    },
    pods=("kube-system", "component=etcd"),
    unit="kubelet.service",
    uses_kubeadm_config=True,
)
