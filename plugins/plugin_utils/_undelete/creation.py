"""Carry a plan out. Only POST makes objects, so nothing that exists can be overwritten."""

from __future__ import annotations

import itertools
import json
import shlex
from collections.abc import Sequence

from ...module_utils._deletions.keys import CONTAINERS
from .._base.report import Report
from .._base.tables import listed
from .api import Api, Reply
from .item import CREATED, EXISTS, REFUSED, Item
from .owners import absent_owners, present_owners
from .planning import UNFINISHED, Plan, needs_finishing
from .preparing import appliers_of, settings_of_account
from .rebuilt import is_default_account
from .stored import Stored, json_call
from .volumes import await_bindings

_AS_US = "fieldManager=remedy.etcd"


def carry_out(api: Api, plan: Plan, report: Report) -> None:
    # First, since a claim that a killed run has created is not planned again.
    for (claim, volume), reply in zip(plan.rebindings, api.send([one.call for one in plan.rebindings]), strict=True):
        report.changed |= reply.is_ok
        if not reply.is_ok and claim.stored:
            claim.settle(
                REFUSED,
                f"was not created: freeing its volume {volume['metadata']['name']} {reply.reason_for(claim.stored)}",
            )
    for _tier, group in itertools.groupby(plan.planned, key=lambda item: item.tier):
        _create(api, list(group), plan.items, report)
    created = [item for item in plan.items if item.action == CREATED]
    _finish(api, [*created, *plan.unfinished], plan.items, report)
    await_bindings(api, created, report)


def _create(api: Api, items: Sequence[Item], everything: Sequence[Item], report: Report) -> None:
    report.progress(f"creating {listed([item.name.resource for item in items])}: {len(items)}")
    bodies = [(item, item.body) for item in items if item.body]
    for item, body in bodies:
        # Owners are added last. An owner that came first would make new Secrets and claims in place of the old ones.
        if item.stored and needs_finishing(item.stored):
            body.metadata["labels"] = {**(body.metadata.get("labels") or {}), UNFINISHED: "true"}
    containers = [one.name for one in everything if one.name.resource in CONTAINERS and one.action in (CREATED, EXISTS)]
    is_new = any(container.contains(item.name) for container in containers for item in items)

    def is_early(reply: Reply) -> bool:
        """An apiserver takes a moment to learn of a new CRD or namespace."""
        return is_new and reply.status == 404

    replies = api.send([body.creation(_AS_US) for _item, body in bodies], is_early)
    for (item, body), reply in zip(bodies, replies, strict=True):
        exists = reply.body.get("reason") == "AlreadyExists"
        if reply.is_ok or (exists and reply.was_repeated):
            item.settle(CREATED)
            report.changed = True
        elif exists:
            item.settle(EXISTS)
            item.notes.clear()
        else:
            item.settle(REFUSED, reply.reason_for(body))
    for item, body in bodies:
        if item.action == EXISTS and is_default_account(item.name):
            _complete_default_account(api, item, body, everything)


def _complete_default_account(api: Api, item: Item, body: Stored, everything: Sequence[Item]) -> None:
    """Kubernetes makes a bare one as soon as the namespace is back, so that one is this run's own doing."""
    settings = settings_of_account(item.stored or body)
    is_ours = any(one.action == CREATED and one.name.contains(item.name) for one in everything)
    if is_ours and next(api.send([json_call("PATCH", f"{body.path}?{_AS_US}", settings)])).is_ok:
        item.settle(CREATED)


def note_bare_default_accounts(api: Api, items: Sequence[Item]) -> None:
    """One that was there before this run is left alone."""
    accounts = [
        (one, one.stored) for one in items if one.action == EXISTS and one.stored and is_default_account(one.name)
    ]
    found = api.get([stored.path for _item, stored in accounts])
    for item, stored in accounts:
        settings, present = settings_of_account(stored), found[stored.path]
        if settings and present and not settings_of_account(Stored(item.name, present)):
            patch = ["patch", "serviceaccount", "default", f"--namespace={item.name.namespace}", "--type=merge"]
            command = shlex.join(["kubectl", *patch, f"--patch={json.dumps(settings)}"])
            item.notes.append(f"lacks its old settings. To add them: {command}")


def _finish(api: Api, items: Sequence[Item], everything: Sequence[Item], report: Report) -> None:
    """An object whose owner was refused keeps its mark, for the run that brings that back."""
    marked = [(item, item.stored) for item in items if item.stored and needs_finishing(item.stored)]
    if not marked:
        return
    report.progress(f"giving back owners and field managers: {len(marked)}")
    refused = {one.stored.uid for one in everything if one.stored and one.action == REFUSED}
    current, patches = api.get([stored.path for _item, stored in marked]), []
    for (item, stored), owners in zip(marked, present_owners(api, [stored for _item, stored in marked]), strict=True):
        metadata = (current[stored.path] or {}).get("metadata", {})
        is_waiting = any(owner["uid"] in refused for owner in absent_owners(stored, owners))
        if is_waiting or UNFINISHED not in (metadata.get("labels") or {}):
            continue
        # A controller may have adopted it meanwhile.
        references = list({one["uid"]: one for one in (*owners, *metadata.get("ownerReferences", []))}.values())
        change = {"uid": metadata["uid"], "labels": {UNFINISHED: None}, "ownerReferences": references or None}
        change |= {"managedFields": managers} if (managers := appliers_of(stored)) else {}
        patches.append((item, stored, json_call("PATCH", f"{stored.path}?{_AS_US}", {"metadata": change})))
    for (item, stored, _call), reply in zip(patches, api.send([call for *_rest, call in patches]), strict=True):
        report.changed |= reply.is_ok
        if not reply.is_ok:
            item.settle(REFUSED, f"was created, but giving it its owners and field managers {reply.reason_for(stored)}")
