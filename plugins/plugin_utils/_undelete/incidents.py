"""Deletions in the groups in which a person made them, and would bring them back. Pure."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...module_utils._deletions.deletion import Deletion
from ...module_utils._deletions.keys import CONTAINERS, Name
from .evidence import Evidence
from .keyring import Keyring
from .rebuilt import is_routine
from .selection import Selector
from .targets import ANY, Period

# Deletions with a longer pause between them were not one act.
_PAUSE = 60
_MOST_NAMED = 4
# Ansible would take some other names for templates.
_PLAIN_NAME = re.compile(r"[\w.:@-]+")


@dataclass(frozen=True)
class Incident:
    # With `period`, they stand for these deletions and no others.
    targets: Sequence[Name]
    period: Period
    deletions: Sequence[Deletion]
    at: int
    is_whole: bool = True

    @property
    def is_container(self) -> bool:
        return self.deletions[0].name.resource in CONTAINERS

    @property
    def is_of_pods(self) -> bool:
        return all(one.name.resource == "pods" for one in self.deletions)


def incidents(evidence: Evidence, keyring: Keyring) -> Iterator[Incident]:
    """Those of which something is still missing."""
    selector, by_key = Selector(evidence, keyring), evidence.by_key()
    # The deletions that belong to a namespace or a CRD.
    taken: set[int] = set()
    for container in (one for one in evidence.deletions if one.name.resource in CONTAINERS):
        contents = selector.contents_of(container)
        deletions = [container, *(one for one in contents.taken if not is_routine(one))]
        taken.update(map(id, (*deletions, *contents.deleted_again)))
        if any(map(evidence.is_missing, deletions)):
            period = Period(before=None if by_key[container.key][-1] is container else container.at + 1)
            yield Incident([container.name], period, deletions, container.at, contents.is_whole)
    groups = defaultdict(list)
    for deletion in evidence.deletions:
        if evidence.is_missing(deletion) and not is_routine(deletion):
            resource, namespace, _name = deletion.name
            groups[Name(ANY if namespace else resource, namespace, ANY)].append(deletion)
    for group, deletions in groups.items():
        alone = [one for one in deletions if not {id(one), id(by_key[one.key][-1])} & taken]
        yield from (_incident(group, burst, deletions) for burst in _bursts(alone))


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


def _incident(group: Name, burst: Sequence[Deletion], others: Sequence[Deletion]) -> Incident:
    latest, end = {one.key: one for one in burst}, burst[-1].at
    names = [one.name for one in latest.values()]
    if len(names) <= _MOST_NAMED and all(_PLAIN_NAME.fullmatch(one.name) for one in names):
        targets, since, others = names, None, [one for one in others if one.key in latest]
    else:
        resources = {one.resource for one in names}
        targets, since = [group._replace(resource=ANY if len(resources) > 1 else resources.pop())], burst[0].at or None
    before = end + 1 if any(one.at > end for one in others) else None
    return Incident(targets, Period(since, before), list(latest.values()), end)
