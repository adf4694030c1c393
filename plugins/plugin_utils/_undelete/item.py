"""One object in a plan, and what became of it. Pure."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils._deletions.deletion import Deletion
from ...module_utils._deletions.keys import DEFINITIONS, NAMESPACES, Name
from .stored import Stored
from .targets import format_moment, shown

PLANNED, CREATED, WRITTEN, EXISTS, LEFT, GONE, REFUSED = (
    "planned",
    "created",
    "written",
    "exists",
    "left",
    "gone",
    "refused",
)

_OTHERS = "*"
# Each row is created before the next. Quotas and admission rules come last, so that they refuse nothing that was there.
_TIERS = (
    (DEFINITIONS, NAMESPACES, "storageclasses", "priorityclasses", "runtimeclasses", "ingressclasses", "csidrivers"),
    ("persistentvolumes", "serviceaccounts", "roles", "clusterroles"),
    ("persistentvolumeclaims", "rolebindings", "clusterrolebindings", "secrets", "configmaps", "networkpolicies"),
    ("services", "endpoints", "endpointslices", "limitranges"),
    (_OTHERS,),
    ("deployments", "statefulsets", "daemonsets", "replicasets", "replicationcontrollers", "jobs", "cronjobs", "pods"),
    (
        *("resourcequotas", "apiservices.apiregistration.k8s.io", "validatingadmissionpolicybindings"),
        *("validatingwebhookconfigurations", "mutatingwebhookconfigurations"),
    ),
)
_TIER_OF = {resource: tier for tier, resources in enumerate(_TIERS) for resource in resources}


@dataclass
class Item:
    deletion: Deletion
    action: str = PLANNED
    # Why it does not come back. It continues a sentence that begins with the object's name, and so do the notes.
    reason: str = ""
    notes: list[str] = field(default_factory=list)
    # As it was, if there is a copy that can be read; and as it is to be created.
    stored: Stored | None = None
    body: Stored | None = None

    @property
    def name(self) -> Name:
        return self.deletion.name

    @property
    def tier(self) -> int:
        return _TIER_OF.get(self.name.resource, _TIER_OF[_OTHERS])

    def settle(self, action: str, reason: str = "") -> None:
        self.action, self.reason = action, reason

    def as_result(self) -> dict[str, Any]:
        has_copy = bool(self.deletion.fidelity) and self.action != LEFT
        return {
            "object": shown(self.name),
            "resource": self.name.resource,
            "namespace": self.name.namespace or None,
            "action": self.action,
            "deleted_at": format_moment(self.deletion.at),
            "version": self.deletion.fidelity if has_copy else None,
            "source": self.deletion.source if has_copy else None,
            "reason": self.reason or None,
            "notes": self.notes,
        }
