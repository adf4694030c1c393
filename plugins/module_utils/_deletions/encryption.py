"""The files in which this host keeps the keys for what Kubernetes encrypts at rest."""

from __future__ import annotations

import glob
import os

from .._host.processes import find_processes, read_text
from .._wire import repeatable

# k3s and RKE2 keep the file beside server/db/etcd. OpenShift has one for each revision of its apiserver.
_BESIDE_THE_DATA = "../../cred/encryption-config.json"
_OPENSHIFT = "/etc/kubernetes/static-pod-resources/kube-apiserver-pod-*/secrets/encryption-config/encryption-config"


@repeatable
def configurations(data_dir: str | None) -> list[str]:
    paths = glob.glob(_OPENSHIFT)
    if data_dir:
        paths.append(os.path.normpath(os.path.join(data_dir, _BESIDE_THE_DATA)))
    for process in find_processes("kube-apiserver"):
        if process.is_trusted() and (path := process.flag("encryption-provider-config")):
            paths.append(process.reach(path))
    return list(dict.fromkeys(filter(None, map(read_text, paths))))
