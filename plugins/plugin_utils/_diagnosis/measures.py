"""Turns scrapes into figures. Two scrapes of one process describe the time between them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .._base.tables import listed
from .observations import Measure, Observations, Page, Reading
from .parsers import metrics
from .thresholds import Thresholds

# With fewer observations than this, a 99th percentile is one outlier.
MIN_SAMPLES = 10
MIN_SLOW_SAMPLES = 3

_DISK = {
    "fsync_p99_ms": (metrics.FSYNC, "WAL fsync"),
    "backend_commit_p99_ms": (metrics.COMMIT, "Backend commit"),
}


@dataclass(frozen=True)
class Window:
    """A member's latest scrape, and an earlier one of the same process if there is one."""

    last: Page
    first: Page | None

    @property
    def basis(self) -> str:
        if not self.first:
            return "since the process started"
        if self.first.time and self.last.time:
            return f"in the last {self.last.time - self.first.time:.0f} s"
        return "between two scrapes"

    def growth(self, metric: str, series: str = "") -> float | None:
        now, earlier = self.last.value(metric, series), self.first.value(metric, series) if self.first else None
        return None if now is None or earlier is None else now - earlier


def windows(pages: list[Page]) -> list[Window]:
    processes: dict[object, list[Page]] = {}
    for page in pages:
        started = page.value(metrics.STARTED)
        named = page.id or (page.member if page.member != page.file else "")
        processes.setdefault((named, started) if started else id(page), []).append(page)
    result = []
    for scrapes in processes.values():
        scrapes.sort(key=lambda page: (page.time or 0, _work_done(page)))
        first, last = scrapes[0], scrapes[-1]
        two = first is not last and (last.time or _work_done(first) < _work_done(last))
        result.append(Window(last, first if two else None))
    return result


def _work_done(page: Page) -> float:
    return sum(value for key, value in page.samples.items() if key[0].endswith("_bucket"))


def reading(page: Page) -> Reading:
    def whole(metric: str) -> int | None:
        return int(page.value(metric) or 0) or None

    def flag(metric: str) -> bool | None:
        return None if page.value(metric) is None else bool(page.value(metric))

    leaderless = page.value(metrics.HAS_LEADER) == 0
    return Reading(
        page.member,
        page.place(metrics.HAS_LEADER if leaderless else metrics.SIZE),
        id=page.id,
        is_leader=flag(metrics.IS_LEADER),
        is_learner=flag(metrics.IS_LEARNER),
        has_leader=flag(metrics.HAS_LEADER),
        db_size=whole(metrics.SIZE) or whole(metrics.OLD_SIZE),
        db_size_in_use=whole(metrics.IN_USE),
        quota=whole(metrics.QUOTA),
    )


def disk(all_windows: list[Window], limits: Thresholds, seen: Observations) -> Iterator[Measure]:
    for name, (metric, title) in _DISK.items():
        limit, too_few = getattr(limits, name), []
        for window in all_windows:
            page = window.last
            if not (histogram := metrics.buckets(page, metric, since=window.first)):
                continue
            count, p99 = histogram[-1][1], _p99_ms(histogram)
            slow = count - max((below for bound, below in histogram if 1000 * bound <= limit), default=0)
            if count >= MIN_SAMPLES and (p99 <= limit or slow >= MIN_SLOW_SAMPLES):
                yield Measure(name, p99, page.member, metric.removesuffix("_bucket"), page.place(metric), window.basis)
            else:
                too_few.append(window)
        if too_few:
            names = listed([window.last.member for window in too_few])
            lifetime = max(_p99_ms(metrics.buckets(window.last, metric)) for window in too_few)
            hint = f" Since the start, the worst p99 is {lifetime:.1f} ms." if too_few[0].first else ""
            seen.cannot_tell(f"{title} latency of {names}: too few samples {too_few[0].basis}.{hint}")


def _p99_ms(histogram: list[tuple[float, float]]) -> float:
    return 1000 * metrics.quantile(0.99, histogram)


def round_trips(window: Window) -> Iterator[Measure]:
    page, metric = window.last, metrics.ROUND_TRIP
    for peer in sorted({key[1] for key in page.samples if key[0] == metric}):
        recent, lifetime = metrics.buckets(page, metric, peer, window.first), metrics.buckets(page, metric, peer)
        # etcd records a round trip only every 30 s.
        histogram, basis = (recent, window.basis) if recent and recent[-1][1] else (lifetime, Window(page, None).basis)
        if histogram and histogram[-1][1]:
            median, name = 1000 * metrics.quantile(0.5, histogram), metric.removesuffix("_bucket")
            yield Measure("peer_round_trip_ms", median, page.member, name, page.place(metric), f"to {peer}, {basis}")
