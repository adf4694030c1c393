"""The storage role: measure each member's disk, or move its data."""

from __future__ import annotations

from collections.abc import Sequence

from .._fleet import turns
from .._fleet.coverage import with_coverage
from .._fleet.places import member_id
from .._fleet.work import Operation, Step, Work, module
from .._model.outcome import ClusterRun
from .outcome import outcome


def work(run: ClusterRun) -> Work:
    def move(host: str, later: Sequence[str]) -> Step:
        given = run.variables_of(host)
        return module(
            "data_dir",
            backing=given.get("backing"),
            device=given.get("device") or None,
            size=given.get("ramdisk_size") or None,
            format=given["format"],
            allow_slow_device=given["allow_slow_device"],
            allow_data_loss=given["allow_data_loss"],
            # The pause lets one member settle before the next, so none follows the last.
            **(turns.pace(given) | ({} if later else {"settle": "0"})),
        )

    if not any(map(member_id, run.looks.values())):
        return
    if "backing" not in run.variables:
        hosts = turns.member_hosts(run)
        yield from turns.in_turn(run, "Measure the disk", hosts, lambda _host, _later: module("disk_benchmark"))
    elif not any("error" in look for look in run.looks.values()):
        yield from turns.plan_and_apply(run, ("Plan the move", "Move the data"), move)


OPERATION = Operation(
    "storage",
    work,
    lambda run: with_coverage(run, outcome(run)),
    modules=("data_dir", "disk_benchmark", "snapshot"),
    changes_members=True,
)
