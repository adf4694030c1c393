"""What is known of a cluster's deletions, from all sources together. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...module_utils._deletions.deletion import BACKUPS, EXACT, OLDER, UNPROVEN, Deletion, Version, is_better, merged
from ...module_utils._deletions.history import Landmark
from ...module_utils._deletions.keys import Keys


@dataclass
class Evidence:
    keys: Keys
    # In the order in which they happened.
    deletions: list[Deletion]
    # The keys that exist, of those asked about. Each with the revision of its creation, or 0 outside the scope.
    live: Mapping[str, int]
    landmark: Landmark | None
    # For each source that was read, the earliest moment that it reaches. 0 if unknown.
    since: dict[str, int]
    # How many fleeting objects were deleted.
    routine: int = 0
    # The folder on the host in which it is kept from expiring.
    secured_in: str | None = None
    # Of each backup that was read, the revision.
    backups: dict[str, int] = field(default_factory=dict)

    def by_key(self) -> dict[str, list[Deletion]]:
        found = defaultdict(list)
        for deletion in self.deletions:
            found[deletion.key].append(deletion)
        return dict(found)

    def add_backup(
        self, path: str, revision: int, taken_at: int, recorded: list[Deletion], objects: Mapping[str, Version]
    ) -> None:
        """`recorded` are the deletions in its own history, and `objects` those in it that have been deleted since."""
        self.backups[path] = revision
        self.since[BACKUPS] = min(taken_at, self.since.get(BACKUPS, taken_at))
        self.deletions = merged([*self.deletions, *(replace(one, source=BACKUPS) for one in recorded)])
        known, inferred = self.by_key(), []
        for key, version in objects.items():
            later = (one for one in known.get(key, []) if not one.is_pending and one.revision > version.revision)
            if deletion := next(later, None):
                _offer(deletion, version)
            else:
                inferred.append(
                    Deletion(
                        key,
                        self.keys.name_of(key.encode()),
                        revision + 1,
                        version.revision,
                        taken_at,
                        BACKUPS,
                        UNPROVEN,
                        is_inferred=True,
                    )
                )
                inferred[-1].add(version)
        self.deletions = merged([*self.deletions, *inferred])

    def is_missing(self, deletion: Deletion) -> bool:
        return deletion.is_pending or deletion.key not in self.live

    def was_deleted(self, key: str, revision: int) -> bool:
        """Since it had this revision."""
        return self.live.get(key, revision + 1) > revision


def _offer(deletion: Deletion, version: Version) -> None:
    if deletion.is_inferred:
        return
    fidelity = {version.revision: EXACT, 0: UNPROVEN}.get(deletion.last_revision, OLDER)
    is_newer = all(version.revision > one.revision for one in deletion.versions)
    if is_better(fidelity, than=deletion.fidelity) or (fidelity == deletion.fidelity != EXACT and is_newer):
        deletion.fidelity, deletion.source, deletion.versions = fidelity, BACKUPS, []
        deletion.add(version)
