"""The record, on the host, of a job or a restore. It lets a later run finish or undo a killed one."""

from __future__ import annotations

import contextlib
import glob
import json
import os
from typing import Any
from urllib.parse import quote

from .._errors import RemedyError
from .._files import write_atomically

STATE_FOLDER = "/var/lib/remedy-etcd"
JOURNAL_FORMAT = 1


def path_for(subject: str, kind: str = "journal") -> str:
    """`subject` is the data directory or file that is worked on. The default kind is a job that stops a member."""
    return os.path.join(STATE_FOLDER, f"{kind}-{quote(subject.strip('/'), safe='')}.json")


def load(path: str, if_damaged: str = "Make sure that the member runs, then delete it.") -> dict[str, Any] | None:
    try:
        with open(path, encoding="utf-8") as file:
            record = dict(json.load(file))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError):
        raise RemedyError(f"The journal {path} is damaged. {if_damaged}") from None
    if record.get("format") != JOURNAL_FORMAT:
        raise RemedyError(f"The journal {path} was written by a newer remedy.etcd. Upgrade the collection.")
    return record


def write(path: str, record: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format": JOURNAL_FORMAT, **record}, indent=2).encode())


def save(job: dict[str, Any]) -> None:
    write(path_for(job["member"]["data_dir"]), job)


def unfinished() -> list[str]:
    """The journals whose job is running, was killed, or cannot be read."""
    paths = []
    for path in glob.glob(os.path.join(STATE_FOLDER, "journal-*.json")):
        with contextlib.suppress(OSError, RemedyError):
            if (load(path) or {}).get("step") == "done":
                continue
        paths.append(path)
    return paths
