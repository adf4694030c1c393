"""May a member's data be given up? Only if the cluster has all of it, or the user has named it."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._copies.copy import Copy
from ...module_utils._copies.relations import Relation, evidence_of, relation, shares_origin
from ...module_utils._copies.witness import Witness, Write
from ...module_utils._errors import RemedyError
from ...module_utils._etcd.operations import Operations
from .._copies.table import described
from .._members.holding import as_served
from .._model.cluster import Cluster, Member
from .._model.installation import Installation
from .._routes.etcd import Etcd


def require_expendable(
    etcd: Etcd, cluster: Cluster, member: Member | None, installation: Installation, seen: list[Copy]
) -> None:
    """For the data on the task's host. `seen` has what other hosts have read of the cluster's own files."""
    others = [one for one in cluster.serving if one is not member]
    if not others or not installation.data_dir:
        return
    source = min(others, key=lambda one: not one.is_leader)
    answer = etcd.call(Operations.ask_about_copy, source.endpoint, installation.data_dir)
    if not answer["copy"]:
        return
    copy = replace(Copy.from_json(answer["copy"]), host=installation.name)
    on_disk = next((one for one in seen if one.cluster_id == cluster.id and one.member_id == source.id), Copy())
    witness = on_disk.witness or Witness()
    witness = replace(witness, writes=(*witness.writes, *(Write(*one) for one in answer["writes"])))
    # A running member is read after the look, so the cluster's revision must be newer still.
    now = etcd.look_once()
    served = as_served(replace(on_disk, witness=witness, host="the cluster"), now, now.member(source.id))
    follows = bool(member and member.reachable and member.leader_id == source.leader_id)
    if reason := objection(copy, served, follows, bool(cluster.alarmed("CORRUPT"))):
        raise RemedyError(
            f"{copy.host} has data ({described(copy)}) that {reason} (revision {served.revision}), so it may be the "
            "only good copy.",
            copies=[copy.as_json(), served.as_json()],
        )


def objection(copy: Copy, cluster: Copy, follows: bool, is_corrupt: bool) -> str:
    """Pure. `follows` says that the member runs under the cluster's leader, and so has only what that has sent."""
    if copy.in_flux:
        return "" if follows else "changes too fast to be compared with the cluster's"
    if not copy.witness:
        # Its database is beyond reading, and only the log shows how far it had come.
        is_ahead = copy.log and copy.cluster_id == cluster.cluster_id and copy.log.commit > cluster.applied.entry
        return "goes beyond the cluster's" if is_ahead else ""
    found, evidence = relation(copy, cluster), evidence_of(copy, cluster)
    if found in (Relation.SAME, Relation.BEHIND) or (copy.keys == 0 and not copy.pending):
        return ""
    is_member = copy.cluster_id == cluster.cluster_id and any(one["id"] == copy.member_id for one in cluster.members)
    # Damage alters values, or shifts later writes. A member of another history differs from the start.
    only_values = bool(evidence.other_value) and not evidence.other_write
    is_one_value = only_values and evidence.conflicts == 1
    began_as_one = evidence.begins_alike and (shares_origin(copy, cluster) or is_one_value)
    if is_member and (follows or is_corrupt) and began_as_one:
        return ""
    if is_member and only_values and shares_origin(copy, cluster) and copy.revision in evidence.equal:
        return ""
    return "cannot be shown to be in the cluster" if found is Relation.UNKNOWN else "the cluster lacks"
