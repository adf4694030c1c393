"""Put a member's keys and configuration back on its host. Each call may be killed anywhere, and run again."""

from __future__ import annotations

import base64
import contextlib
import grp
import hashlib
import os
import pwd
import shutil
import socket
import time
from collections.abc import Mapping
from typing import Any

from .._errors import RemedyError
from .._files import link_target, make_folder, partial_name, rename, sync
from .._host.processes import run, unit_properties
from .._jobs.journal import STATE_FOLDER
from .._jobs.runner import detached, host_lock
from .._wire import repeatable
from .examine import describe_site
from .images import pull
from .site import Site

Json = dict[str, Any]
NEW, DIFFERS, SAME = "new", "differs", "same"


@repeatable
def own_addresses(names: list[str]) -> list[str]:
    """Those that are this host's. Nothing is sent to any."""
    return [name for name in names if _is_own(name)]


@repeatable
def examine_bare(member: Json) -> Json:
    """What is there of a member whose configuration is not."""
    if os.geteuid():
        raise RemedyError("Putting a host's files back needs root. Use become.")
    return describe_site(Site({"member": member}))


@repeatable
def compare(files: list[Json], programs: list[str], accounts: list[list[str]]) -> Json:
    """Refuses a host that could not run the member. `accounts` has a user and a group each."""
    for program in programs:
        if not os.access(program, os.X_OK):
            raise RemedyError(f"{program} is not installed, and the member's service needs it. Install it there.")
    for user, group in accounts:
        _ids(user, group)
    if folders := [file["path"] for file in files if os.path.isdir(file["path"])]:
        raise RemedyError(f"{folders[0]} is a folder, and the backup has a file of that name. Move the folder away.")
    return {"hostname": socket.gethostname(), "states": {file["path"]: _state(file) for file in files}}


@repeatable
def put_back(member: Json, files: list[Json], folders: Json, fence: Json, image: str | None) -> str | None:
    """In the order given, behind a fence, so that the member cannot start empty. Returns where old files were kept."""

    def work() -> Json:
        if image:
            pull(image)
        site, aside = Site({"member": member}), time.strftime(f"{STATE_FOLDER}/replaced-%Y%m%dT%H%M%S", time.gmtime())
        _hold(site, fence)
        try:
            for file in files:
                _put(file, folders, aside)
        except OSError as error:
            raise RemedyError(f"{error.filename or file['path']} cannot be written: {error.strerror}.") from None
        run("systemctl", "daemon-reload")
        if unit_properties(site.member.unit, "UnitFileState")["UnitFileState"] == ["disabled"]:
            run("systemctl", "enable", "--", site.member.unit)
        return {"value": aside if os.path.isdir(aside) else None}

    with host_lock():
        kept: str | None = detached(work)["value"]
    return kept


def _is_own(name: str) -> bool:
    with contextlib.suppress(OSError, UnicodeError):
        for family, kind, _protocol, _name, address in socket.getaddrinfo(name, 0, type=socket.SOCK_DGRAM):
            with contextlib.suppress(OSError), socket.socket(family, kind) as probe:
                # This only picks a route. A bind would succeed for any address under ip_nonlocal_bind.
                probe.connect((address[0], 9))
                if probe.getsockname()[0] == address[0] or str(address[0]).startswith("127."):
                    return True
    return False


def _hold(site: Site, notes: Json) -> None:
    """Another job's fence holds as well, and has what that job needs."""
    fence = site.place.fence
    found = fence.read()
    fence.install()
    if found is None or found.get("files"):
        fence.put_up(**notes, files=True)
    if unit_properties(site.member.unit, "LoadState")["LoadState"] == ["loaded"] or site.service.pid():
        site.service.stop()


def _ids(user: str, group: str) -> tuple[int, int]:
    """By name, since a reinstalled host numbers its accounts anew. Only those that had no name are numbers."""
    try:
        user_id = int(user) if user.isdigit() else pwd.getpwnam(user).pw_uid
    except KeyError:
        raise RemedyError(f"The user {user} is missing. Add it there: `useradd --system {user}`.") from None
    try:
        return user_id, int(group) if group.isdigit() else grp.getgrnam(group).gr_gid
    except KeyError:
        raise RemedyError(f"The group {group} is missing. Add it there: `groupadd --system {group}`.") from None


def _state(file: Mapping[str, Any]) -> str:
    path = file["path"]
    if not os.path.lexists(path):
        return NEW
    if file["link"]:
        return SAME if link_target(path) == os.path.join(os.path.dirname(path), file["link"]) else DIFFERS
    if not os.path.isfile(path):
        return DIFFERS
    status = os.stat(path)
    if (status.st_mode & 0o777, status.st_uid, status.st_gid) != (file["mode"], *_ids(file["user"], file["group"])):
        return DIFFERS
    with open(path, "rb") as present:
        return SAME if hashlib.sha256(present.read(file["size"] + 1)).hexdigest() == file["sha256"] else DIFFERS


def _put(file: Mapping[str, Any], folders: Json, aside: str) -> None:
    """A link in its place is replaced, and never followed."""
    path, state = file["path"], _state(file)
    if state == SAME:
        return
    if state == DIFFERS:
        make_folder(aside, 0o700)
        make_folder(os.path.dirname(aside + path), 0o700)
        run("cp", "--archive", "--", path, aside + path)
        run("sync", "--file-system", aside)
    _make_folders(os.path.dirname(path), folders)
    with contextlib.suppress(FileNotFoundError):
        os.remove(partial := partial_name(path))
    if file["link"]:
        os.symlink(file["link"], partial)
    else:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new:
            new.write(base64.b64decode(file["content"]))
        _give(partial, file["mode"], file["user"], file["group"])
    rename(partial, path)
    if shutil.which("restorecon") and os.path.exists("/sys/fs/selinux/enforce"):
        run("restorecon", "--", path)


def _make_folders(path: str, folders: Json) -> None:
    if not os.path.isdir(path):
        _make_folders(os.path.dirname(path), folders)
        os.makedirs(partial := partial_name(path), 0o700, exist_ok=True)
        _give(partial, *folders.get(path, (0o755, "0", "0")))
        rename(partial, path)


def _give(path: str, mode: int, user: str, group: str) -> None:
    os.chown(path, *_ids(user, group))
    os.chmod(path, mode)
    sync(path)
