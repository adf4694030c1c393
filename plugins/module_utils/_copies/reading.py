"""Read a copy from a snapshot file or a data directory. Nothing is changed."""

from __future__ import annotations

import contextlib
import glob
import os
from dataclasses import replace
from typing import BinaryIO

from .._errors import RemedyError
from .._files import birth_time
from .._recovery import database, wal
from .._storage.layout import GIVEN_UP, OLD_PREFIX
from .copy import BACKUP, MEMBER, SET_ASIDE, Copy
from .sampling import take_sample

_READINGS = 10


def read_snapshot(path: str, every_row: bool = False) -> Copy:
    with open(path, "rb") as file:
        return read_open_snapshot(file, path, every_row)


def read_open_snapshot(file: BinaryIO, path: str, every_row: bool = False) -> Copy:
    modified = os.fstat(file.fileno()).st_mtime
    copy = _read(file, path, every_row)[0]
    return replace(copy, kind=BACKUP, path=path, began_at=modified, written_at=modified)


def read_database(path: str, every_row: bool = False) -> tuple[Copy, dict[str, bytes]]:
    """The copy, and the names of its witness's keys."""
    with open(path, "rb") as file:
        return _read(file, path, every_row)


def _read(file: BinaryIO, path: str, every_row: bool) -> tuple[Copy, dict[str, bytes]]:
    with database.parsed(file, path) as stored:
        sample = take_sample(stored, stored.revision(), every_row)
        copy = Copy(
            members=stored.members(),
            removed_members=[name.decode() for name in stored.bucket(b"members_removed")],
            revision=stored.revision(),
            applied=stored.applied(),
            witness=sample.witness,
            branches=stored.branches(),
            keys=sample.keys,
            encryption_keys=sample.encryption_keys,
            size=stored.size,
            version=stored.bucket(b"cluster").get(b"clusterVersion", b"").decode(),
            alarms=stored.alarms(),
        )
        if stored.may_be_overwritten():
            raise database.OverwrittenError(f"{path} changes too fast to be read.")
        return copy, sample.key_names


def read_data_dir(folder: str, with_log: bool = True, every_row: bool = False) -> Copy | None:
    """None if it holds no data. What can be read of damaged data is returned, with the `problem`."""
    return read_with_key_names(folder, with_log, every_row)[0]


def read_with_key_names(folder: str, with_log: bool, every_row: bool) -> tuple[Copy | None, dict[str, bytes]]:
    path, member = database.database_of(folder), os.path.join(folder, "member")
    # A start that fails to join leaves an empty database, and no log.
    has_log = bool(wal.segments(folder))
    copy, names = _read_while_written(path, every_row) if has_log or os.path.exists(path) else (Copy(), {})
    if not has_log and not copy.has_writes:
        return None, {}
    with contextlib.suppress(OSError):
        copy = replace(copy, began_at=_began_at(member), written_at=os.path.getmtime(path))
    return _with_log(replace(copy, kind=MEMBER, path=folder), with_log), names


def read_set_aside(*parents: str, with_log: bool, every_row: bool) -> list[Copy]:
    """What earlier restores, rejoins and moves have kept in these folders, newest first."""
    patterns = (os.path.join(glob.escape(parent), f"{OLD_PREFIX}*") for parent in parents)
    folders = sorted((path for pattern in patterns for path in glob.glob(pattern)), key=os.path.basename, reverse=True)
    copies = (read_data_dir(folder, with_log, every_row) for folder in folders)
    return [
        replace(copy, kind=SET_ASIDE, given_up=os.path.exists(os.path.join(copy.path, GIVEN_UP)))
        for copy in copies
        if copy and copy.has_writes
    ]


def _began_at(member: str) -> float | None:
    """etcd touches its folders at each start. A folder that was copied is young, but its files keep their dates."""
    if (born := birth_time(member)) is None:
        return None
    dates = [born]
    for path in glob.glob(os.path.join(glob.escape(member), "*", "*")):
        with contextlib.suppress(FileNotFoundError):
            dates.append(os.path.getmtime(path))
    return min(dates)


def _read_while_written(path: str, every_row: bool) -> tuple[Copy, dict[str, bytes]]:
    """A running member reuses pages. A short reading fits between two of its commits; a long one may not."""
    problem = ""
    for reading in range(_READINGS):
        try:
            return read_database(path, every_row and not reading)
        except database.OverwrittenError as error:
            problem = str(error)
        except RemedyError as error:
            return Copy(problem=str(error)), {}
        except OSError as error:
            return Copy(problem=f"{path} cannot be read: {error.strerror}."), {}
    return Copy(problem=problem, in_flux=True), {}


def _with_log(copy: Copy, whole: bool) -> Copy:
    try:
        if not whole:
            cluster_id, member_id = wal.ids(copy.path)
            return replace(copy, cluster_id=cluster_id, member_id=member_id)
        read = wal.read(copy.path, copy.applied.entry)
    except (RemedyError, OSError) as error:
        with contextlib.suppress(RemedyError, OSError):
            cluster_id, member_id = wal.ids(copy.path)
            copy = replace(copy, cluster_id=cluster_id, member_id=member_id)
        return replace(copy, problem=copy.problem or str(error))
    copy = replace(copy, cluster_id=read.cluster_id, member_id=read.member_id, lost_until=read.beyond_hole)
    if read.log.end.entry < copy.applied.entry:
        ends = f"it ends at entry {read.log.end.entry}, and the database has applied {copy.applied.entry}"
        return replace(copy, problem=f"The log in {copy.path} is damaged: {ends}.")
    hole = f"The log in {copy.path} has a hole after entry {read.log.end.entry}." if read.beyond_hole else ""
    return replace(copy, log=read.log, pending=read.pending, problem=copy.problem or hole)
