"""Leave files on a node for its platform's own restore. Nothing else there is touched."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil

from .._errors import RemedyError
from .._files import free_space, make_folder, partial_name, rename, sync
from .._quantities import MIB, format_size
from .._wire import repeatable
from .site import INBOX_PARENT, inbox

# The maker's tool makes the new data from it, often on the same disk.
_COPIES = 3


@repeatable
def is_delivered(folder: str, sums: dict[str, str], size: int) -> bool:
    """`sums` has each file's SHA-256, by name. Refuses a node that cannot take them."""
    if os.geteuid():
        raise RemedyError("Leaving a backup on a node needs root. Use become.")
    if os.path.isdir(folder) and _sums_in(folder) == sums:
        return True
    for place, needed in ((INBOX_PARENT, size), (folder, _COPIES * size)):
        if (free := free_space(place)) < needed:
            raise RemedyError(
                f"{place} has {format_size(free)} free, and the restore needs {format_size(needed)}. Free some space."
            )
    return False


@repeatable
def open_inbox(folder: str, login_uid: int) -> str:
    """For the login user, since a transfer does not run under become."""
    close_inbox(folder)
    # Fails if another user has taken the name.
    os.mkdir(path := inbox(os.path.basename(folder)), 0o700)
    os.chown(path, login_uid, -1)
    return path


@repeatable
def close_inbox(folder: str) -> None:
    for path in (inbox(os.path.basename(folder)), partial_name(folder)):
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(path)


@repeatable
def deliver(folder: str, sums: dict[str, str]) -> None:
    """The folder appears whole or not at all."""
    make_folder(partial := partial_name(folder), 0o700)
    for name in sums:
        path = shutil.copyfile(os.path.join(inbox(os.path.basename(folder)), name), os.path.join(partial, name))
        os.chmod(path, 0o600)
        sync(path)
    if _sums_in(partial) != sums:
        raise RemedyError("The files were damaged on their way to the node, and not kept. Run this again.")
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(folder)
    rename(partial, folder)


def _sums_in(folder: str) -> dict[str, str]:
    sums = {}
    for name in os.listdir(folder):
        digest = hashlib.sha256()
        with contextlib.suppress(IsADirectoryError), open(os.path.join(folder, name), "rb") as file:
            while piece := file.read(MIB):
                digest.update(piece)
        sums[name] = digest.hexdigest()
    return sums
