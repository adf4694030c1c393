"""One job: stop a member, change it, start it, or else put it back. Each step is journalled before it begins."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable
from typing import Any

from .._errors import RemedyError, TransientError
from .._host.services import HostMember, service_of
from .._polling import attempts
from . import journal
from .changes import CHANGES
from .proof import prove

# Raises unless the member at the endpoint answers; the flag asks for a linearizable read too.
HealthCheck = Callable[[str, bool], None]

_RECOVERY_TIMEOUT = 15.0
# The steps at which the member may have the change, or a part of it.
_CHANGING = ("apply", "start", "prove", "undo")


class _NotUndoneError(RemedyError):
    """The member keeps running, with the change."""


class Restart:
    def __init__(
        self,
        record: dict[str, Any],
        check_health: HealthCheck,
        check_write: Callable[[], None],
        confirm_undo: Callable[[], None],
    ) -> None:
        """`confirm_undo` raises unless the running member may be stopped in order to put it back."""
        if record["kind"] not in CHANGES:
            raise RemedyError(f"This host has an unfinished {record['kind']} job. Upgrade the collection to finish it.")
        self.record = record
        self._member = HostMember(**record["member"])
        self._service = service_of(self._member)
        self._check_health, self._check_write, self._confirm_undo = check_health, check_write, confirm_undo
        self.change = CHANGES[record["kind"]](self._member, record["options"], record["notes"], self._save)

    def perform(self, confirm_turn: Callable[[], None]) -> dict[str, Any]:
        try:
            self._enter("prepare")
            self.change.prepare()
            stopped = self._stop(confirm_turn)
            self._enter("apply")
            self.change.apply()
            self._enter("start")
            self._service.start()
            pid = self._wait_until_up(self.change.serves_reads_afterwards, self.record["start_timeout"])
            self.record["downtime_seconds"] = round(time.monotonic() - stopped, 2)
            self.change.verify(pid)
            self._prove(pid)
        except Exception as error:
            self.record["error"] = str(error)
            self._put_back()
        else:
            self._finish(applied=True)
        return self.record

    def recover(self) -> dict[str, Any]:
        """Finish or undo a job that was killed. No gate has been passed, so a member that works is not stopped."""
        step = self.record["step"]
        self.record.setdefault("error", f"The job was killed at the step '{step}'.")
        if step == "clean_up":
            self._finish(self.record["applied"])
        elif step not in _CHANGING or not (pid := self._answering_pid()):
            self._put_back()
        elif self.change.watch_seconds is not None:
            self._resume_proof(pid)
        else:
            try:
                self.change.verify(pid)
            except (RemedyError, OSError):
                self._finish(applied=False)
            else:
                self._finish(applied=True)
        return self.record

    def _prove(self, pid: int) -> None:
        if (seconds := self.change.watch_seconds) is not None:
            self._enter("prove")
            try:
                prove(self._member, self._service, pid, seconds, self._check_write)
            except RemedyError:
                self.record["disproved"] = True
                raise

    def _resume_proof(self, pid: int) -> None:
        """That the member answers is not enough: the proof is made anew, and one that has failed stays so."""
        if self.change.is_undone():
            self._finish(applied=False)
            return
        if self.record.get("disproved"):
            self._put_back()
            return
        try:
            self.change.verify(pid)
            self._prove(pid)
        except (RemedyError, OSError) as error:
            self.record["error"] = str(error)
            self._put_back()
        else:
            self._finish(applied=True)

    def _stop(self, confirm_turn: Callable[[], None]) -> float:
        """The turn is confirmed last: preparing can take minutes, and so can writing the journal to a sick disk."""
        began = time.monotonic()

        def last_check() -> None:
            nonlocal began
            try:
                confirm_turn()
            except Exception:
                # The member is untouched, so there is nothing to put back.
                self.record["step"] = "prepare"
                del self.record["stopped"]
                raise
            began = time.monotonic()

        self.record["stopped"] = True
        self._enter("stop")
        self._service.stop(last_check)
        return began

    def _check_undo(self) -> None:
        if self._service.pid():
            try:
                self._confirm_undo()
            except RemedyError as error:
                raise _NotUndoneError(
                    f"{self.record['error']} The change could not be undone: {error} Remove the cause and run this "
                    "again, which resumes from the journal."
                ) from None

    def _put_back(self) -> None:
        try:
            if self.record["step"] in _CHANGING:
                self._enter("undo")
                self._service.stop(self._check_undo)
                self.change.undo()
            if not self.change.runs_after_undo:
                self.record["left_stopped"] = True
            elif self.record["step"] != "prepare":
                self._service.start()
                # Waiting for what did not start before would leave a journal that bars the next attempt.
                if not self.record["options"].get("was_down"):
                    self._wait_until_up(False, self.record["start_timeout"])
        except _NotUndoneError:
            raise
        except (RemedyError, OSError) as error:
            raise RemedyError(
                f"{self._member.name} is DOWN. {self.record['error']} Putting it back failed too: {error} "
                "Remove the cause and run this again, which resumes from the journal."
            ) from None
        self._finish(applied=False)

    def _finish(self, applied: bool) -> None:
        self.record["applied"] = applied
        self._enter("clean_up")
        self.change.clean_up(applied)
        self._enter("done")

    def _answering_pid(self) -> int | None:
        if not self._service.pid():
            return None
        with contextlib.suppress(RemedyError):
            return self._wait_until_up(False, _RECOVERY_TIMEOUT)
        try:
            self._check_health(self._member.endpoint, False)
        except TransientError:
            return None
        except RemedyError as error:
            # It may be our own certificate or password. Only peers that accept them can show that it is not.
            if not self.record.get("turn", {}).get("peers"):
                raise RemedyError(
                    f"{self._member.name} has an interrupted job, and runs, but cannot be asked: {error} It was not "
                    "stopped. Remove the cause and run this again. If the job's change is the cause, stop it first."
                ) from None
            return None
        return self._service.pid()

    def _wait_until_up(self, serving_reads: bool, timeout: float) -> int:
        for _attempt in attempts(timeout, 0.2):
            cause = "its process is not running"
            if pid := self._service.pid():
                try:
                    self._check_health(self._member.endpoint, serving_reads)
                    return pid
                except RemedyError as error:
                    cause = str(error)
            if self._service.gave_up():
                break
        raise RemedyError(f"{self._member.name} did not come back: {cause}. See `journalctl -u {self._member.unit}`.")

    def _enter(self, step: str) -> None:
        self.record.update(step=step, pid=os.getpid())
        try:
            self._save()
        except OSError:
            # A full disk must not keep a stopped member from being put back.
            if step != "undo":
                raise

    def _save(self) -> None:
        journal.save(self.record)
