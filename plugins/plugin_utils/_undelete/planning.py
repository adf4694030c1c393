"""From the chosen deletions to what is created, in what order, and with what consequences. It only reads."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from urllib.parse import urlencode

from ...module_utils._deletions.deletion import HISTORY, Deletion
from ...module_utils._node.api import Call
from .api import Api
from .evidence import Evidence
from .item import EXISTS, GONE, LEFT, PLANNED, REFUSED, Item
from .keyring import Keyring
from .owners import absent_owners, present_owners
from .preparing import appliers_of, prepared, settings_of_account
from .rebuilt import is_default_account, is_rebuilt
from .selection import Selection, last_versions
from .services import give_up_taken_addresses
from .stored import Stored, UnreadableError, path_to
from .targets import format_moment
from .volumes import Rebinding, plan_volumes

# Marks an object that still lacks its owners or its field managers, so that the next run can finish it.
UNFINISHED = "remedy.etcd/undeleting"
_REBUILT = "is left to its controller"


@dataclass(frozen=True)
class Plan:
    # In the order of their creation.
    items: list[Item]
    rebindings: list[Rebinding]
    # Those that an earlier run has created and not finished.
    unfinished: list[Item]

    @property
    def planned(self) -> list[Item]:
        return [item for item in self.items if item.action == PLANNED]


def needs_finishing(stored: Stored) -> bool:
    return bool(stored.owners or appliers_of(stored))


def plan(api: Api, selection: Selection, evidence: Evidence, keyring: Keyring, has_unreadable_backups: bool) -> Plan:
    def item_of(deletion: Deletion) -> Item:
        item = Item(deletion)
        try:
            item.stored = next((stored for _revision, stored in last_versions(deletion, keyring)[-1:]), None)
        except UnreadableError as error:
            item.settle(REFUSED, str(error))
            item.stored = _as_the_api_saw_it(api, deletion)
        if item.stored:
            item.settle(PLANNED)
            item.body, item.notes = prepared(item.stored)
        elif item.action == PLANNED and has_unreadable_backups:
            item.settle(REFUSED, "has no copy, unless in a backup that could not be read")
        elif item.action == PLANNED:
            item.settle(GONE, "has no copy in any source that was read")
        return item

    items = [item_of(deletion) for deletion in selection.chosen.values()]
    _leave_to_controllers([one for one in items if one.deletion.key not in selection.named], items)
    for item in items:
        if not evidence.is_missing(item.deletion) and item.action != LEFT:
            item.settle(EXISTS)
            item.notes.clear()
        elif item.deletion.key in selection.needed:
            item.notes.append("comes back too, since the others need it")
    rebindings = plan_volumes(api, items, evidence, item_of)
    give_up_taken_addresses(api, items)
    _note_absent_owners(api, items)
    for deletion in selection.deleted_again:
        before = format_moment(deletion.at + 1)
        reason = f"was deleted again since. For the first copy, name it, with remedy_undelete_before={before}"
        items.append(Item(deletion, LEFT, _REBUILT if is_rebuilt(deletion, deletion.is_controlled) else reason))
    items.sort(key=lambda item: (item.tier, item.name))
    return Plan(items, rebindings, _unfinished(api, items))


def is_left_to_controller(reason: str | None) -> bool:
    return reason == _REBUILT


def _as_the_api_saw_it(api: Api, deletion: Deletion) -> Stored | None:
    """While etcd's history lasts, the apiserver can read the past, and it has the keys."""
    if deletion.source != HISTORY or deletion.name.resource not in ("secrets", "configmaps"):
        return None
    query = {"fieldSelector": f"metadata.name={deletion.name.name}", "resourceVersionMatch": "Exact"}
    folder = path_to("v1", deletion.name).rpartition("/")[0]
    (reply,) = api.send([Call("GET", f"{folder}?{urlencode(query | {'resourceVersion': str(deletion.revision - 1)})}")])
    with contextlib.suppress(LookupError):
        (found,) = reply.body["items"][:1] or [{}]
        if found["metadata"]["resourceVersion"] == str(deletion.last_revision):
            return Stored(deletion.name, {"apiVersion": "v1", "kind": reply.body["kind"].removesuffix("List"), **found})
    return None


def _leave_to_controllers(candidates: list[Item], items: list[Item]) -> None:
    selecting = {
        one.name[1:]
        for one in items
        if one.name.resource == "services" and one.stored and one.stored.spec.get("selector")
    }
    for item in candidates:
        stored, resource = item.stored, item.name.resource
        owners = stored.owners if stored else []
        is_controlled = item.deletion.is_controlled or any(one.get("controller") for one in owners)
        is_bare_account = is_default_account(item.name) and stored and not settings_of_account(stored)
        if (
            is_rebuilt(item.deletion, is_controlled)
            or is_bare_account
            or (resource == "endpoints" and item.name[1:] in selecting)
        ):
            item.settle(LEFT, _REBUILT)
    # What a pod owns, such as its ephemeral claim, is made again with the pod.
    coming = {one.stored.uid for one in items if one.stored and one.action == PLANNED}
    for item in candidates:
        if item.stored and any(one["kind"] == "Pod" and one["uid"] not in coming for one in item.stored.owners):
            item.settle(LEFT, _REBUILT)
        if item.action == LEFT:
            item.notes.clear()


def _note_absent_owners(api: Api, items: list[Item]) -> None:
    planned = [(item, item.stored) for item in items if item.action == PLANNED and item.stored]
    coming = {stored.uid for _item, stored in planned}
    owned = [(item, stored) for item, stored in planned if any(one["uid"] not in coming for one in stored.owners)]
    for (item, stored), present in zip(owned, present_owners(api, [stored for _item, stored in owned]), strict=True):
        for owner in (one for one in absent_owners(stored, present) if one["uid"] not in coming):
            item.notes.append(f"comes back without its owner {owner['kind']} {owner['name']}, which does not exist")


def _unfinished(api: Api, items: list[Item]) -> list[Item]:
    existing = [
        (one, one.stored.path) for one in items if one.action == EXISTS and one.stored and needs_finishing(one.stored)
    ]
    found = api.get([path for _item, path in existing])
    return [
        item for item, path in existing if UNFINISHED in ((found[path] or {}).get("metadata", {}).get("labels") or {})
    ]
