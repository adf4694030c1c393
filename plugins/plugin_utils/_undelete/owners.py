"""Find the owners that objects name. A reference with an old uid would have the garbage collector delete the object."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._deletions.keys import Name
from .._kubernetes.objects import Object
from .api import Api
from .stored import Stored, group_path, path_to


def present_owners(api: Api, objects: Sequence[Stored]) -> list[list[Object]]:
    """For each object, the references whose owners exist now, with the uids that those have now."""
    groups = api.get([group_path(owner["apiVersion"]) for stored in objects for owner in stored.owners])

    def path_of(stored: Stored, owner: Object) -> str:
        for served in (groups[group_path(owner["apiVersion"])] or {}).get("resources", []):
            if served["kind"] == owner["kind"] and "/" not in served["name"]:
                namespace = stored.name.namespace if served["namespaced"] else ""
                return path_to(owner["apiVersion"], Name(served["name"], namespace, owner["name"]))
        return ""

    paths = [[path_of(stored, owner) for owner in stored.owners] for stored in objects]
    found = api.get([path for own in paths for path in own if path])
    uids = {
        path: one["metadata"]["uid"]
        for path, one in found.items()
        if one and not one["metadata"].get("deletionTimestamp")
    }
    return [
        [{**owner, "uid": uids[path]} for owner, path in zip(stored.owners, own, strict=True) if path in uids]
        for stored, own in zip(objects, paths, strict=True)
    ]


def absent_owners(stored: Stored, present: Sequence[Object]) -> list[Object]:
    there = {(owner["kind"], owner["name"]) for owner in present}
    return [owner for owner in stored.owners if (owner["kind"], owner["name"]) not in there]
