"""Take out of an object what belonged to its former life, and say what coming back means for it. Pure."""

from __future__ import annotations

from collections.abc import Callable

from .._kubernetes.objects import Object
from .stored import Stored
from .wire import known_fields

_SET_BY_THE_API = (
    *("uid", "resourceVersion", "generation", "selfLink", "managedFields", "ownerReferences"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
)
_OF_A_DELETION = (
    "foregroundDeletion",
    "orphan",
    "customresourcecleanup.apiextensions.k8s.io",
    "batch.kubernetes.io/job-tracking",
)
_JOB_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_BINDING = ("pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller")
_TOKEN = "kubernetes.io/service-account-token"


def prepared(stored: Stored) -> tuple[Stored, list[str]]:
    """With its notes."""
    body = stored.copied()
    drop(body.metadata, *_SET_BY_THE_API)
    if finalizers := [one for one in body.metadata.pop("finalizers", None) or [] if one not in _OF_A_DELETION]:
        body.metadata["finalizers"] = finalizers
    note = _BY_RESOURCE.get(stored.name.resource, lambda _body: None)(body)
    return body, [note] if note else []


def drop(message: Object | None, *names: str) -> None:
    for name in names:
        (message or {}).pop(name, None)


def settings_of_account(account: Stored) -> Object:
    """What people add to the default ServiceAccount, which Kubernetes makes bare."""
    content, metadata = account.content, {name: account.metadata.get(name) for name in ("labels", "annotations")}
    settings = {
        "imagePullSecrets": [known_fields(one) for one in content.get("imagePullSecrets") or []] or None,
        "automountServiceAccountToken": content.get("automountServiceAccountToken"),
        "metadata": {name: value for name, value in metadata.items() if value} or None,
    }
    return {name: value for name, value in settings.items() if value is not None}


def appliers_of(stored: Stored) -> list[Object]:
    """Its field managers, if one used server-side apply: without them, that one's next apply would conflict."""
    managers = [
        {name: value for name, value in known_fields(one).items() if value}
        for one in stored.metadata.get("managedFields") or []
    ]
    of_object = [one for one in managers if not one.get("subresource")]
    return of_object if any(one.get("operation") == "Apply" for one in of_object) else []


def _job(body: Stored) -> str | None:
    if not body.spec.get("manualSelector"):
        drop(body.spec, "selector")
        for metadata in (body.metadata, body.spec["template"].get("metadata", {})):
            drop(metadata.get("labels"), *_JOB_LABELS)
    return None if body.spec.get("suspend") else "runs again, even if it had finished"


def _pod(body: Stored) -> str:
    drop(body.spec, "nodeName", "priority", "ephemeralContainers")
    return "starts again, on any node"


def _secret(body: Stored) -> str | None:
    if body.content.get("type") != _TOKEN:
        return None
    drop(body.content.get("data"), "token")
    drop(body.metadata.get("annotations"), "kubernetes.io/service-account.uid")
    return "gets a new token. The old one stays invalid, so give the new one to whoever used it"


def _volume(body: Stored) -> None:
    drop(body.metadata.get("annotations"), *_BINDING)
    drop(body.spec.get("claimRef"), "uid", "resourceVersion")


_BY_RESOURCE: dict[str, Callable[[Stored], str | None]] = {
    "jobs": _job,
    "pods": _pod,
    "secrets": _secret,
    "serviceaccounts": lambda _body: "has a new uid, so the tokens that were issued for it stay invalid",
    "persistentvolumes": _volume,
    "persistentvolumeclaims": _volume,
}
