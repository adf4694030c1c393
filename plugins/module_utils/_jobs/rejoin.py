"""The host's part of replacing a member: start it once on an empty directory, as a member of the existing cluster."""

from __future__ import annotations

import functools
import os
import shutil

from .._files import make_folder, sync
from .._host.processes import run, unit_properties
from .._host.services import give_to_user_of
from .._storage import devices
from .._storage.data_dir_mount import DataDirMount, delete, old_name
from .._storage.layout import GIVEN_UP, ORIGINAL
from .._storage.mirror import entries
from .edit_files import EditFiles

HELD = "It is being replaced. If that was interrupted, run the rejoin playbook again."


class Rejoin(EditFiles):
    """Options: `files`, which name the existing cluster, and `peers`, the other members' peer URLs."""

    serves_reads_afterwards = False

    @property
    def runs_after_undo(self) -> bool:
        """What it was before is a member that must not run."""
        return False

    @functools.cached_property
    def _place(self) -> DataDirMount:
        return DataDirMount(self.member.data_dir, self.member.unit)

    @property
    def _permit(self) -> str:
        return f"{self._place.layout.signals}.may-start-empty"

    def check(self) -> None:
        backing = self._place.backing()
        if backing.kind == "volume":
            devices.require_attached(backing, self.member.name)

    def apply(self) -> None:
        place, layout = self._place, self._place.layout
        managed = place.backing() != ORIGINAL
        if managed:
            place.stop_units(layout.data_unit)
            delete(layout.save_marker)
            place.start(layout.mount_unit)
        else:
            self._mount_what_the_service_needs()
        self._make_empty_directory()
        super().apply()
        if managed:
            with open(self._permit, "w", encoding="utf-8"):
                place.start(layout.data_unit)
        place.fence.take_down()

    def undo(self) -> None:
        delete(self._permit)
        self._place.fence.install()
        self._place.fence.put_up(HELD, peers=self.options["peers"])
        super().undo()

    def clean_up(self, applied: bool) -> None:
        if applied:
            self._place.fence.uninstall()

    def _mount_what_the_service_needs(self) -> None:
        """The user's own mount of the data directory, so that what is set aside is what etcd would find."""
        unit = self._place.layout.mount_unit
        if unit_properties(unit, "LoadState")["LoadState"] == ["loaded"]:
            self._place.start(unit)

    def _make_empty_directory(self) -> None:
        place = self._place
        make_folder(place.path, 0o700)
        if names := entries(place.path):
            # On the same filesystem, where it takes no time and no room; but not in memory.
            folder = place.layout.store if place.backing().kind == "ramdisk" else place.path
            self.notes["old_data"] = old_name(folder)
            os.makedirs(self.notes["old_data"], mode=0o700)
            for name in names:
                shutil.move(os.path.join(place.path, name), self.notes["old_data"])
            with open(os.path.join(self.notes["old_data"], GIVEN_UP), "w", encoding="utf-8"):
                pass
            # From a ramdisk that was a copy, and is now the only one.
            run("sync", "--file-system", self.notes["old_data"], timeout=1800)
        give_to_user_of(self.member.unit, place.path)
        os.chmod(place.path, 0o700)
        if os.path.exists("/sys/fs/selinux/enforce"):
            run("restorecon", place.path)
        sync(place.path)
