"""The evidence that a kubeconfig alone reaches: etcd's history, as etcdctl in a member's pod replays it."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from typing import Any

from ....module_utils._deletions.deletion import HISTORY, merged
from ....module_utils._deletions.gathering import MAX_VALUES
from ....module_utils._deletions.history import History, Landmark, Rows
from ....module_utils._deletions.keys import FLEETING, Keys
from ....module_utils._errors import CompactedError, RemedyError
from ....module_utils._etcd.bbolt import Row
from ....module_utils._keyspace.values import REVISION_SIZE, value_of
from ....module_utils._protobuf import encode
from ....module_utils._quantities import format_size
from ..._base.report import Report
from ..._model.cluster import Cluster
from ..._routes.pod import PodRoute
from ..evidence import Evidence

_TIMEOUT = 300.0
_DELETE = 1
_ATTEMPTS = 3


class _CaughtUpError(Exception):
    """Ends the session. etcdctl exits when its input closes."""


def from_pods(
    route: PodRoute, cluster: Cluster, prefixes: Sequence[str], sources: Sequence[str], report: Report
) -> Evidence:
    report.warn_at_end(
        "With only a kubeconfig, no log can be read, and the evidence is not secured: etcd's history lasts only 5 to "
        "10 minutes. An inventory of the etcd hosts reaches further back."
    )
    member, keys = min(cluster.serving, key=lambda one: one.is_leader), Keys(prefixes)
    report.progress(f"reading the history of {member.name}")
    listing = _get(route, member.endpoint, "--keys-only", "--prefix", "/")
    live = {base64.b64decode(one["key"]): one["create_revision"] for one in listing.get("kvs", [])}
    rows = (
        _history(route, member.endpoint, keys, listing["header"]["revision"])
        if HISTORY in sources
        else _Watch(keys, 0, 0).rows()
    )
    history = History(rows, keys, None)
    landmarks = (f"{prefix}/namespaces/kube-system" for prefix in prefixes)
    found = (
        Landmark(key, _get(route, member.endpoint, key)["kvs"][0]["value"]) for key in landmarks if key.encode() in live
    )
    return Evidence(
        keys,
        merged(history.deletions),
        {key.decode(errors="replace"): created for key, created in live.items() if keys.resource_of(key)},
        next(found, None),
        {HISTORY: history.since} if HISTORY in sources else {},
        history.routine,
    )


def _get(route: PodRoute, endpoint: str, *arguments: str) -> dict[str, Any]:
    command = ["--write-out=json", f"--command-timeout={_TIMEOUT:g}s", "get", *arguments]
    status, output, errors = route.run(endpoint, command, "", _TIMEOUT)
    if status:
        raise RemedyError(f"etcd's keys cannot be read at {endpoint}: {errors.strip()[-300:]}")
    reply: dict[str, Any] = json.loads(output)
    return reply


def _history(route: PodRoute, endpoint: str, keys: Keys, newest: int) -> Rows:
    compacted = 0
    for _attempt in range(_ATTEMPTS):
        watch = _Watch(keys, compacted, newest)
        if compacted >= newest:
            return watch.rows()
        command = f'watch --prefix --prev-kv --rev={compacted + 1} ""\n'
        try:
            errors = route.stream(
                endpoint, ["--write-out=json", "watch", "--interactive"], command, _TIMEOUT, watch.take
            )[2]
        except _CaughtUpError:
            return watch.rows()
        except CompactedError as error:
            compacted = error.result["revision"]
        else:
            raise RemedyError(f"etcd's history cannot be read at {endpoint}: {errors.strip()[-300:]}")
    raise RemedyError("etcd's history was compacted again and again while it was read. Run this again.")


class _Watch:
    """Turns a watch's events into the rows that a snapshot would have."""

    def __init__(self, keys: Keys, compacted: int, newest: int) -> None:
        self._keys, self._compacted, self._newest = keys, compacted, newest
        self._rows: dict[tuple[int, bytes], Row] = {}
        self._line = bytearray()
        self._size = 0

    def take(self, piece: bytes) -> None:
        *ends, rest = piece.split(b"\n")
        for end in ends:
            line, self._line = self._line + end, bytearray()
            if line.startswith(b"{"):
                self._take_reply(json.loads(line))
        self._line += rest

    def rows(self) -> Rows:
        newest_first = (self._rows[place] for place in sorted(self._rows, reverse=True))
        return Rows(newest_first, self._compacted, lambda record, _offset: lambda: value_of(record))

    def _take_reply(self, reply: dict[str, Any]) -> None:
        if reply.get("CompactRevision"):
            raise CompactedError("", revision=reply["CompactRevision"])
        events = reply.get("Events") or []
        for event in events:
            if event["kv"]["mod_revision"] <= self._newest:
                self._keep(event["kv"], event.get("type") == _DELETE)
                if "prev_kv" in event:
                    self._keep(event["prev_kv"], is_deletion=False)
        if events and events[-1]["kv"]["mod_revision"] >= self._newest:
            raise _CaughtUpError

    def _keep(self, pair: dict[str, Any], is_deletion: bool) -> None:
        key, revision = base64.b64decode(pair["key"]), pair["mod_revision"]
        resource = self._keys.resource_of(key)
        is_of_use = is_deletion or resource == "leases" or resource not in FLEETING
        if not resource or not is_of_use or (revision, key) in self._rows:
            return
        record = encode(key, pair.get("create_revision", 0), revision, 0, base64.b64decode(pair.get("value", "")))
        self._rows[revision, key] = revision.to_bytes(8, "big").ljust(REVISION_SIZE + is_deletion, b"\0"), record, 0
        self._size += len(record)
        if self._size > 2 * MAX_VALUES:
            raise RemedyError(
                f"etcd's history is over the limit of {format_size(2 * MAX_VALUES)} for a kubeconfig alone. Use an "
                "inventory of the etcd hosts."
            )
