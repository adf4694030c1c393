"""The `undelete` workflow: secure the evidence, choose, plan, and create."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Iterator, Sequence

from ...module_utils._deletions.history import LANDMARK
from ...module_utils._errors import RemedyError
from .._base.report import Report
from .._base.tables import listed, some_of
from .api import Api
from .creation import carry_out, note_bare_default_accounts
from .evidence import Evidence
from .inquiry import Inquiry, lacks_exact_copy
from .item import GONE, LEFT, REFUSED, Item
from .keyring import Keyring
from .manifests import write_manifests
from .planning import plan
from .selection import Selection, Selector, last_versions
from .sources.backups import Backups, Source
from .stored import path_to
from .targets import Target, scope_of, shown
from .terminating import await_end, require_safe_volumes

_NAMED_IN_A_FAILURE = 5


def undelete(
    inquiry: Inquiry,
    connect: Callable[[], Api],
    targets: Sequence[Target],
    dest: str | None,
    wait_timeout: float,
    report: Report,
) -> None:
    evidence = inquiry.gather(scope_of(targets))
    # Only now, so that the evidence is secured even if there is no way to the API.
    _require_same_cluster(api := connect(), evidence, inquiry.keyring)
    selection = _select(inquiry, evidence, targets)
    pending = (one for one in selection.chosen.values() if one.is_pending)
    if terminating := [last_versions(one, inquiry.keyring)[0][1] for one in pending]:
        require_safe_volumes(api, terminating)
    if terminating and not (dest or report.check_mode):
        await_end(api, terminating, wait_timeout, report)
        evidence = inquiry.gather(scope_of(targets))
        selection = _select(inquiry, evidence, targets)
    report.result.update(inquiry.describe(evidence), never_deleted=_never_deleted(selection, evidence))
    report.result["gaps"] = _gaps(selection, evidence)
    planned = plan(api, selection, evidence, inquiry.keyring, bool(inquiry.backups and inquiry.backups.unreadable))
    try:
        if dest:
            report.result["commands"] = write_manifests(api, planned, dest, report)
        elif report.check_mode:
            report.changed = bool(planned.planned or planned.unfinished)
        else:
            carry_out(api, planned, report)
        note_bare_default_accounts(api, planned.items)
    finally:
        report.result["objects"] = [item.as_result() for item in planned.items]
    _require_success(planned.items)


def _require_same_cluster(api: Api, evidence: Evidence, keyring: Keyring) -> None:
    """The controller's default kubeconfig may be quite another cluster's."""
    if not evidence.landmark:
        raise RemedyError(
            "This etcd holds no Kubernetes cluster, so nothing was done. If the apiserver has its own --etcd-prefix, "
            "give that as remedy_key_prefixes."
        )
    (landmark,) = api.get([path_to("v1", LANDMARK)]).values()
    if not landmark or landmark["metadata"]["uid"] != keyring.uid_of(evidence.landmark):
        raise RemedyError(
            f"The Kubernetes API at {api.server} is not shown to be the one that uses this etcd, so nothing was done. "
            "Give this cluster's kubeconfig as remedy_kubeconfig."
        )


def _select(inquiry: Inquiry, evidence: Evidence, targets: Sequence[Target]) -> Selection:
    def select() -> Selection:
        return Selector(evidence, inquiry.keyring).select(targets, inquiry.period)

    def useful(backups: Backups) -> Iterator[Source]:
        selection = select()
        if not all(target.names_one for target in targets):
            yield from backups.newest
        for target in selection.unmatched:
            # One that exists was not deleted, unless it is younger than a backup.
            created = _create_revision(target, evidence) or math.inf
            yield from (one for one in backups.unread if not one.backup or one.backup.revision < created)
        lacking = [one for one in selection.chosen.values() if lacks_exact_copy(one, evidence)]
        for deletion in (*(one for one in selection.partial if not one.is_inferred), *lacking):
            yield from backups.around(deletion.revision)

    inquiry.read_backups(evidence, useful, scope_of(targets).covers, needs_key=True)
    return select()


def _create_revision(target: Target, evidence: Evidence) -> int | None:
    """Of the one object that it names, if that exists."""
    live = evidence.live.items() if target.names_one else ()
    return next((created for key, created in live if target.matches(evidence.keys.name_of(key.encode()))), None)


def _never_deleted(selection: Selection, evidence: Evidence) -> list[str]:
    """The targets that exist, with no deletion on record. Any other without one is refused, as a likely slip."""
    for target in selection.unmatched:
        if _create_revision(target, evidence) is None:
            sources = listed(list(evidence.since)) or "sources given"
            cause = f"No deletion of {shown(target)} is on record in the {sources}, so nothing was done."
            raise RemedyError(cause, _likely_slip(target, evidence), no_record=True)
    return [shown(target) for target in selection.unmatched]


def _likely_slip(target: Target, evidence: Evidence) -> str:
    names = list(dict.fromkeys(one.name for one in reversed(evidence.deletions) if evidence.is_missing(one)))
    if any(map(target.matches, names)):
        return "One is on record outside the period that since and before give."
    alike = [shown(one) for one in names if one.name == target.name]
    if nearest := difflib.get_close_matches(str(target), alike or list(map(shown, names)), 1, 0 if alike else 0.7):
        return f"The nearest is {nearest[0]}."
    return "Write the resource as `kubectl api-resources` lists it, or as * for all in a namespace."


def _gaps(selection: Selection, evidence: Evidence) -> list[str]:
    pending = [shown(one.name) for one in selection.chosen.values() if one.is_pending]
    gaps = [f"STILL TERMINATING: {some_of(pending)}. Each can be created only once it has gone."] * bool(pending)
    for container in selection.partial:
        if any(revision < container.revision for revision in evidence.backups.values()):
            consequence = (
                "What a backup has of it comes back, even if that was deleted earlier on purpose. "
                "Newer objects may be missing."
            )
        else:
            consequence = "It may have taken more objects than are named here."
        gaps.append(f"The start of the deletion of {shown(container.name)} is not on record. {consequence}")
    return gaps


def _require_success(items: Sequence[Item]) -> None:
    if refused := [item for item in items if item.action == REFUSED]:
        reasons = [f"{shown(item.name)} {item.reason}." for item in refused[:_NAMED_IN_A_FAILURE]]
        more = f" And {len(refused) - len(reasons)} more." * (len(refused) > len(reasons))
        raise RemedyError(" ".join(reasons) + more)
    gone = [shown(item.name) for item in items if item.action == GONE]
    if gone and all(item.action in (GONE, LEFT) for item in items):
        raise RemedyError(f"Nothing can come back: no source that was read has a copy of {some_of(gone)}.")
