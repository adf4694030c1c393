"""Move a member's data from one backing to another.

Source and target each get a path of their own beside the data directory, and are copied between those. The note
`current` says where the member's current data is, and is saved before it stops being true:

source    The source is in place. The target holds at most a copy.
both      They are equal, and either or neither is in place.
released  The target is in place, and the member may have written to it.
target    The member has, or the source is gone. The source is being overwritten.

Except in the first and third, the fence is up, so not even a reboot starts the member on the wrong one.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator

from .._errors import RemedyError
from .._files import make_folder, rename, sync, write_atomically
from .._host.processes import run
from .._host.services import service_of
from .._quantities import MIB
from .._storage import devices, units
from .._storage.assessment import Assessment, MoveOptions
from .._storage.benchmark import LIMIT_MS, WRITE_SIZE, benchmark
from .._storage.data_dir_mount import DataDirMount, delete, has_data, mount_on, old_name, remove_if_empty, unmount
from .._storage.layout import ORIGINAL, Backing
from .._storage.mirror import entries, mirror, remove, same_content
from .change import Change
from .journal import STATE_FOLDER

# Freed when a move is undone, so that a full disk still takes the notes.
_BALLAST = os.path.join(STATE_FOLDER, "ballast")
_MOVING = "Its data is being moved. If that was interrupted, run the storage playbook again."
_LOST = "Its data was lost during a move. Run the rejoin playbook."


def _set_aside(folder: str) -> str | None:
    """Where the folder's data now is, if it had any."""
    if not (names := entries(folder)):
        return None
    make_folder(aside := old_name(folder), 0o700)
    for name in names:
        rename(os.path.join(folder, name), os.path.join(aside, name))
    return aside


class Move(Change):
    """Options: the fields of MoveOptions."""

    @functools.cached_property
    def _place(self) -> DataDirMount:
        return DataDirMount(self.member.data_dir, self.member.unit)

    @property
    def runs_after_undo(self) -> bool:
        """Not where a power cut has emptied the ramdisk that held the only current data."""
        place = self._place
        is_empty = not has_data(place.path) and not os.path.exists(place.layout.save_marker)
        return not self.notes.get("lost") and not (place.backing().kind == "ramdisk" and is_empty)

    def _backing(self, end: str) -> Backing:
        return Backing(**self.notes[end])

    def _side(self, end: str) -> str:
        return str(self.notes[f"{end}_path"])

    def _note(self, **notes: object) -> None:
        before = dict(self.notes)
        self.notes.update(notes)
        try:
            self.save_notes()
        except OSError:
            self.notes.clear()
            self.notes.update(before)
            raise

    def check(self) -> None:
        self._assess()

    def _assess(self) -> Assessment:
        assessment = Assessment(self.member, MoveOptions(**self.options))
        if assessment.target == assessment.source:
            raise RemedyError(f"The data of {self.member.name} was moved by someone else meanwhile. Run this again.")
        self.verify_process(service_of(self.member).pid())
        return assessment

    def prepare(self) -> None:
        assessment, store = self._assess(), self._place.layout.store
        aside = old_name(store) if assessment.source == ORIGINAL else f"{store}/source"
        self._note(**assessment.as_notes(), source_path=aside, target_path=f"{store}/target", current="source")
        write_atomically(_BALLAST, bytes(MIB))
        make_folder(store, 0o700)
        if assessment.needs_filesystem:
            devices.make_filesystem(self.options["device"], assessment.target)
        target = self._reach("target")
        if assessment.target.kind == "volume" and os.stat(target).st_dev != os.stat(self.options["device"]).st_rdev:
            raise RemedyError(f"Another device has the same UUID as {self.options['device']}. Give it a new one.")
        # The look without a mount did not see what was still in the filesystem's journal.
        devices.require_empty(self.options["device"] or target, entries(target))
        self._note(target_is_ours=True)
        if assessment.target.kind == "volume":
            self._require_fast(target)
        if assessment.source != ORIGINAL:
            self._reach("source")
        self._place.fence.install()
        with self._copying():
            # The second pass reads the first one's work back from the device, and leaves little for the downtime.
            for _pass in range(2):
                mirror(self._place.path, target, live=True)

    def apply(self) -> None:
        self._place.fence.put_up(_MOVING)
        self._require_stopped()
        with self._copying():
            mirror(self._place.path, self._side("target"))
        self._note(current="both")
        self._put_in_place("target")
        self._note(current="released")
        self._place.fence.take_down()

    def verify(self, pid: int) -> None:
        if self.notes["current"] != "released" or self._place.backing() != self._backing("target"):
            raise RemedyError(f"{self._place.path} is not on the new {self._backing('target').kind}.")
        mount, target = mount_on(self._place.path), self._backing("target")
        if (mount.fstype if mount else "") != target.fstype:
            raise RemedyError(f"{self._place.path} is not mounted as it should be.")
        self.verify_process(pid)

    def verify_process(self, pid: int | None) -> None:
        """The host's view proves nothing: a container keeps the mounts that it started with."""
        database = os.stat(f"{self._place.path}/member/snap/db")
        for name in os.listdir(f"/proc/{pid}/fd") if pid else []:
            with contextlib.suppress(OSError):
                if os.path.samestat(os.stat(f"/proc/{pid}/fd/{name}"), database):
                    return
        raise RemedyError(f"The process of {self.member.name} does not use the database in {self._place.path}.")

    def undo(self) -> None:
        delete(_BALLAST)
        if self.notes["current"] != "source":
            self._place.fence.put_up(_MOVING)
            self._require_stopped()
            if not self.notes.get("lost"):
                self._update_source()
            self._put_in_place("source")
            self._note(current="source")
        if self.notes.get("lost"):
            self._place.fence.put_up(_LOST)
        else:
            self._place.fence.take_down()

    def clean_up(self, applied: bool) -> None:
        delete(_BALLAST)
        if not self.notes:
            return
        if applied and self._backing("source") == ORIGINAL:
            self.notes["old_data"] = self._side("source")
        elif applied and self._backing("source").kind == "volume":
            self._retire_source_volume()
        elif self.notes["current"] == "source" and not self.notes.get("lost"):
            self._discard_copy()
        for end in ("source", "target"):
            unmount(self._side(end))
            remove_if_empty(self._side(end))
        save = os.path.dirname(self._place.layout.save_marker)
        if applied and self._backing("target").kind != "ramdisk" and os.path.exists(save):
            rename(save, old_name(self._place.layout.store))
        remove_if_empty(self._place.layout.store)
        if not self.notes.get("lost"):
            self._place.fence.uninstall()

    def _require_fast(self, folder: str) -> None:
        # Twice, so that one hiccup does not condemn a device.
        for _attempt in range(2):
            measured = benchmark(folder, 2000 * WRITE_SIZE, 10)
            self._note(benchmark={**measured, "path": self.options["device"]})
            if measured["suitable"] or self.options["allow_slow_device"]:
                return
        raise RemedyError(
            f"{self.options['device']} is too slow for etcd: fdatasync p99 is {measured['fsync_p99_ms']} ms over "
            f"{measured['samples']} writes, and the limit is {LIMIT_MS:g} ms. Name a faster device, or set "
            "allow_slow_device (in playbooks, remedy_allow_slow_device)."
        )

    def _require_stopped(self) -> None:
        if service_of(self.member).pid():
            raise RemedyError(f"Someone started {self.member.name} during the move.")

    @contextlib.contextmanager
    def _copying(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # At once: the target may be the disk that the journal is on.
            self._discard_copy()
            raise RemedyError(f"Copying to the {self._backing('target').kind} failed: {error.strerror}.") from None

    def _discard_copy(self) -> None:
        """Set aside if the source has lost its data. One that is out of reach stays, and a later move refuses it."""
        with contextlib.suppress(RemedyError, OSError):
            if self.notes.get("target_is_ours"):
                target = self._reach("target")
                # Days may have passed since a kill. Never the data itself, and nothing that is not a copy of it.
                if os.path.samefile(target, self._place.path):
                    return
                if not has_data(self._place.path):
                    _set_aside(target)
                for name in entries(self._place.path):
                    remove(os.path.join(target, name))
                sync(target)

    def _retire_source_volume(self) -> None:
        """Keep the old data, but not where a member could start from it."""
        try:
            if aside := _set_aside(self._reach("source")):
                device = devices.device_with(self._backing("source").uuid)
                self.notes["old_data"] = f"{os.path.basename(aside)} on {device}"
        except (RemedyError, OSError) as error:
            # A failing disk is a common reason for the move.
            self.notes["warning"] = f"The old volume still holds a stale member; never start etcd on it. {error}"

    def _update_source(self) -> None:
        """Give the source whatever the member wrote to the target. Starting without that would break raft."""
        source = self._reach("source")
        if self.notes["current"] == "both" and has_data(source):
            return
        target = self._reach("target")
        if not has_data(target):
            self._note(lost=True)
            return
        whole = self.notes["current"] == "released" and has_data(source)
        # All that a member promises goes through its log.
        if not whole or not same_content(f"{source}/member/wal", f"{target}/member/wal"):
            self._note(current="target")
            mirror(target, source)
        self._note(current="both")

    def _reach(self, end: str) -> str:
        """A path to that end's data, wherever an interruption or a reboot has left it."""
        backing, side, place = self._backing(end), self._side(end), self._place
        if backing == ORIGINAL == place.backing() and not os.path.exists(side):
            return place.path
        os.makedirs(side, mode=0o700, exist_ok=True)
        if backing == ORIGINAL or mount_on(side):
            return side
        if backing.kind == "volume":
            devices.require_attached(backing, self.member.name)
            run("mount", "-t", backing.fstype, f"UUID={backing.uuid}", side)
        elif place.backing() == backing and self._restored():
            run("mount", "--bind", place.path, side)
        else:
            run("mount", "-t", "tmpfs", "-o", units.ramdisk_options(backing), "tmpfs", side)
        return side

    def _restored(self) -> bool:
        """Whether the ramdisk in place has its data. If its save exists and does not load, that is an error."""
        try:
            self._place.start(self._place.layout.data_unit)
        except RemedyError:
            if os.path.exists(self._place.layout.save_marker):
                raise
            return False
        return True

    def _put_in_place(self, end: str) -> None:
        """Works from any half-made state."""
        place, backing, side = self._place, self._backing(end), self._side(end)
        place.dismantle()
        for either in ("source", "target"):
            # The original directory is either beside the data directory's path or at it.
            if self._backing(either) == ORIGINAL and not os.path.exists(self._side(either)):
                rename(place.path, self._side(either))
        if backing == ORIGINAL:
            place.remove_mount_point()
            rename(side, place.path)
            run("systemctl", "daemon-reload")
            return
        place.make_mount_point()
        if backing.kind == "ramdisk":
            run("mount", "--bind", self._reach(end), place.path)
        place.install(backing)
        if backing.kind == "ramdisk":
            place.adopt_mount()
        if self.notes.get("lost"):
            # So that the next look can read what is there.
            place.start(place.layout.mount_unit)
            return
        place.start(place.layout.data_unit)
        if not os.path.samefile(place.path, side):
            raise RemedyError(f"Something else than the {backing.kind} was mounted on {place.path}.")
