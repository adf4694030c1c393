"""From a survivor's data to a snapshot, and from a snapshot to a new member's data. The original is only read."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import struct
from collections.abc import Mapping, Sequence

from .._copies.copy import Branch
from .._errors import RemedyError
from .._quantities import MIB
from . import database, scratch, wal
from .database import database_of
from .scratch import Scratch
from .tools import Tools


def extract(tools: Tools, data_dir: str, folder: str, timeout: float, database_only: bool = False) -> str:
    """Replay the stopped member's whole log in a copy under the private `folder`, and return a snapshot's path."""
    if database_only:
        path = shutil.copyfile(database_of(data_dir), os.path.join(folder, "db"))
    else:
        path = _replayed(tools, data_dir, os.path.join(folder, "copy"), timeout)
    # The file itself, since asking etcd for a snapshot would take a second copy, and a login.
    with database.opened(path) as replayed:
        os.truncate(path, replayed.size)
    digest = hashlib.sha256()
    with open(path, "r+b") as file:
        while chunk := file.read(MIB):
            digest.update(chunk)
        file.write(digest.digest())
    return path


def _replayed(tools: Tools, data_dir: str, copy: str, timeout: float) -> str:
    leftovers = shutil.ignore_patterns("*.tmp", "*.broken", "db.tmp*")
    shutil.copytree(os.path.join(data_dir, "member"), os.path.join(copy, "member"), ignore=leftovers)
    end, path = wal.commit_all(copy).end.entry, database_of(copy)
    with Scratch(tools, copy, timeout, ["--force-new-cluster"]) as etcd:
        etcd.wait_until(lambda: etcd.metric("etcd_server_proposals_applied_total") > end, "replay its log")
        revision = etcd.metric("etcd_debugging_mvcc_current_revision")
        etcd.wait_until(lambda: 0 < revision <= _stored_revision(path), "write its database")
    return path


def _stored_revision(path: str) -> int:
    # etcd is writing, so a page may change while it is read.
    with contextlib.suppress(RemedyError), database.opened(path) as stored:
        return stored.revision()
    return 0


def build(
    tools: Tools,
    snapshot: str,
    data_dir: str,
    name: str,
    members: Mapping[str, Sequence[str]],
    token: str,
    revision: int,
    tool_bumps: bool,
    parent: Branch,
) -> None:
    """A member of a new cluster that starts at `revision`, compacted. All members need the same `tool_bumps`."""
    flags = [f"--initial-cluster-token={token}"]
    with database.opened(snapshot) as source:
        if revision <= source.revision():
            raise RemedyError(f"The snapshot is already past the revision {revision}. Check the controller's clock.")
        if tool_bumps:
            flags += [f"--bump-revision={revision - source.last_row_revision()}", "--mark-compacted"]
    scratch.restore(tools, snapshot, data_dir, name, members, flags)
    with database.opened(database_of(data_dir), writable=True) as new:
        changes = database.bucket_of_branches([*new.branches(), parent])
        # Alarms name members of the old cluster, and would block the new one.
        changes[b"alarm"] = {}
        # The tool of etcd 3.4 leaves the old members, which a later version would take for voters.
        ids = {_member_id(urls, token) for urls in members.values()}
        changes[b"members"] = {name: member for name, member in new.bucket(b"members").items() if name in ids}
        changes[b"members_removed"] = {}
        if not tool_bumps:
            # etcd never starts below its last compaction.
            mark = struct.pack(">QcQ", revision, b"_", 0)
            changes[b"meta"] = {**new.bucket(b"meta"), b"scheduledCompactRev": mark, b"finishedCompactRev": mark}
        new.replace_buckets(changes)


def _member_id(peer_urls: Sequence[str], token: str) -> bytes:
    """As etcd gives it to a founding member, and as the bucket `members` spells it."""
    digest = hashlib.sha1(("".join(sorted(peer_urls)) + token).encode(), usedforsecurity=False).digest()
    return f"{int.from_bytes(digest[:8], 'big'):x}".encode()
