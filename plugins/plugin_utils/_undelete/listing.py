"""The `deletion_info` workflow: what was deleted, and how much of it can come back."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from ...module_utils._deletions.deletion import EXACT, OLDER, UNPROVEN, Deletion
from .._base.report import Report
from .evidence import Evidence
from .incidents import Incident, incidents
from .inquiry import Inquiry, lacks_exact_copy
from .keyring import Keyring
from .rebuilt import is_routine
from .sources.backups import Backups, Source
from .targets import format_moment, shown

NO_KEY, GONE, EXIST = "no_key", "gone", "exist"
STATES = (EXACT, OLDER, UNPROVEN, NO_KEY, GONE, EXIST)
_MOST_BACKUPS = 3


def list_deletions(inquiry: Inquiry, top: int, report: Report) -> None:
    evidence = inquiry.gather(None)

    def to_list(found: list[Incident]) -> list[Incident]:
        wanted = [one for one in found if inquiry.period.includes(one.at) and not one.is_of_pods]
        # A namespace is never crowded out by single objects.
        return sorted(wanted, key=lambda one: (one.is_container, _when(one)), reverse=True)

    def useful(backups: Backups) -> Iterator[Source]:
        if len(evidence.backups) + len(backups.unreadable) < _MOST_BACKUPS:
            yield from backups.newest
            for incident in to_list(list(incidents(evidence, inquiry.keyring)))[:top]:
                for deletion in (one for one in incident.deletions if lacks_exact_copy(one, evidence)):
                    yield from backups.around(deletion.revision)

    inquiry.read_backups(evidence, useful, lambda _name: True, needs_key=False)
    found = list(incidents(evidence, inquiry.keyring))
    listed, of_pods = to_list(found), [one for one in found if one.is_of_pods]
    back = {one.key for one in evidence.deletions if not is_routine(one) and not evidence.is_missing(one)}
    report.result.update(
        inquiry.describe(evidence),
        deletions=[_described(one, evidence, inquiry.keyring) for one in sorted(listed[:top], key=_when, reverse=True)],
        more=len(listed[top:]),
        outside_period=len(found) - len(of_pods) - len(listed),
        bare_pods=[shown(pod.name) for one in sorted(of_pods, key=_when, reverse=True) for pod in one.deletions],
        routine=evidence.routine + sum(map(is_routine, evidence.deletions)),
        exist_again=len(back),
    )


def _when(incident: Incident) -> tuple[int, int]:
    return incident.at, incident.deletions[0].revision


def _described(incident: Incident, evidence: Evidence, keyring: Keyring) -> dict[str, Any]:
    def state(deletion: Deletion) -> str:
        if not evidence.is_missing(deletion):
            return EXIST
        if deletion.sealed_with and not keyring.knows(deletion.sealed_with):
            return NO_KEY
        return deletion.fidelity or GONE

    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for deletion in incident.deletions:
        counts[deletion.name.namespace, deletion.name.resource][state(deletion)] += 1
    return {
        "objects": [shown(target) for target in incident.targets],
        "deleted_at": format_moment(incident.at),
        "since": format_moment(incident.period.since),
        "before": format_moment(incident.period.before),
        "terminating": [shown(one.name) for one in incident.deletions if one.is_pending],
        "only_in_backup": incident.deletions[0].is_inferred,
        "complete": incident.is_whole,
        "groups": [
            {"namespace": namespace or None, "resource": resource, **{one: count[one] for one in STATES}}
            for (namespace, resource), count in sorted(counts.items())
        ],
        "gone": [shown(one.name) for one in incident.deletions if state(one) == GONE],
        "missing_keys": sorted({one.sealed_with for one in incident.deletions if state(one) == NO_KEY}),
    }
