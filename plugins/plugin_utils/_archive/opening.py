"""Check a backup's files against its manifest."""

from __future__ import annotations

import hashlib
import os

from ...module_utils._errors import RemedyError
from ...module_utils._quantities import MIB
from .catalogue import Backup, StoredFile


def describe_file(path: str) -> StoredFile:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(MIB):
            digest.update(chunk)
    return StoredFile(os.path.basename(path), os.path.getsize(path), digest.hexdigest())


def verify(backup: Backup, files: list[StoredFile] | None = None) -> None:
    """Compare the files, by default all, with the manifest. This needs no key."""
    for stored in files or backup.files:
        path = backup.path_of(stored)
        try:
            intact = describe_file(path) == stored
        except OSError as error:
            raise RemedyError(f"{path} cannot be read: {error.strerror}. Use another backup.") from None
        if not intact:
            raise RemedyError(f"{path} is cut short or damaged: it does not match its manifest. Use another backup.")
