"""Look at every member at once, so that any number of dead ones costs one timeout."""

from __future__ import annotations

import base64
import contextlib
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent import futures
from concurrent.futures import Future, as_completed
from typing import Any, TypeVar

from .._errors import (
    GatewayUnavailableError,
    LearnerRefusedError,
    NotListeningError,
    PermissionDeniedError,
    QuorumLostError,
    RemedyError,
    TransientError,
)
from .client import Client, Reply, quorum_lost
from .connection import parse_endpoints
from .lock import LOCK_KEY

T = TypeVar("T")

_METRICS = {
    "etcd_server_quota_backend_bytes": "quota",
    "etcd_server_has_leader": "has_leader",
    "etcd_disk_defrag_inflight": "defrag_inflight",
    "etcd_disk_backend_defrag_duration_seconds_sum": "defrag_seconds",
    "etcd_disk_backend_defrag_duration_seconds_count": "defrag_count",
    "etcd_network_snapshot_receive_inflights_total": "snapshots_inflight",
    "etcd_server_snapshot_apply_in_progress_total": "snapshots_inflight",
    "etcd_debugging_mvcc_compact_revision": "compact_revision",
}
_METRIC_LINE = re.compile(rf"\n({'|'.join(_METRICS)})(?:{{[^}}]*}})? ([-+.e0-9]+)")
# The last bucket below a second.
_BRIEF_DEFRAGS = re.compile(r'\netcd_disk_backend_defrag_duration_seconds_bucket{le="0\.8"} ([-+.e0-9]+)')
_QUICK_FAILURE = 1.0
# One member's list is enough. The others are asked only if it takes longer than this.
_HEAD_START = 0.3


def in_background(work: Callable[[], T]) -> Future[T]:
    """Like an executor, except that an abandoned call does not keep the process alive."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def observe(connect: Callable[[str], Client], endpoints: list[str], known: list[str]) -> Reply:
    """The member list, each member with its probe. `known` holds addresses from an earlier look."""
    probes: dict[str, Future[Reply]] = {}

    def start(urls: Iterable[str]) -> None:
        for url in urls:
            if url not in probes:
                probes[url] = in_background(lambda url=url: _probe(connect(url)))  # type: ignore[misc]

    seeds = list(dict.fromkeys([*endpoints, *known]))
    start(seeds)
    listing = _first_listing(connect, seeds, probes)
    if len(endpoints) < len(listing):
        start(url for member in listing for url in _client_urls(member))
    given = [probes[url].result() for url in endpoints]
    if not {int(member["ID"]) for member in listing} <= {_member_id(probe) for probe in given}:
        start(url for member in listing for url in _client_urls(member))
    # A member that is cut off can serve an old list. The leader's was read after a quorum check.
    leaders = [probe.result()["members"] for probe in probes.values() if "members" in probe.result()]
    # A member that has founded a cluster of its own leads too, and lists only itself.
    asked = {_member_id(probe) for probe in given} - {None}
    fitting = [members for members in leaders if asked <= {int(member["ID"]) for member in members}]
    listing = max(fitting, key=len, default=listing)
    complete = {int(member["ID"]) for member in listing} <= {_member_id(probe) for probe in given}
    if not complete:
        start(url for member in listing for url in _client_urls(member))
    _require_one_cluster(given, listing)
    advertisers = Counter(url for member in listing for url in set(_client_urls(member)))
    listed, members = {int(member["ID"]) for member in listing}, []
    for member in listing:
        advertised = [] if complete else [probes[url].result() for url in _client_urls(member)]
        # What such an address does, or fails to do, says nothing about this member.
        own = [
            probe
            for probe in advertised
            if advertisers[probe["endpoint"]] == 1 and _member_id(probe) not in listed - {int(member["ID"])}
        ]
        members.append({**member, "probe": _best_probe(int(member["ID"]), advertised, own, given)})
    return {"members": members}


def _first_listing(connect: Callable[[str], Client], seeds: list[str], probes: dict[str, Future[Reply]]) -> list[Reply]:
    errors: dict[str, RemedyError] = {}
    first = in_background(connect(seeds[0]).members)
    with contextlib.suppress(RemedyError, futures.TimeoutError):
        return first.result(_HEAD_START)
    asked = {first: seeds[0]} | {in_background(connect(url).members): url for url in seeds[1:]}
    for future in as_completed(asked):
        try:
            return future.result()
        except RemedyError as error:
            learner = isinstance(error, LearnerRefusedError)
            hint = " A learner cannot list members: give a voter's endpoint." if learner else ""
            if asked[future].endswith(":2380"):
                hint += " Note that 2380 is usually the peer port; clients use 2379."
            errors[asked[future]] = type(error)(f"{error}{hint}")
    lasting = [error for error in errors.values() if not isinstance(error, TransientError)]
    if lasting:
        raise max(lasting, key=lambda error: isinstance(error, GatewayUnavailableError))
    errors |= {url: quorum_lost(url) for url in seeds if probes[url].result().get("up_without_leader")}
    causes = "; ".join(sorted(map(str, errors.values())))
    if any(isinstance(error, QuorumLostError) for error in errors.values()):
        raise QuorumLostError(f"The members cannot be listed: {causes}")
    raise TransientError(f"No etcd member answers: {causes}")


def _probe(client: Client) -> Reply:
    probe: Reply = {"endpoint": client.endpoint}
    # Metrics keep answering during a defrag, while status hangs.
    metrics = in_background(client.metrics)
    try:
        status = probe["status"] = _redialling(client.status)
        if status.get("leader") and not status.get("isLearner"):
            probe["lock"] = _redialling(lambda: _read_lock(client))
            if int(status["leader"]) == _member_id(probe):
                with contextlib.suppress(TransientError):
                    probe["members"] = client.members()
            probe["serves_reads"] = True
    except RemedyError as error:
        probe["error"] = str(error)
        probe["lasting"] = not isinstance(error, TransientError)
        probe["gateway_unavailable"] = isinstance(error, GatewayUnavailableError)
        probe["refused"] = isinstance(error, NotListeningError)
    probe["metrics"] = {}
    for name, value in _METRIC_LINE.findall(metrics.result()):
        probe["metrics"][_METRICS[name]] = probe["metrics"].get(_METRICS[name], 0) + float(value)
    if brief := _BRIEF_DEFRAGS.search(metrics.result()):
        probe["metrics"]["brief_defrag_count"] = float(brief[1])
    # Status may need a login, and a login needs quorum. The metrics need neither.
    if "status" not in probe and not probe["lasting"] and probe["metrics"].get("has_leader") == 0:
        probe.update(error=str(quorum_lost(client.endpoint)), up_without_leader=True)
    return probe


def _redialling(call: Callable[[], T]) -> T:
    """One failed dial is not a dead member. A timeout is not tried again: it would double the wait."""
    started = time.monotonic()
    try:
        return call()
    except TransientError:
        if time.monotonic() - started >= _QUICK_FAILURE:
            raise
    time.sleep(0.05)
    return call()


def _read_lock(client: Client) -> str | None:
    """The linearizable read that shows the member healthy also shows who holds the lock."""
    try:
        entries = client.read(LOCK_KEY).get("kvs")
    except PermissionDeniedError:
        # etcd checks permissions after the quorum round, so a restricted user has still proved it.
        return None
    return base64.b64decode(entries[0].get("value", "")).decode(errors="replace") if entries else None


def _client_urls(member: Reply) -> list[str]:
    urls: list[str] = []
    for url in member.get("clientURLs", []):
        with contextlib.suppress(RemedyError):
            urls += parse_endpoints([url])
    return urls


def _member_id(probe: Reply) -> int | None:
    return int(probe["status"]["header"]["member_id"]) if "status" in probe else None


def _require_one_cluster(given: list[Reply], listing: list[Reply]) -> None:
    member_ids = {int(member["ID"]) for member in listing}
    strangers = [probe["endpoint"] for probe in given if _member_id(probe) not in {None, *member_ids}]
    if strangers:
        names = ", ".join(sorted(member.get("name", "?") for member in listing))
        raise RemedyError(
            f"The endpoints belong to different clusters: {', '.join(strangers)} is none of {names}. "
            "Give the endpoints of one cluster."
        )


def _best_probe(member_id: int, advertised: list[Reply], own: list[Reply], given: list[Reply]) -> dict[str, Any]:
    """Advertised addresses come first: a given one may be a load balancer. `own` are those of no other member."""
    for probe in [*advertised, *given]:
        if _member_id(probe) == member_id:
            return probe
    for probe in own:
        if "status" not in probe:
            return probe
    if own:
        return {"endpoint": own[0]["endpoint"], "answered_by": _member_id(own[0])}
    if advertised:
        address, failure = advertised[0]["endpoint"], advertised[0].get("error")
        cause = f"is another member's too, and fails: {failure}" if failure else "leads to another member from here"
        error = f"its address {address} {cause}; give an endpoint for each member, through tunnels if need be"
        flags = {"lasting": advertised[0].get("lasting", True), "hidden": True}
        return {
            "endpoint": None,
            "error": error,
            "gateway_unavailable": advertised[0].get("gateway_unavailable"),
            **flags,
        }
    return {"endpoint": None, "error": "it has been added but has not started"}
