"""One job: stop a member, change it, start it, or else put it back. Each step is journalled before it begins."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable
from typing import Any

from .._errors import RemedyError
from .._host.services import HostMember, service_of
from . import journal
from .changes import CHANGES

# Raises unless the member at the endpoint answers; the flag asks for a linearizable read too.
HealthCheck = Callable[[str, bool], None]

_RECOVERY_PATIENCE = 15.0


class Restart:
    def __init__(self, record: dict[str, Any], check_health: HealthCheck) -> None:
        if record["kind"] not in CHANGES:
            raise RemedyError(f"This host has an unfinished {record['kind']} job. Upgrade the collection to finish it.")
        self.record = record
        self._member = HostMember(**record["member"])
        self._service = service_of(self._member)
        self._check_health = check_health
        self.change = CHANGES[record["kind"]](self._member, record["options"], record["notes"], self._save)

    def perform(self, confirm_turn: Callable[[], None]) -> dict[str, Any]:
        try:
            self._enter("prepare")
            self.change.prepare()
            self._enter_stop(confirm_turn)
            stopped = time.monotonic()
            self._service.stop()
            self._enter("apply")
            self.change.apply()
            self._enter("start")
            pid = self._start(self.change.serves_reads_afterwards)
            self.record["downtime_seconds"] = round(time.monotonic() - stopped, 2)
            self.change.verify(pid)
        except Exception as error:
            self.record["error"] = str(error)
            self._put_back()
        else:
            self._finish(applied=True)
        return self.record

    def recover(self) -> dict[str, Any]:
        """Finish or undo a job that was killed. A member that answers is not stopped again: no gate has been passed."""
        step = self.record["step"]
        self.record.setdefault("error", f"The job was killed at the step '{step}'.")
        if step == "clean_up":
            self._finish(self.record["applied"])
        elif step in ("apply", "start", "undo") and (pid := self._answering_pid()):
            try:
                self.change.verify(pid)
            except (RemedyError, OSError):
                self._finish(applied=False)
            else:
                self._finish(applied=True)
        else:
            self._put_back()
        return self.record

    def _enter_stop(self, confirm_turn: Callable[[], None]) -> None:
        """The turn is confirmed last: preparing can take minutes, and so can writing the journal to a sick disk."""
        self.record["stopped"] = True
        self._enter("stop")
        try:
            confirm_turn()
        except Exception:
            # The service is untouched, so there is nothing to put back.
            self.record["step"] = "prepare"
            del self.record["stopped"]
            raise

    def _put_back(self) -> None:
        try:
            if self.record["step"] in ("apply", "start", "undo"):
                self._enter("undo")
                self._service.stop()
                self.change.undo()
            if not self.change.runs_after_undo:
                self.record["left_stopped"] = True
            elif self.record["step"] != "prepare":
                self._start(serving_reads=False)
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
        with contextlib.suppress(RemedyError):
            if self._service.pid():
                return self._wait_until_up(False, _RECOVERY_PATIENCE)
        return None

    def _start(self, serving_reads: bool) -> int:
        self._service.start()
        return self._wait_until_up(serving_reads, self.record["start_timeout"])

    def _wait_until_up(self, serving_reads: bool, timeout: float) -> int:
        deadline = time.monotonic() + timeout
        while True:
            cause = "its process is not running"
            if pid := self._service.pid():
                try:
                    self._check_health(self._member.endpoint, serving_reads)
                    return pid
                except RemedyError as error:
                    cause = str(error)
            if time.monotonic() > deadline or self._service.gave_up():
                raise RemedyError(
                    f"{self._member.name} did not come back: {cause}. See `journalctl -u {self._member.unit}`."
                )
            time.sleep(0.2)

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
