"""What a new backup makes of the earlier ones, and which of them a restore may take unasked. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils._copies.copy import Copy
from ...module_utils._copies.relations import heads, holds, is_superseded, lacks, shares_origin


@dataclass(frozen=True)
class Stored:
    """A backup's data, and what its manifest says of other copies, by their labels."""

    copy: Copy
    confirmed: bool = True
    # They have writes that this one lacks, and nobody has accepted that.
    lost: Sequence[str] = ()
    # The same, after a restore or with the user's consent.
    left_behind: Sequence[str] = ()


def place_in_line(
    copy: Copy, is_up_to_date: bool, earlier: Sequence[Stored], on_hosts: Sequence[Copy], accepted: str
) -> Stored:
    """`accepted` is the label of a backup whose losses the user accepts."""
    forebears = [one for one in earlier if holds(copy, one.copy)]
    # Every history holds an empty backup, so that shows nothing, and passes on no loss.
    proven = [one for one in forebears if one.copy.has_writes]
    settled = {label for one in forebears for label in one.left_behind}
    settled |= {label for one in forebears if one.copy.label == accepted for label in one.lost}
    lost = {label for one in proven for label in one.lost}
    is_good_line = any(not one.lost for one in proven)
    for other in [*earlier, *map(Stored, on_hosts)]:
        if not lacks(copy, other.copy):
            continue
        related, is_replaced = shares_origin(copy, other.copy), other.copy.cluster_id in copy.replaced_clusters
        if (related and is_superseded(other.copy, copy)) or (other.lost and (is_replaced or is_good_line)):
            settled.add(other.copy.label)
        # A member without quorum may only lag.
        elif is_up_to_date or not related:
            lost.add(other.copy.label)
    # A backup that has been removed need not be remembered.
    present = {one.copy.label for one in earlier}
    left_behind = sorted(label for label in settled if label in present or "@" in label)
    return Stored(copy, lost=sorted(lost - settled), left_behind=left_behind)


def candidates(backups: Sequence[Stored]) -> list[Stored]:
    """The last backup of each history that the cluster has not knowingly left. Given newest first."""
    preferred = sorted(backups, key=lambda one: (bool(one.lost), not one.confirmed))
    last = heads([one.copy for one in preferred])
    left = {label for one in backups for label in one.left_behind}
    remaining = [
        copy
        for copy in last
        if copy.label not in left and not any(is_superseded(copy, by) and shares_origin(copy, by) for by in last)
    ]
    return [one for one in preferred if any(one.copy is copy for copy in remaining or last)]
