"""Ask a living cluster for the writes of a copy on this host. The keys' names stay here."""

from __future__ import annotations

import base64
import contextlib
from typing import Any

from .._errors import CompactedError, FutureRevisionError
from .._etcd.client import Client
from .reading import read_with_key_names
from .witness import UNKNOWN_PLACE, Write, value_digest


def ask_about(client: Client, data_dir: str) -> dict[str, Any]:
    """The copy in the data directory, and what the cluster has of its witness's keys."""
    copy, names = read_with_key_names(data_dir, with_log=True, every_row=True)
    answers = set()
    for write in copy.witness.writes if copy and copy.witness else ():
        with contextlib.suppress(UnicodeDecodeError):
            # etcdctl can be given only text.
            if "\0" not in (key := names[write.key].decode()):
                answers.add(_answer(client, key, write))
    return {"copy": copy and copy.as_json(), "writes": sorted(filter(None, answers))}


def _answer(client: Client, key: str, asked: Write) -> Write | None:
    try:
        reply, until = client.read(key, asked.revision), asked.revision
        if "kvs" not in reply and asked.created:
            return Write(until, UNKNOWN_PLACE, asked.key, 0, 0, "", until)
    except (CompactedError, FutureRevisionError):
        reply = client.read(key)
        until = int(reply["header"]["revision"])
    if "kvs" not in reply:
        return None
    entry = reply["kvs"][0]
    revision, created, version = (int(entry[name]) for name in ("mod_revision", "create_revision", "version"))
    value = value_digest(base64.b64decode(entry.get("value", "")))
    return Write(revision, UNKNOWN_PLACE, asked.key, created, version, value, until)
