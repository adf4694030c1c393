"""Prometheus text, from a member's /metrics or from a query that mixes members."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from ..._base.prometheus import Sample, samples
from ..observations import Observations, Page
from .text import Text, pattern, printable

FSYNC = "etcd_disk_wal_fsync_duration_seconds_bucket"
COMMIT = "etcd_disk_backend_commit_duration_seconds_bucket"
ROUND_TRIP = "etcd_network_peer_round_trip_time_seconds_bucket"
SIZE = "etcd_mvcc_db_total_size_in_bytes"
OLD_SIZE = "etcd_debugging_mvcc_db_total_size_in_bytes"
IN_USE = "etcd_mvcc_db_total_size_in_use_in_bytes"
QUOTA = "etcd_server_quota_backend_bytes"
HAS_LEADER = "etcd_server_has_leader"
IS_LEADER = "etcd_server_is_leader"
IS_LEARNER = "etcd_server_is_learner"
ALARMS = "etcd_debugging_server_alarms"
OPEN_FILES, MAX_FILES = "process_open_fds", "process_max_fds"
LEADER_CHANGES = "etcd_server_leader_changes_seen_total"
SLOW_APPLIES = "etcd_server_slow_apply_total"
SLOW_READS = "etcd_server_slow_read_indexes_total"
STARTED = "process_start_time_seconds"
CALLS = "grpc_server_handled_total"
_ID = "etcd_server_id"
_SIZES = (SIZE, OLD_SIZE, IN_USE, QUOTA)

MARKERS = (
    *(FSYNC, COMMIT, ROUND_TRIP, *_SIZES, HAS_LEADER, IS_LEADER, IS_LEARNER),
    *(LEADER_CHANGES, SLOW_APPLIES, SLOW_READS, ALARMS),
)
# Other programs have these too.
_GENERAL = (STARTED, CALLS, OPEN_FILES, MAX_FILES)
READ = (*MARKERS, *_GENERAL, _ID)
# The series of CALLS that are kept.
HAND_OVERS, INVALID_WRITES = "MoveLeader OK", ("Put InvalidArgument", "Txn InvalidArgument")

# A sample is followed by another, a comment or the end. In a sentence, words follow it.
_SAMPLE = pattern(rf"""
    (?P<metric>{"|".join(READ)}) (?: \{{ (?P<labels>[^{{}}]{{0,1000}}) \}} )?
    (?P<value> \d{{1,20}} (?:\.\d{{1,20}})? (?P<exponent>e[+-]\d\d)? )
    (?P<more> (?:~\d+)? (?= \# | (?:etcd|go|grpc|os|process|promhttp)_ | $ ) )?
""")
_SERIES_LABELS = {ROUND_TRIP: ("To",), CALLS: ("grpc_method", "grpc_code"), ALARMS: ("alarm_type", "server_id")}
_LABEL = pattern(r"(\w+) = ([^,]*)")


def read(text: Text, seen: Observations) -> bool:
    """From a file, where a paste may have left lines that no Prometheus parser takes."""
    current = {page.member: page for page in seen.pages if page.file == text.file and text.line(0) > 1}
    return _add_pages(_pasted(text), seen, current, text.file)


def read_scraped(page: str, seen: Observations, member: str) -> bool:
    return _add_pages(((0, sample) for sample in samples(page, READ)), seen, {}, "", member)


def _pasted(text: Text) -> Iterator[tuple[int, Sample]]:
    """Each with its line."""
    for found in _SAMPLE.finditer(text.flat):
        metric, labels = found["metric"], dict(_LABEL.findall(found["labels"] or ""))
        after = text.between(found.end() - 1, found.end() + 1)
        if found["more"] is None and "\n" not in after:
            continue
        cut_off = found.end() == len(text.flat) and "\n" not in after and not found["exponent"]
        if metric in _SIZES and (cut_off or 0 < float(found["value"]) < 4096):
            continue
        yield text.line(found.start()), (metric, labels, float(found["value"]))


def _add_pages(
    found: Iterable[tuple[int, Sample]], seen: Observations, current: dict[str, Page], file: str, member: str = ""
) -> bool:
    """One for each member and scrape. A series that comes again starts the next page."""
    pages: list[Page] = []
    for line, (metric, labels, value) in found:
        series = " ".join(labels[name] for name in _SERIES_LABELS.get(metric, ()) if name in labels)
        if metric == CALLS and series not in (HAND_OVERS, *INVALID_WRITES):
            continue
        try:
            bound = float(labels["le"]) if metric.endswith("_bucket") else 0.0
        except (KeyError, ValueError):
            continue
        if math.isnan(bound) or not math.isfinite(value):
            continue
        key = (metric, printable(series), bound)
        name = member or printable(labels.get("pod") or labels.get("instance") or file)
        if name not in current or key in current[name].samples:
            current[name] = Page(name, file)
            pages.append(current[name])
        page = current[name]
        page.samples[key] = value
        page.lines.setdefault(metric, line)
        if metric == _ID:
            page.id = printable(labels.get("server_id", "")) or None
    pages = [page for page in pages if any(metric in MARKERS for metric in page.lines)]
    seen.pages += pages
    return bool(pages)


def buckets(page: Page, metric: str, peer: str = "", since: Page | None = None) -> list[tuple[float, float]]:
    """(upper bound, cumulative count) in order, less the earlier page's counts. Empty unless it reaches +Inf."""
    result, highest = [], 0.0
    for key in sorted(key for key in page.samples if key[:2] == (metric, peer)):
        highest = max(highest, page.samples[key] - (since.samples.get(key, 0) if since else 0))
        result.append((key[2], highest))
    return result if len(result) > 1 and result[-1][0] == math.inf else []


def quantile(share: float, histogram: list[tuple[float, float]]) -> float:
    """Seconds, interpolated inside the bucket as Prometheus's histogram_quantile does."""
    rank = share * histogram[-1][1]
    lower, below = 0.0, 0.0
    for bound, count in histogram[:-1]:
        if count >= rank and count > below:
            return lower + (bound - lower) * (rank - below) / (count - below)
        lower, below = bound, count
    return lower
