"""A metrics page as its server wrote it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .libraries import require

# The metric, its labels and its value.
Sample = tuple[str, dict[str, str], float]


def samples(page: str, metrics: tuple[str, ...]) -> Iterator[Sample]:
    """Line by line, so that other metrics cost no time and a bad line spoils no other."""
    parse = require("prometheus_client.parser").text_string_to_metric_families
    for line in page.splitlines():
        if line.startswith(metrics):
            with contextlib.suppress(ValueError, IndexError):
                yield from (one[:3] for family in parse(line) for one in family.samples if one.name in metrics)
