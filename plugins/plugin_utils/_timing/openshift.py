"""On OpenShift the operator owns the timing, offers two speeds, and restarts the members itself."""

from __future__ import annotations

from ...module_utils._errors import RemedyError, TransientError
from .._base.retry import retrying
from .._discovery.pods import from_pod
from .._kubernetes.api import Kube
from .._kubernetes.objects import is_ready, path_of
from .._members import gate
from .._members.guard import Guard
from .._routes.etcd import Etcd
from .policy import PROFILES, Timing, TimingOptions, in_seconds, timing_of

_PATH = "/apis/operator.openshift.io/v1/etcds/cluster"
_FIELD = "controlPlaneHardwareSpeed"
_SPEEDS = {timing: name.title() for name, timing in PROFILES.items()}
_TIMEOUT = 60.0


def is_present(kube: Kube) -> bool:
    return kube.get(_PATH) is not None


def set_speed(
    kube: Kube, etcd: Etcd, options: TimingOptions, current: Timing | None, wait_timeout: float, allow_downtime: bool
) -> None:
    report, target = etcd.report, options.applied_to(current or PROFILES["standard"])
    if target not in _SPEEDS:
        offered = " and ".join(f"{name} ({timing})" for name, timing in PROFILES.items())
        raise RemedyError(f"OpenShift cannot run etcd with {target}. It offers the profiles {offered}.")
    speed, operator = _SPEEDS[target], kube.get(_PATH)
    chosen = operator["spec"].get(_FIELD)
    report.result["member"] = None
    if chosen != speed and (chosen or current != target):
        gate.require_redundancy(Guard(etcd, "the timing change", wait_timeout).await_turn(), allow_downtime)
        report.diff = {"before": f"{_FIELD}: {chosen or ''}\n", "after": f"{_FIELD}: {speed}\n"}
        if not report.check_mode:
            report.progress(f"setting {_FIELD} to {speed}")
            retrying(lambda: _write(kube, speed), _TIMEOUT, report.waiting)
        report.changed = True
    if not report.check_mode and current != target:
        nodes = max(1, len(operator.get("status", {}).get("nodeStatuses", [])))
        try:
            retrying(lambda: _require_rolled_out(kube, target), nodes * wait_timeout, report.waiting)
        except TransientError as error:
            raise RemedyError(
                f"{_FIELD} is {speed}, but {error}. See `oc get co etcd`; another run waits again."
            ) from None
    report.result["after"] = in_seconds(target)


def _write(kube: Kube, speed: str) -> None:
    operator = kube.get(_PATH)
    operator["spec"][_FIELD] = speed
    kube.replace(_PATH, operator)
    if kube.get(_PATH)["spec"].get(_FIELD) != speed:
        raise RemedyError(f"This OpenShift does not know {_FIELD}. It needs 4.16, or 4.14 with the tech preview.")


def _require_rolled_out(kube: Kube, target: Timing) -> None:
    """By the pods themselves: the operator's conditions are stale just after a change."""
    pods = list(kube.items(path_of("Pod", "openshift-etcd"), labelSelector="app=etcd"))
    expected = len(kube.get(_PATH).get("status", {}).get("nodeStatuses", [])) or len(pods)
    done = [pod for pod in pods if is_ready(pod) and (found := from_pod(pod, "")) and timing_of(found) == target]
    if not pods or len(done) < expected:
        raise TransientError(f"the operator has restarted {len(done)} of {expected} members")
