"""What to say of hosts on which no etcd is set up, since they may have been reinstalled. Pure."""

from __future__ import annotations

from collections.abc import Mapping

from .._base.commands import Commands
from .._base.tables import some_of
from .._model.outcome import Result


def way_back_for_bare_hosts(looks: Mapping[str, Result]) -> list[str]:
    if in_backup := [host for host, look in looks.items() if look.get("files_in")]:
        look = looks[in_backup[0]]
        opening = f"A backup has the files of {some_of(in_backup)}, where etcd is not set up."
        return [_step(opening, look, look["files_in"]["place"], look["files_in"]["encrypted"])]
    bare = [look for host, look in looks.items() if not look.get("etcd_found", True) and host != "localhost"]
    if errors := [look["backup"]["error"] for look in bare if "backup" in look]:
        return [f"It is not known whether a backup has the files of the hosts without etcd. {errors[0]}"]
    if len(bare) == len(looks) and not bare[0]["variables"].get("backup_dest"):
        return [
            _step("If these hosts were reinstalled, put your backups' place for BACKUPS.", bare[0], "BACKUPS", False)
        ]
    return []


def _step(opening: str, look: Result, place: str, is_encrypted: bool) -> str:
    commands = Commands(**look.get("commands", {}))
    key = commands.identity_to_fill_in(is_encrypted)
    command = commands.playbook("restore", "--check", restore_from=place, restore_files=True, **key)
    return f"Next: {opening} See the plan{', with your age identity file for KEY_FILE' * bool(key)}:\n{command}"
