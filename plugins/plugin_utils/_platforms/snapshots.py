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
from .rancher import NEW_HOST

_PLACEHOLDER = "SNAPSHOT"
_ON_THE_NODE = "/root/etcd-snapshot.db"
_IN_A_BACKUP = ("snapshot.db", "snapshot.db.age")
_KEEP_PRIVATE = "umask 077"
SNAPSHOT_NAME, TOKEN_NAME = "snapshot.db", "token"
_ANY_FOLDER = (
    "Put a folder on one control-plane node: with this playbook's remedy_restore_node, or one that cluster-backup.sh "
    "wrote."
)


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
        "choose_server": "Choose a server. ",
        "token": "",
        "new_host": NEW_HOST,
        "provide_folder": _ANY_FOLDER,
        "folder": "DIR",
    }
    if not os.path.exists(source) and (source.endswith(".db") or "/db/snapshots/" in source):
        there = f"{source} is not on the controller. Check that it is a plain snapshot on that node."
        words |= {"provide_on_node": there, "file_on_node": shlex.quote(source)}
    return words


def delivered_words(node: str, folder: str, token_variable: str | None) -> dict[str, str]:
    """The same, once the restore playbook has left a checked folder on that node. `token_variable` reads its token."""
    file = f"{folder}/{SNAPSHOT_NAME}"
    fetch = f"({_KEEP_PRIVATE}; ssh {shlex.quote(node)} sudo cat {file} > etcd-snapshot.db)"
    words = {
        "provide": f"It takes the snapshot from the machine that it runs on. There, in its folder, run `{fetch}`.",
        "file_variable": 'etcd_snapshot="$PWD/etcd-snapshot.db"',
        "provide_on_node": f"The chosen server is {node}, which has the snapshot.",
        "file_on_node": file,
        "choose_server": "",
        "provide_folder": f"The one node is {node}, which has the folder.",
        "folder": folder,
    }
    if token_variable:
        words |= {"token": f'{token_variable}="$(cat {folder}/{TOKEN_NAME})" ', "new_host": ""}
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
