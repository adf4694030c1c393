"""Run a restart in a process of its own, which outlives the connection that asked for it."""

from __future__ import annotations

import contextlib
import fcntl
import functools
import json
import os
import signal
import time
from collections.abc import Callable, Iterator
from typing import Any, TypedDict

from .._errors import RemedyError, ReplyLostError, decode_error, encode_error
from .._wire import repeatable
from . import journal
from .restart import Restart
from .turn import Turn, check_health, check_write, require_turn, require_turn_to_undo

# How long after its last step a job can still explain why its member did not answer.
_AFTERMATH = 10.0


class NotBegunError(RemedyError):
    """The host refused a job before its first step, so nothing was changed."""


class JobRequest(TypedDict):
    id: str
    # A name from CHANGES, and that change's options.
    kind: str
    options: dict[str, Any]
    # The fields of HostMember.
    member: dict[str, Any]
    start_timeout: float


@repeatable
def check_job(job: JobRequest, access: dict[str, Any]) -> None:
    """Refuse what cannot work, without any change."""
    _checked(job, access)


def restart(job: JobRequest, turn: Turn, access: dict[str, Any]) -> dict[str, Any]:
    """Returns the job's journal record."""
    path = journal.path_for(job["member"]["data_dir"])
    confirm_turn = functools.partial(require_turn, job["member"]["name"], turn, access)
    with host_lock():
        if path in journal.unfinished():
            raise NotBegunError(f"An earlier job on this member is unfinished ({path}). Run this again to settle it.")
        try:
            confirm_turn()
            work = _checked(job, access, turn)
        except RemedyError as error:
            raise NotBegunError(str(error)) from None
        return detached(lambda: work.perform(confirm_turn))


@repeatable
def was_killed(data_dir: str) -> bool:
    """Wait for a job that still runs, and say whether one is left unfinished."""
    with host_lock():
        return journal.path_for(data_dir) in journal.unfinished()


@repeatable
def is_restarting() -> bool:
    """Whether a job runs on this host, or has only just ended."""
    try:
        descriptor = os.open(journal.STATE_FOLDER, os.O_RDONLY)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return time.time() - os.stat(descriptor).st_mtime < _AFTERMATH and not journal.unfinished()
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)


@repeatable
def recover_job(data_dir: str, access: dict[str, Any]) -> dict[str, Any] | None:
    """Wait for a running job, finish or undo a killed one, and return the last job's record."""
    with host_lock():
        record = journal.load(journal.path_for(data_dir))
        if record is None or record["step"] == "done":
            return record
        return detached(_job_of(record, access).recover)


def _job_of(record: dict[str, Any], access: dict[str, Any]) -> Restart:
    confirm_undo = functools.partial(require_turn_to_undo, record["member"]["name"], record.get("turn"), access)
    write = functools.partial(check_write, record["member"]["endpoint"], record.get("turn"), access)
    return Restart(record, functools.partial(check_health, access=access), write, confirm_undo)


def _checked(job: JobRequest, access: dict[str, Any], turn: Turn | None = None) -> Restart:
    if os.geteuid() != 0:
        raise RemedyError(f"Stopping {job['member']['name']} needs root.", "Use become.")
    work = _job_of({**job, "notes": {}, "turn": turn or {}}, access)
    work.change.check()
    return work


@contextlib.contextmanager
def host_lock() -> Iterator[None]:
    """One job at a time on this host. A detached child holds it for as long as it lives."""
    os.makedirs(journal.STATE_FOLDER, mode=0o700, exist_ok=True)
    descriptor = os.open(journal.STATE_FOLDER, os.O_RDONLY)
    try:
        os.set_inheritable(descriptor, True)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def detached(action: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What `action` returns, from a child that goes on if this process or its connection ends."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(reader)
            _leave_session()
            try:
                report = {"record": action()}
            except Exception as error:
                report = {"error": encode_error(RemedyError(str(error), **getattr(error, "result", {})))}
            with open(writer, "w", encoding="utf-8") as pipe:
                json.dump(report, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, encoding="utf-8") as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    if not text:
        raise ReplyLostError("The job on the host was killed.")
    report = json.loads(text)
    if "error" in report:
        raise decode_error(report["error"])
    return dict(report["record"])


def _leave_session() -> None:
    os.setsid()
    os.chdir("/")
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)
