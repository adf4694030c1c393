"""The `undelete` workflow: secure the evidence, choose, plan, and create."""

from __future__ import annotations

import difflib
import shlex
from collections.abc import Callable, Iterator, Sequence

from ...module_utils._deletions.deletion import Deletion
from ...module_utils._deletions.history import LANDMARK
from ...module_utils._deletions.keys import NAMESPACES
from ...module_utils._errors import RemedyError, TransientError
from .._base.report import Report
from .._base.retry import retrying
from .._base.tables import listed, some_of
from .api import Api
from .creation import carry_out, note_bare_default_accounts
from .evidence import Evidence
from .inquiry import Inquiry, lacks_exact_copy
from .item import GONE, LEFT, REFUSED, Item
from .keyring import Keyring
from .manifests import write_manifests
from .planning import plan
from .selection import Selection, Selector
from .sources.backups import Backups, Source
from .stored import path_to
from .targets import Target, scope_of, shown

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
    if (terminating := _terminating(selection, evidence)) and not (dest or report.check_mode):
        _await_end(api, terminating, wait_timeout, report)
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
            created = min(
                (
                    revision
                    for key, revision in evidence.live.items()
                    if target.names_one and target.matches(evidence.keys.name_of(key.encode()))
                ),
                default=None,
            )
            yield from (
                one for one in backups.unread if created is None or not one.backup or one.backup.revision < created
            )
        lacking = [one for one in selection.chosen.values() if lacks_exact_copy(one, evidence)]
        for deletion in (*(one for one in selection.partial if not one.is_inferred), *lacking):
            yield from backups.around(deletion.revision)

    inquiry.read_backups(evidence, useful, scope_of(targets).covers, needs_key=True)
    return select()


def _terminating(selection: Selection, evidence: Evidence) -> list[Deletion]:
    return [one for one in selection.chosen.values() if one.is_pending and one.key in evidence.live]


def _await_end(api: Api, terminating: Sequence[Deletion], timeout: float, report: Report) -> None:
    """Kubernetes cannot call a deletion off, and takes no new object meanwhile."""
    paths = {
        path_to("v1" if one.name.resource == NAMESPACES else "apiextensions.k8s.io/v1", one.name): one.name
        for one in terminating
    }

    def check() -> None:
        for path, found in api.get(list(paths)).items():
            if found and found["metadata"].get("deletionTimestamp"):
                conditions = found.get("status", {}).get("conditions") or []
                causes = [
                    one["message"]
                    for one in conditions
                    if one["status"] == "True" and one["type"].endswith(("Remaining", "Failure"))
                ]
                raise TransientError(
                    f"{shown(paths[path])} is still terminating" + "".join(f"; {cause}" for cause in causes)
                )

    try:
        retrying(check, timeout, report.waiting)
    except TransientError as error:
        raise RemedyError(
            f"{error}. Nothing can be created in it, and nothing was. Clear what holds it, and run this again. "
            f"See: {shlex.join(['kubectl', 'describe', *map(str, paths.values())])}"
        ) from None


def _never_deleted(selection: Selection, evidence: Evidence) -> list[str]:
    """The targets that exist, with no deletion on record. Any other without one is refused, as a likely slip."""
    live = [evidence.keys.name_of(key.encode()) for key in evidence.live]
    for target in selection.unmatched:
        if not (target.names_one and any(map(target.matches, live))):
            known = list(dict.fromkeys(shown(one.name) for one in evidence.deletions if one.key not in evidence.live))
            nearest = difflib.get_close_matches(str(target), known, n=1, cutoff=0.7)
            sources = listed(list(evidence.since)) or "sources given"
            raise RemedyError(
                f"No deletion of {shown(target)} is on record in the {sources}, so nothing was done.",
                "".join(f"The nearest is {one}." for one in nearest),
                no_record=True,
            )
    return [shown(target) for target in selection.unmatched]


def _gaps(selection: Selection, evidence: Evidence) -> list[str]:
    gaps = [
        f"{shown(one.name)} is still terminating. More may yet go with it." for one in _terminating(selection, evidence)
    ]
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
