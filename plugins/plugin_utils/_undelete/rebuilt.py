"""What controllers make again by themselves, so that a copy would only be in their way. Pure."""

from __future__ import annotations

from ...module_utils._deletions.deletion import Deletion
from ...module_utils._deletions.keys import Name

# Only kinds that hold nothing of their own. An operator's Secret or claim comes back, since a new one would differ.
_IF_CONTROLLED = (
    "pods",
    "endpoints",
    "replicasets",
    "controllerrevisions",
    "endpointslices",
    "replicationcontrollers",
    "jobs",
)
# Without a copy nothing shows who made one, but people rarely make these.
_MOSTLY_CONTROLLED = ("pods", "replicasets", "controllerrevisions", "endpointslices", "endpoints")
_IN_EVERY_NAMESPACE = (("configmaps", "kube-root-ca.crt"), ("configmaps", "openshift-service-ca.crt"))


def is_default_account(name: Name) -> bool:
    return (name.resource, name.name) == ("serviceaccounts", "default")


def is_rebuilt(deletion: Deletion, is_controlled: bool) -> bool:
    resource, _namespace, name = deletion.name
    if (resource, name) in _IN_EVERY_NAMESPACE:
        return True
    if not deletion.fidelity:
        return resource in _MOSTLY_CONTROLLED or is_default_account(deletion.name)
    return is_controlled and resource in _IF_CONTROLLED


def is_routine(deletion: Deletion) -> bool:
    """For a listing, which has no values to judge by."""
    return is_default_account(deletion.name) or is_rebuilt(deletion, deletion.is_controlled)
