"""Which deletions the user's targets stand for. Pure."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...module_utils._deletions.deletion import Deletion
from ...module_utils._deletions.keys import CONTAINERS, Name
from .evidence import Evidence
from .keyring import Keyring
from .stored import Stored, UnreadableError
from .targets import Period, Target


@dataclass(frozen=True)
class Contents:
    """What went with a namespace or a CRD."""

    taken: list[Deletion]
    # Of those, the ones that came back, and were then deleted by themselves.
    deleted_again: list[Deletion]
    # The evidence reaches back to the start of the deletion.
    is_whole: bool


@dataclass
class Selection:
    # By key.
    chosen: dict[str, Deletion] = field(default_factory=dict)
    # The keys that were asked for by name, and those that are chosen only because another object needs them.
    named: set[str] = field(default_factory=set)
    needed: set[str] = field(default_factory=set)
    deleted_again: list[Deletion] = field(default_factory=list)
    # Namespaces and CRDs that may have taken more than is known.
    partial: list[Deletion] = field(default_factory=list)
    unmatched: list[Target] = field(default_factory=list)


class Selector:
    def __init__(self, evidence: Evidence, keyring: Keyring) -> None:
        self._evidence, self._keyring, self._by_key = evidence, keyring, evidence.by_key()
        self._inside: dict[Name, list[Deletion]] = defaultdict(list)
        for deletion in evidence.deletions:
            for container in deletion.name.containers:
                self._inside[container].append(deletion)

    def select(self, targets: Sequence[Target], period: Period) -> Selection:
        evidence, selection = self._evidence, Selection()
        resources = {evidence.keys.resource_of(key.encode()) for key in (*self._by_key, *evidence.live)}
        for target in (one.among(resources) for one in targets):
            matching = (one for one in evidence.deletions if target.matches(one.name) and period.includes(one.at))
            if not (latest := {one.key: one for one in matching}):
                selection.unmatched.append(target)
            selection.named.update(latest if target.names_one else ())
            selection.chosen |= latest
            for deletion in (one for one in latest.values() if one.name.resource in CONTAINERS):
                contents = self.contents_of(deletion)
                selection.chosen = {one.key: one for one in contents.taken} | selection.chosen
                selection.deleted_again += contents.deleted_again
                selection.partial += [deletion] * (not contents.is_whole)
        self._add_dependents(selection)
        self._add_containers(selection)
        selection.deleted_again = [one for one in selection.deleted_again if one.key not in selection.chosen]
        return selection

    def contents_of(self, container: Deletion) -> Contents:
        start, is_whole = self._start_of(container)
        end = float("inf") if container.is_pending else container.revision
        inside = [one for one in self._inside[container.name] if start < one.revision <= end]
        if is_whole:
            # One that was terminating already had been deleted on purpose.
            inside = [one for one in inside if not one.is_inferred and self._began(one) > start]
        latest = {one.key: one for one in inside}
        is_current = self._by_key[container.key][-1] is container
        again = {key for key, one in latest.items() if is_current and self._is_superseded(one)}
        taken = [one for key, one in latest.items() if key not in again]
        return Contents(taken, [latest[key] for key in sorted(again)], is_whole)

    def _began(self, deletion: Deletion) -> int:
        terminating = (revision for revision, stored in self._opened(deletion) if stored.terminating_since)
        return min(terminating, default=deletion.revision)

    def _is_superseded(self, deletion: Deletion) -> bool:
        return self._by_key[deletion.key][-1] is not deletion and deletion.key not in self._evidence.live

    def _start_of(self, container: Deletion) -> tuple[int, bool]:
        """The revision at which it began to terminate, and whether the evidence shows that."""
        versions = self._opened(container)
        terminating = [(revision, stored) for revision, stored in versions if stored.terminating_since]
        if terminating and not container.is_inferred:
            revision, stored = terminating[-1]
            if len(terminating) < len(versions) or 0 < container.known_since <= stored.terminating_since:
                return revision, True
        if versions and not terminating and not container.is_inferred:
            # It was deleted in etcd itself, so only what went in the same request went with it.
            return container.revision - 1, True
        return max((one for one in self._evidence.backups.values() if one < container.revision), default=0), False

    def _add_dependents(self, selection: Selection) -> None:
        """What the garbage collector deleted after its owner."""
        candidates = [history[-1] for key, history in self._by_key.items() if key not in selection.chosen]
        candidates = [
            one for one in candidates if one.key not in self._evidence.live and one not in selection.deleted_again
        ]
        dependents = [
            (one, stored) for one in candidates for _revision, stored in self._opened(one)[-1:] if stored.owners
        ]
        owners = list(selection.chosen.values()) if dependents else []
        while owners:
            began = {stored.uid: self._began(owner) for owner in owners for _revision, stored in self._opened(owner)}
            owners = [
                one
                for one, stored in dependents
                if one.key not in selection.chosen
                if any(one.revision >= began.get(owner["uid"], one.revision + 1) for owner in stored.owners)
            ]
            selection.chosen |= {one.key: one for one in owners}

    def _add_containers(self, selection: Selection) -> None:
        """An object cannot be created without its namespace and its CRD."""
        needed = {container for one in selection.chosen.values() for container in one.name.containers}
        for key, (*_earlier, last) in self._by_key.items():
            if last.name in needed and self._evidence.is_missing(last) and key not in selection.chosen:
                selection.chosen[key] = last
                selection.needed.add(key)

    def _opened(self, deletion: Deletion) -> list[tuple[int, Stored]]:
        with contextlib.suppress(UnreadableError):
            return last_versions(deletion, self._keyring)
        return []


def last_versions(deletion: Deletion, keyring: Keyring) -> list[tuple[int, Stored]]:
    """The newest first, back to the last one before it began to terminate. Controllers strip later ones."""
    versions: list[tuple[int, Stored]] = []
    for version in deletion.versions:
        try:
            versions.append((version.revision, keyring.open(deletion.key, deletion.name, version.read())))
        except UnreadableError:
            if not versions:
                raise
            break
        if not versions[-1][1].terminating_since:
            break
    return versions
