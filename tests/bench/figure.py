"""What a benchmark reports, and how large it runs."""

import os
from typing import NamedTuple

# REMEDY_BENCH_SCALE=0.05 tries the benchmarks out quickly. The limits are meant for full size.
SCALE = float(os.environ.get("REMEDY_BENCH_SCALE", "1"))
ROUNDS = max(1, round(3 * SCALE))


class Figure(NamedTuple):
    """`limit` is the most that value / baseline may be; without a baseline, the most that the value may be."""

    name: str
    value: float
    unit: str
    baseline: float | None = None
    baseline_name: str = ""
    limit: float | None = None

    @property
    def ratio(self):
        return None if self.baseline is None else self.value / self.baseline

    @property
    def passed(self):
        return self.limit is None or (self.value if self.baseline is None else self.ratio) <= self.limit

    def __str__(self):
        text = f"{self.name}: {self.value:.4g} {self.unit}".rstrip()
        if self.baseline is not None:
            text += f"; {self.baseline_name or 'baseline'}: {self.baseline:.4g} {self.unit}; ratio {self.ratio:.3g}"
        if self.limit is not None:
            text += f"; limit {self.limit:.3g}: {'ok' if self.passed else 'PAST THE LIMIT'}"
        return text
