"""What the controller asks of a host about storage, outside a job."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any

from .._errors import RemedyError
from .._host.services import HostMember, service_of
from .._jobs import journal
from .._jobs.changes import CHANGES
from .._jobs.rejoin import HELD
from .._jobs.runner import host_lock
from .._jobs.turn import Turn, require_turn
from .._wire import repeatable
from .assessment import Assessment, MoveOptions, describe
from .data_dir_mount import DataDirMount


@repeatable
def plan_move(member: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    if os.geteuid() != 0:
        raise RemedyError(f"Moving the data of {member['name']} needs root. Use become.")
    return Assessment(HostMember(**member), MoveOptions(**options)).as_plan()


@repeatable
def mend_units(data_dir: str, unit: str) -> None:
    with host_lock():
        place = DataDirMount(data_dir, unit)
        place.install(place.backing())


@repeatable
def give_up_job(data_dir: str) -> None:
    """A job whose member has lost its data since can never be put back, and would bar the rejoin for ever."""
    with host_lock():
        record = journal.load(journal.path_for(data_dir))
        if record is None or record["step"] == "done":
            return
        if record["kind"] not in CHANGES or record["notes"].get("current", "source") != "source":
            raise RemedyError("The interrupted job has left the data directory half switched, so it must be settled.")
        member = HostMember(**record["member"])
        change = CHANGES[record["kind"]](member, record["options"], record["notes"], lambda: None)
        with contextlib.suppress(RemedyError, OSError):
            change.clean_up(applied=False)
        journal.save({**record, "step": "done", "applied": False})


@repeatable
def hold_member(member: dict[str, Any], peers: list[str], turn: Turn, access: dict[str, Any]) -> None:
    """Stop it for good. Started empty once it has been removed, it could found a cluster of its own."""
    with host_lock():
        fence = DataDirMount(member["data_dir"], member["unit"]).fence
        confirm_turn = functools.partial(require_turn, member["name"], turn, access)
        fence.hold(service_of(HostMember(**member)), confirm_turn, HELD, peers=peers)


@repeatable
def describe_storage(data_dir: str, unit: str) -> dict[str, Any]:
    return describe(DataDirMount(data_dir, unit))


@repeatable
def read_fence(data_dir: str, unit: str) -> dict[str, Any] | None:
    return DataDirMount(data_dir, unit).fence.read()
