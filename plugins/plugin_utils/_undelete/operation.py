"""The undelete role: find the member whose log reaches furthest back, and work on its host."""

from __future__ import annotations

import math
from dataclasses import asdict

from ...module_utils._deletions.gathering import reach
from ...module_utils._errors import RemedyError
from .._action import EtcdAction
from .._fleet.work import Operation, Round, Step, Work, call, module
from .._model.outcome import PLAN, ClusterRun, Variables
from .outcome import outcome
from .sources.host import own_member


def work(run: ClusterRun) -> Work:
    given = run.variables
    # A form's empty field is an empty text.
    objects = given["undelete"] if "".join(given.get("undelete", [])).strip() else []
    if objects and len({place["coordinator"] for place in run.places.values()}) > 1:
        raise RemedyError(
            "The inventory has several clusters, and another may have deleted the same name on purpose. Nothing was "
            f"done. For this cluster alone, add --limit {','.join(run.hosts)}"
        )
    if given.get("undelete_dest") and not objects:
        raise RemedyError("remedy_undelete_dest needs remedy_undelete. Leave both out to list what was deleted.")
    members = [host for host in run.hosts if "discovery" in run.looks[host] and "error" not in run.looks[host]]
    found = yield Round(
        "See how far back each log reaches",
        dict.fromkeys(members if members[1:] else (), call(see_reach)),
        PLAN,
        may_fail=True,
    )
    # Evidence that an earlier run has secured may be in no log any more.
    ranked = sorted(
        (host for host in found if "first_entry" in found[host]),
        key=lambda host: (not found[host]["has_secured"], found[host]["first_entry"] or math.inf),
    )
    for host in ranked or [run.coordinator]:
        title = "Bring back" if objects else "List what was deleted"
        result = (yield Round(title, {host: _step(objects, given)}, may_fail=True))[host]
        if "bad_log" not in result:
            break
    if result.get("failed"):
        run.failures[host] = result["msg"]


def _step(objects: list[str], given: Variables) -> Step:
    shared = {
        "backup_dest": given.get("backup_dest") or None,
        "identity": given.get("restore_identity") or None,
        "encryption_config": given.get("undelete_encryption_config"),
        "sources": given.get("undelete_sources"),
        "since": given.get("undelete_since"),
        "before": given.get("undelete_before"),
        "prefixes": given.get("key_prefixes"),
        "scratch_dir": given.get("scratch_dir"),
    }
    if not objects:
        return module("deletion_info", top=given["top"], **shared)
    return module(
        "undelete",
        objects=objects,
        dest=given.get("undelete_dest"),
        wait_timeout=given["wait_timeout"],
        **shared,
    )


def see_reach(task: EtcdAction) -> None:
    if own := own_member(task.etcd, task.etcd.look()):
        task.report.result.update(task.agent(reach, asdict(own)))


OPERATION = Operation(
    "undelete", work, outcome, modules=("deletion_info", "undelete"), tolerates_unreachable=lambda _given: True
)
