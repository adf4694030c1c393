"""Keep OpenShift's own defrag controller from working beside us."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ...module_utils._errors import RemedyError
from .._base.report import Report
from .._base.retry import retrying
from .._kubernetes.api import ApiError, Kube

_CONFIG_MAPS = "/api/v1/namespaces/openshift-etcd-operator/configmaps"
_NAME = "etcd-disable-defrag"
_OURS = {"app.kubernetes.io/managed-by": "remedy.etcd"}
_TIMEOUT = 60.0


class DefragController:
    def __init__(self, kube: Kube, report: Report) -> None:
        self._kube = kube
        self._report = report

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Call with the lock held. A killed run leaves the pause, labelled as ours, for the next run to lift."""
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": _NAME, "labels": _OURS}}
        try:
            retrying(lambda: self._kube.request("POST", _CONFIG_MAPS, body), _TIMEOUT)
            self._report.progress("paused OpenShift's defrag controller")
        except ApiError as error:
            if "space exceeded" in str(error):
                self._report.warn("OpenShift's defrag controller cannot be paused under NOSPACE.")
            elif error.status != 409:
                raise RemedyError(f"OpenShift's defrag controller could not be paused. {error}") from None
        try:
            yield
        finally:
            self.resume()

    def resume(self) -> None:
        """Lift our own pause, and no one else's."""
        try:
            retrying(self._delete_ours, _TIMEOUT, self._report.waiting)
        except RemedyError as error:
            self._report.warn(
                f"OpenShift's defrag controller may still be paused ({error}). The next run resumes it, "
                f"or: oc -n openshift-etcd-operator delete configmap {_NAME}"
            )

    def _delete_ours(self) -> None:
        metadata = (self._kube.get(f"{_CONFIG_MAPS}/{_NAME}") or {}).get("metadata", {})
        if not _OURS.items() <= metadata.get("labels", {}).items():
            return
        if not self._report.check_mode:
            self._kube.request("DELETE", f"{_CONFIG_MAPS}/{_NAME}", {"preconditions": {"uid": metadata["uid"]}})
            self._report.progress("resumed OpenShift's defrag controller")
        self._report.changed = True
