"""The `deletion_info` workflow: what was deleted, in the groups in which a person would bring it back."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._deletions.deletion import EXACT, Deletion
from ...module_utils._deletions.keys import CONTAINERS, Name
from .._base.report import Report
from .evidence import Evidence
from .inquiry import Inquiry, lacks_exact_copy
from .keyring import Keyring
from .rebuilt import is_routine
from .selection import Selector
from .sources.backups import Backups, Source
from .targets import ANY, Period, format_moment, shown

# Deletions with a longer pause between them were not one act.
_PAUSE = 60
_MOST_BACKUPS = 3
# Ansible would take some other names for templates.
_PLAIN_NAME = re.compile(r"[\w.:@-]+")
_STATES = ("exact", "older", "no_key", "gone", "exist")


@dataclass(frozen=True)
class Incident:
    target: Name
    deletions: Sequence[Deletion]
    # Set where the target alone would stand for other deletions too, or instead.
    period: Period
    at: int
    is_whole: bool = True

    @property
    def is_container(self) -> bool:
        return self.target.resource in CONTAINERS


def list_deletions(inquiry: Inquiry, top: int, report: Report) -> None:
    evidence = inquiry.gather(None)

    def shown_first() -> list[Incident]:
        found = [one for one in incidents(evidence, inquiry.keyring) if inquiry.period.includes(one.at)]
        # A namespace is never crowded out by single objects.
        return sorted(found, key=lambda one: (one.is_container, one.at, one.deletions[0].revision), reverse=True)

    def useful(backups: Backups) -> Iterator[Source]:
        if len(evidence.backups) + len(backups.unreadable) < _MOST_BACKUPS:
            yield from backups.newest
            for deletion in (deletion for one in shown_first()[:top] for deletion in one.deletions):
                yield from backups.around(deletion.revision) if lacks_exact_copy(deletion, evidence) else ()

    inquiry.read_backups(evidence, useful, lambda _name: True, needs_key=False)
    found = shown_first()
    newest_first = sorted(found[:top], key=lambda one: (one.at, one.deletions[0].revision), reverse=True)
    lasting = [one for one in evidence.deletions if not is_routine(one) and not one.is_pending]
    report.result.update(
        inquiry.describe(evidence),
        deletions=[_described(one, evidence, inquiry.keyring) for one in newest_first],
        more=len(found[top:]),
        routine=evidence.routine + sum(map(is_routine, evidence.deletions)),
        exist_again=len({one.key for one in lasting if one.key in evidence.live}),
    )


def incidents(evidence: Evidence, keyring: Keyring) -> Iterator[Incident]:
    selector, by_key = Selector(evidence, keyring), evidence.by_key()
    grouped: set[int] = set()
    for container in (one for one in evidence.deletions if one.name.resource in CONTAINERS):
        if container.is_pending and container.key not in evidence.live:
            continue
        contents = selector.contents_of(container)
        deletions = [container, *(one for one in contents.taken if not is_routine(one))]
        grouped.update(map(id, (*deletions, *contents.deleted_again)))
        if container.is_pending or any(one.key not in evidence.live for one in deletions):
            is_latest = by_key[container.key][-1] is container
            yield Incident(
                container.name,
                deletions,
                Period(before=None if is_latest else container.at + 1),
                container.at,
                contents.is_whole,
            )
    groups = defaultdict(list)
    for deletion in evidence.deletions:
        if deletion.key not in evidence.live and not is_routine(deletion) and not deletion.is_pending:
            groups[deletion.name._replace(name=ANY)].append(deletion)
    for group, deletions in groups.items():
        for burst in _bursts([one for one in deletions if id(one) not in grouped]):
            is_one = len(burst) == 1 and _PLAIN_NAME.fullmatch(burst[0].name.name)
            rivals = [one.at for one in deletions if not is_one or one.key == burst[0].key]
            since = burst[0].at if not is_one and min(rivals) < burst[0].at else None
            before = burst[-1].at + 1 if max(rivals) > burst[-1].at else None
            latest = list({one.key: one for one in burst}.values())
            yield Incident(burst[0].name if is_one else group, latest, Period(since, before), burst[-1].at)


def _bursts(deletions: Sequence[Deletion]) -> list[list[Deletion]]:
    """An object's second deletion begins a new one, if the time tells them apart."""
    bursts: list[list[Deletion]] = []
    keys: set[str] = set()
    for deletion in sorted(deletions, key=lambda one: one.at):
        if not bursts or deletion.at - bursts[-1][-1].at > (0 if deletion.key in keys else _PAUSE):
            bursts.append([])
            keys.clear()
        keys.add(deletion.key)
        bursts[-1].append(deletion)
    return bursts


def _described(incident: Incident, evidence: Evidence, keyring: Keyring) -> dict[str, Any]:
    def state(deletion: Deletion) -> str:
        if deletion.key in evidence.live and not deletion.is_pending:
            return "exist"
        if deletion.sealed_with and not keyring.knows(deletion.sealed_with):
            return "no_key"
        return {EXACT: "exact", "": "gone"}.get(deletion.fidelity, "older")

    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for deletion in incident.deletions:
        counts[deletion.name.namespace, deletion.name.resource][state(deletion)] += 1
    first, (since, before) = incident.deletions[0], vars(incident.period).values()
    return {
        "object": shown(incident.target),
        "deleted_at": format_moment(incident.at) if incident.at else None,
        "since": None if since is None else format_moment(since),
        "before": None if before is None else format_moment(before),
        "terminating": first.is_pending,
        "only_in_backup": first.is_inferred,
        "complete": incident.is_whole,
        "groups": [
            {"namespace": namespace or None, "resource": resource, **{one: count[one] for one in _STATES}}
            for (namespace, resource), count in sorted(counts.items())
        ],
        "gone": [shown(one.name) for one in incident.deletions if state(one) == "gone"],
        "missing_keys": sorted({one.sealed_with for one in incident.deletions if state(one) == "no_key"}),
    }
