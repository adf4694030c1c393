"""Bring claims and their volumes together again."""

from __future__ import annotations

import contextlib
import json
import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...module_utils._deletions.deletion import Deletion
from ...module_utils._deletions.keys import Name
from ...module_utils._errors import TransientError
from ...module_utils._node.api import Call
from .._base.report import Report
from .._base.retry import retrying
from .._kubernetes.objects import Object
from .api import Api
from .evidence import Evidence
from .item import CREATED, PLANNED, Item
from .preparing import drop
from .stored import Stored, json_call, path_to

VOLUMES, CLAIMS = "persistentvolumes", "persistentvolumeclaims"
_FORGET_THE_OLD_CLAIM = {"spec": {"claimRef": {"uid": None, "resourceVersion": None}}}
_BINDS_WITHIN = 30.0


class Rebinding(NamedTuple):
    """A volume that was kept, and still waits for the uid of a claim that was deleted."""

    claim: Item
    volume: Object

    @property
    def call(self) -> Call:
        name, version = (self.volume["metadata"][one] for one in ("name", "resourceVersion"))
        return json_call("PATCH", _path(name), {**_FORGET_THE_OLD_CLAIM, "metadata": {"resourceVersion": version}})

    @property
    def command(self) -> str:
        patch = json.dumps(_FORGET_THE_OLD_CLAIM, separators=(",", ":"))
        return shlex.join(
            ["kubectl", "patch", "pv", self.volume["metadata"]["name"], "--type=merge", f"--patch={patch}"]
        )


def plan_volumes(
    api: Api, items: list[Item], evidence: Evidence, item_of: Callable[[Deletion], Item]
) -> list[Rebinding]:
    """Adds to `items` the deleted volumes that still have their data, and notes what becomes of each claim."""
    claims = [(one, one.body) for one in items if one.name.resource == CLAIMS and one.action == PLANNED and one.body]
    claims = [(item, body) for item, body in claims if body.spec.get("volumeName")]
    present = api.get([_path(body.spec["volumeName"]) for _item, body in claims])
    deleted = {one.name.name: one for one in evidence.deletions if one.name.resource == VOLUMES}
    asked_for = {one.name.name: one for one in items if one.name.resource == VOLUMES}
    rebindings = []
    for item, body in claims:
        name = body.spec["volumeName"]
        volume = present[_path(name)]
        if volume and not (is_erased_with_claim(volume) and volume["metadata"].get("deletionTimestamp")):
            rebindings += _with_kept_volume(item, volume)
            continue
        back = None if volume else asked_for.get(name) or (item_of(deleted[name]) if name in deleted else None)
        copy = back.stored if back else None
        if back and copy and back.action == PLANNED and (name in asked_for or not is_erased_with_claim(copy.content)):
            items += [back] * (name not in asked_for)
            item.notes.append(f"binds to its volume {name}, which comes back too")
        else:
            _without_volume(item, body, was_erased=bool(volume or copy))
    for item in asked_for.values():
        if item.action == PLANNED and item.stored and is_erased_with_claim(item.stored.content):
            item.notes.append("had the policy Delete, so the disk behind it and its data are probably gone")
    return rebindings


def _with_kept_volume(claim: Item, volume: Object) -> list[Rebinding]:
    name, reference = volume["metadata"]["name"], volume["spec"].get("claimRef") or {}
    if reference and (reference.get("namespace"), reference.get("name")) != claim.name[1:]:
        claim.notes.append(f"cannot bind, since its volume {name} now belongs to another claim")
        return []
    fate = "which was about to be erased, so check its data" if is_erased_with_claim(volume) else "which was kept"
    claim.notes.append(f"binds to its volume {name} again, {fate}")
    return [Rebinding(claim, volume)] if reference.get("uid") else []


def _without_volume(claim: Item, body: Stored, was_erased: bool) -> None:
    name = body.spec.pop("volumeName")
    drop(body.metadata.get("annotations"), "volume.kubernetes.io/selected-node")
    fate = (
        "had the policy Delete, so that data is gone"
        if was_erased
        else "is gone, with no copy. Its disk may still exist"
    )
    claim.notes.append(f"comes back EMPTY: its volume {name} {fate}")


def await_bindings(api: Api, items: Sequence[Item], report: Report) -> None:
    claims = [(one, one.body) for one in items if one.name.resource == CLAIMS and one.action == CREATED and one.body]
    waiting = {body.path: item for item, body in claims if body.spec.get("volumeName")}

    def check() -> None:
        for path, claim in api.get(list(waiting)).items():
            if claim and claim.get("status", {}).get("phase") == "Bound":
                del waiting[path]
        if waiting:
            raise TransientError("for the claims to bind")

    with contextlib.suppress(TransientError):
        retrying(check, _BINDS_WITHIN, report.waiting)
    for item in waiting.values():
        command = shlex.join(["kubectl", "describe", "pvc", f"--namespace={item.name.namespace}", item.name.name])
        item.notes[:] = [
            *(one for one in item.notes if not one.startswith("binds")),
            f"is NOT BOUND after {_BINDS_WITHIN:g} s. See: {command}",
        ]


def _path(volume: str) -> str:
    return path_to("v1", Name(VOLUMES, "", volume))


def is_erased_with_claim(volume: Object) -> bool:
    return bool(volume["spec"].get("persistentVolumeReclaimPolicy") == "Delete")
