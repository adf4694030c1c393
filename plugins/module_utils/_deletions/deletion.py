"""One object's deletion, with what is known of the object. Pure."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .keys import Name
from .values import is_controlled, is_terminating, sealed_with

HISTORY, LOG, BACKUPS = "history", "log", "backups"
# How a copy stands to the version that was deleted, from worst to best.
NO_COPY, OLDER, UNPROVEN, EXACT = FIDELITIES = ("", "older", "unproven", "exact")
# A host cannot see where an encrypted object began to terminate.
_MOST_SEALED_VERSIONS = 10


class Version(NamedTuple):
    revision: int
    # Values stay in their files until they are needed.
    read: Callable[[], bytes]

    @classmethod
    def of(cls, revision: int, value: bytes) -> Version:
        return cls(revision, lambda: value)


@dataclass
class Deletion:
    key: str
    name: Name
    # From the log and from a backup, the lowest that it can have had.
    revision: int
    # That of the version that was deleted. 0 if unknown.
    last_revision: int
    # The last moment that is known to lie before it. 0 if unknown.
    at: int
    source: str
    fidelity: str = NO_COPY
    # Its source has every deletion from this moment on. 0 if unknown.
    known_since: int = 0
    # The object is still terminating.
    is_pending: bool = False
    # Nothing records it: a backup has the object, and the cluster does not.
    is_inferred: bool = False
    sealed_with: str = ""
    is_controlled: bool = False
    # The newest first, back to one that was not yet terminating.
    versions: list[Version] = field(default_factory=list, repr=False)

    def add(self, version: Version) -> bool:
        """The next older one. Returns whether one more is of use."""
        value = version.read()
        self.versions.append(version)
        self.sealed_with, self.is_controlled = sealed_with(value), is_controlled(value)
        return len(self.versions) < _MOST_SEALED_VERSIONS if self.sealed_with else is_terminating(value)

    @property
    def identity(self) -> tuple[str, int, bool]:
        """The same in each source that knows it."""
        return self.key, self.last_revision or -self.revision, self.is_pending

    def header(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "versions"}

    def as_json(self, with_values: bool) -> dict[str, Any]:
        versions = [(one.revision, base64.b64encode(one.read()).decode()) for one in self.versions if with_values]
        return {**self.header(), "versions": versions}

    @classmethod
    def from_json(cls, given: dict[str, Any]) -> Deletion:
        versions = [Version.of(revision, base64.b64decode(value)) for revision, value in given["versions"]]
        return cls(**{**given, "name": Name(*given["name"]), "versions": versions})


def is_better(fidelity: str, than: str) -> bool:
    return FIDELITIES.index(fidelity) > FIDELITIES.index(than)


def merged(deletions: Iterable[Deletion]) -> list[Deletion]:
    """Each once, in the order in which they happened. Of equal copies, the one that is given first counts."""
    by_identity: dict[tuple[str, int, bool], Deletion] = {}
    for one in deletions:
        known = by_identity.get(one.identity)
        by_identity[one.identity] = _joined(known, one) if known else one
    result: list[Deletion] = []
    pending: dict[str, Deletion] = {}
    for one in sorted(by_identity.values(), key=lambda one: (one.is_pending, one.revision)):
        if one.is_pending:
            pending[one.key] = _joined(one, pending[one.key]) if one.key in pending else one
        else:
            result.append(one)
    for index, one in enumerate(result):
        if one.key in pending and pending[one.key].last_revision < one.revision:
            result[index] = _joined(one, pending.pop(one.key))
    return [*result, *pending.values()]


def _joined(one: Deletion, other: Deletion) -> Deletion:
    best = other if is_better(other.fidelity, than=one.fidelity) else one
    versions = {
        version.revision: version
        for copy in (other, one)
        if copy.fidelity == best.fidelity
        for version in copy.versions
    }
    return replace(
        best,
        revision=max(one.revision, other.revision),
        at=max(one.at, other.at),
        known_since=min(filter(None, (one.known_since, other.known_since)), default=0),
        is_pending=one.is_pending,
        versions=[versions[revision] for revision in sorted(versions, reverse=True)],
    )
