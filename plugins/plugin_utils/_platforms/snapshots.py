"""From the source of a restore to the plain snapshot that a maker's tool takes.

Some of those tools delete the data before they open the file, so only a file that was checked goes into a command.
"""

from __future__ import annotations

import json
import os
import shlex

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.snapshot_file import verified_sha256
from .._base import age

_PLACEHOLDER = "SNAPSHOT"
_ON_THE_NODE = "/root/etcd-snapshot.db"
_IN_A_BACKUP = ("snapshot.db", "snapshot.db.age")
_KEEP_PRIVATE = "umask 077"


def snapshot_words(source: str) -> dict[str, str]:
    """For the templates: each step that provides the file, and then its name, on the controller and on a node."""
    provide, path = _on_the_controller(source)
    assignment = f"etcd_snapshot={path}"
    words = {
        "provide": provide,
        "file": shlex.quote(path),
        # Ansible splits name=value at spaces.
        "file_variable": assignment if shlex.quote(path) == path else shlex.quote(json.dumps({"etcd_snapshot": path})),
        "provide_on_node": f"{provide} Copy {path} to that node as {_ON_THE_NODE}.",
        "file_on_node": _ON_THE_NODE,
    }
    if not os.path.exists(source) and (source.endswith(".db") or "/db/snapshots/" in source):
        there = f"{source} is not on the controller. Check that it is a plain snapshot on that node."
        words |= {"provide_on_node": there, "file_on_node": shlex.quote(source)}
    return words


def _on_the_controller(source: str) -> tuple[str, str]:
    inside = (os.path.join(source, name) for name in _IN_A_BACKUP)
    path = next(filter(os.path.isfile, [source, *inside]), None) if source else None
    if path is None:
        return (
            f"Choose one backup. {_PLACEHOLDER} is the full path of its snapshot.db, decrypted, and never a folder.",
            _PLACEHOLDER,
        )
    try:
        with open(path, "rb") as file:
            if file.read(len(age.MAGIC)) == age.MAGIC:
                decrypt = f"({_KEEP_PRIVATE}; age -d -i KEY_FILE -o {_PLACEHOLDER} {shlex.quote(path)})"
                return f"Decrypt the snapshot, with a full path for {_PLACEHOLDER}: `{decrypt}`.", _PLACEHOLDER
            if verified_sha256(file):
                return f"{path} is a plain snapshot, and whole.", path
    except (OSError, RemedyError):
        pass
    return (
        f"{path} cannot be read as a whole, plain snapshot. Unpack it or choose another, as {_PLACEHOLDER}.",
        _PLACEHOLDER,
    )
