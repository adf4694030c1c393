"""Stop and start one member: a systemd service, or a kubeadm static pod."""

from __future__ import annotations

import contextlib
import os
import pwd
import signal
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from .._errors import RemedyError
from .processes import Process, find_processes, run, unit_properties

_APISERVER_GRACE = 3.0
_ETCD_GRACE = 60.0


@dataclass(frozen=True)
class HostMember:
    name: str
    endpoint: str
    runs_under: str
    unit: str
    data_dir: str
    container_data_dir: str

    @property
    def is_static_pod(self) -> bool:
        return self.runs_under == "kubelet"


class Service(Protocol):
    def pid(self) -> int | None: ...

    def stop(self, last_check: Callable[[], None] = ...) -> None:
        """Return once etcd has exited and nothing will start it again. If the check raises, etcd keeps running."""

    def start(self) -> None:
        """Ask for a start, without waiting for it."""

    def gave_up(self) -> bool:
        """Whether waiting any longer for a start is in vain."""


def service_of(member: HostMember) -> Service:
    return StaticPod(member) if member.is_static_pod else SystemdService(member.unit)


def give_to_user_of(unit: str, folder: str) -> None:
    """A new directory or filesystem is root's. A dynamic user, which is not listed, gets it from systemd."""
    user = "".join(unit_properties(unit, "User")["User"])
    with contextlib.suppress(KeyError):
        if user and os.stat(folder).st_uid == 0:
            account = pwd.getpwuid(int(user)) if user.isdigit() else pwd.getpwnam(user)
            os.chown(folder, account.pw_uid, account.pw_gid)


class SystemdService:
    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._restarts_at_start = 0

    def pid(self) -> int | None:
        return self._number("MainPID") or None

    def stop(self, last_check: Callable[[], None] = lambda: None) -> None:
        last_check()
        run("systemctl", "stop", "--", self._unit)

    def start(self) -> None:
        with contextlib.suppress(RemedyError):
            run("systemctl", "reset-failed", "--", self._unit)
        run("systemctl", "start", "--no-block", "--", self._unit)
        self._restarts_at_start = self._number("NRestarts")

    def gave_up(self) -> bool:
        state = unit_properties(self._unit, "ActiveState", "Job")
        idle = state["ActiveState"] in (["failed"], ["inactive"]) and not any(state["Job"])
        return idle or self._number("NRestarts") >= self._restarts_at_start + 2

    def _number(self, name: str) -> int:
        return int("".join(unit_properties(self._unit, name)[name]) or 0)


class StaticPod:
    """Stopping kubelet and then the processes takes seconds; moving the manifest away takes a minute."""

    def __init__(self, member: HostMember) -> None:
        self._kubelet = SystemdService(member.unit)
        self._data_dir = os.path.normpath(member.container_data_dir)

    def pid(self) -> int | None:
        return next((process.pid for process in self._processes()), None)

    def stop(self, last_check: Callable[[], None] = lambda: None) -> None:
        was_running = self._kubelet.pid()
        self._kubelet.stop(last_check)
        # A surviving apiserver delays etcd's exit, and then hangs kubelet.
        for apiserver in find_processes("kube-apiserver"):
            _end(apiserver, _APISERVER_GRACE)
        try:
            # That has taken seconds.
            if self.pid():
                last_check()
        except RemedyError:
            if was_running:
                self._kubelet.start()
            raise
        # A container that kubelet had just asked for can still come up.
        while processes := self._processes():
            _end(processes[0], _ETCD_GRACE)

    def start(self) -> None:
        self._kubelet.start()

    def gave_up(self) -> bool:
        return self._kubelet.gave_up()

    def _processes(self) -> list[Process]:
        return [
            process
            for process in find_processes("etcd")
            if os.path.normpath(process.flag("data-dir") or process.environment().get("ETCD_DATA_DIR", ""))
            == self._data_dir
        ]


def _end(process: Process, grace: float) -> None:
    process.signal(signal.SIGTERM)
    if not process.wait_for_exit(grace):
        process.signal(signal.SIGKILL)
        if not process.wait_for_exit(_ETCD_GRACE):
            raise RemedyError(f"{process.argv[0]} (process {process.pid}) does not exit, even when killed.")
