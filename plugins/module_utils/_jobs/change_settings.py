"""Give a member other settings, and keep them only if they reach its process and it works with them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from .._errors import RemedyError
from .._files import read_exact
from .._host.processes import Process, variable_of
from .._storage.data_dir_mount import DataDirMount
from .edit_files import EditFiles


def held_by(name: str, fence: Mapping[str, Any]) -> RemedyError:
    return RemedyError(f"{name} is kept from starting, so its settings were not changed. {fence['reason']}")


class ChangeSettings(EditFiles):
    """Further options: `watch_seconds`, `was_down`, and `flags`, which the process must have (None: must not have)."""

    @property
    def watch_seconds(self) -> float | None:
        return float(self.options["watch_seconds"])

    def check(self) -> None:
        member = self.member
        if fence := DataDirMount(member.data_dir, member.unit).fence.read():
            raise held_by(member.name, fence)
        if self.options["was_down"] and not os.path.exists(os.path.join(member.data_dir, "member/snap/db")):
            raise RemedyError(
                f"{member.name} is down and has no data in {member.data_dir}, so it must not be started. "
                "Run the diagnose playbook."
            )

    def verify(self, pid: int) -> None:
        super().verify(pid)
        process = Process.of(pid)
        variables = process.environment()
        if process.has_exited():
            # It has exited already, which the proof will say.
            return
        for flag, value in self.options["flags"].items():
            if (process.flag(flag) or variables.get(variable_of(flag)) or None) != value:
                places = "its manifest" if self.member.is_static_pod else f"`systemctl cat {self.member.unit}`"
                raise RemedyError(f"Something overrides the edited {flag} of {self.member.name}. See {places}.")

    def is_undone(self) -> bool:
        return all(read_exact(file["path"]) == file["before"] for file in self.options["files"])
