"""What is mounted on a data directory, the units that keep it so, and the fence that holds its member back."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from .._errors import RemedyError
from .._files import make_folder, read_exact, sync, write_atomically
from .._host.processes import Mount, mounts, run, unit_properties
from .._host.services import Service
from .._polling import comes_true
from . import units
from .layout import FORMAT, OLD_PREFIX, ORIGINAL, Backing, Layout

_SLOW_UNIT = 1800.0


def mount_on(path: str) -> Mount | None:
    return next((mount for mount in reversed(mounts()) if mount.point == path), None)


def unmount(path: str) -> None:
    """Lazily, so that someone's shell in the folder cannot keep a member down."""
    while mount_on(path):
        run("umount", "--lazy", path)


def has_data(folder: str) -> bool:
    return os.path.isdir(os.path.join(folder, "member", "wal"))


def old_name(folder: str) -> str:
    """An unused name in the folder for data that is set aside."""
    path = os.path.join(folder, OLD_PREFIX + time.strftime("%Y%m%dT%H%M%S", time.gmtime()))
    while os.path.lexists(path):
        path += "+"
    return path


def delete(path: str) -> None:
    """The file, and what a killed write of it has left."""
    folder, name = os.path.split(path)
    for file in (os.path.join(folder, f".{name}.remedy-partial"), path):
        with contextlib.suppress(FileNotFoundError):
            os.remove(file)
            sync(folder)


def remove_if_empty(*folders: str) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _read_versioned(path: str) -> dict[str, Any] | None:
    text = read_exact(path)
    if text is None:
        return None
    try:
        content = dict(json.loads(text))
    except (ValueError, TypeError):
        raise RemedyError(f"{path} is damaged. Put it back from a backup, or from another member.") from None
    if content.pop("format", None) != FORMAT:
        raise RemedyError(f"{path} was written by a newer remedy.etcd. Upgrade the collection.")
    return content


def _write(path: str, text: str) -> bool:
    if read_exact(path) == text:
        return False
    make_folder(os.path.dirname(path), 0o755)
    write_atomically(path, text.encode(), mode=0o644)
    return True


class Fence:
    """While it is up, systemd refuses to start the member's service, also after a reboot."""

    def __init__(self, layout: Layout, service: str) -> None:
        self._drop_in = layout.drop_in(service, "-fence.conf")
        self._path = layout.drop_in(service, ".held")

    def read(self) -> dict[str, Any] | None:
        """What was noted when it went up, or None if it is down."""
        return _read_versioned(self._path)

    def install(self) -> None:
        """The slow part, which can be done while the member runs."""
        _write(self._drop_in, f"{units.HEADER}[Unit]\nAssertPathExists=!{self._path}\n")
        run("systemctl", "daemon-reload")

    def put_up(self, reason: str, **notes: Any) -> None:
        _write(self._path, json.dumps({"format": FORMAT, "reason": reason, **notes}))

    def hold(self, service: Service, last_check: Callable[[], None], reason: str, **notes: Any) -> None:
        """Stop the member behind the fence. If `last_check` refuses, both are left as they were."""
        before = self.read()

        def check() -> None:
            try:
                last_check()
            except RemedyError:
                if before is None:
                    self.uninstall()
                else:
                    self.put_up(**before)
                raise

        self.install()
        self.put_up(reason, **notes)
        service.stop(check)

    def take_down(self) -> None:
        delete(self._path)

    def uninstall(self) -> None:
        self.take_down()
        delete(self._drop_in)
        remove_if_empty(os.path.dirname(self._drop_in))
        run("systemctl", "daemon-reload")


class DataDirMount:
    def __init__(self, data_dir: str, service: str) -> None:
        self.path = os.path.realpath(data_dir)
        self.layout = Layout(self.path)
        self.fence = Fence(self.layout, service)
        self._service = service

    def backing(self) -> Backing:
        record = _read_versioned(self.layout.record)
        return Backing(**record) if record else ORIGINAL

    def files(self, backing: Backing) -> dict[str, str]:
        record = json.dumps({"format": FORMAT, **asdict(backing)}, indent=2) + "\n"
        return {self.layout.record: record, **units.render(self.layout, backing, [self._service])}

    def is_intact(self, backing: Backing) -> bool:
        return backing == ORIGINAL or all(read_exact(path) == text for path, text in self.files(backing).items())

    def install(self, backing: Backing) -> None:
        for path, text in self.files(backing).items():
            _write(path, text)
        run("systemctl", "daemon-reload")

    def make_mount_point(self) -> None:
        """A second guard: even a start that goes round systemd cannot write a new member here."""
        make_folder(self.path, 0o700)
        # Some filesystems have no such flag. The units still hold there.
        with contextlib.suppress(RemedyError):
            run("chattr", "+i", self.path)
        sync(self.path)

    def start(self, unit: str) -> None:
        try:
            run("systemctl", "start", "--", unit, timeout=_SLOW_UNIT)
        except RemedyError as error:
            raise RemedyError(f"{error} See `journalctl -u '{self.layout.name}*'`.") from None

    def adopt_mount(self) -> None:
        """Wait for systemd to see a mount that was made by hand, or it would mount over it."""
        unit = self.layout.mount_unit
        if not comes_true(lambda: unit_properties(unit, "ActiveState")["ActiveState"] == ["active"], 60):
            raise RemedyError(f"systemd does not see the mount on {self.path}.")

    def stop_units(self, *names: str) -> None:
        """Without saving a ramdisk: whoever calls this has its data elsewhere, or has given it up."""
        leaving = f"{self.layout.signals}.leaving"
        _write(leaving, "")
        try:
            for name in names:
                state = unit_properties(name, "ActiveState", "Job")
                if state["ActiveState"] == ["failed"]:
                    run("systemctl", "reset-failed", "--", name)
                elif state["ActiveState"] != ["inactive"] or any(state["Job"]):
                    run("systemctl", "stop", "--", name)
        finally:
            delete(leaving)

    def dismantle(self) -> None:
        """Take away our mount and our units, whatever is left of them. The caller reloads systemd."""
        layout = self.layout
        # The record is the first file to be written, and the last to go.
        if os.path.exists(layout.record):
            self.stop_units(layout.data_unit, layout.mount_unit, layout.prepare_unit)
        delete(layout.save_marker)
        unmount(self.path)
        for path in reversed(list(self.files(Backing("volume")))):
            delete(path)
        remove_if_empty(os.path.dirname(layout.record))

    def remove_mount_point(self) -> None:
        if os.path.exists(self.path):
            with contextlib.suppress(RemedyError):
                run("chattr", "-i", self.path)
            os.rmdir(self.path)
