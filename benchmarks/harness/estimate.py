"""A median and how sure it is."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    median: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.median:.3f} ({self.low:.3f}–{self.high:.3f})"


def estimate(values: Sequence[float]) -> Estimate:
    """The sign test's interval, which assumes no distribution. Below six values it is the range."""
    ordered = sorted(values)
    count = len(ordered)

    def coverage(trimmed: int) -> float:
        return 1 - 2 * sum(math.comb(count, below) for below in range(trimmed + 1)) / (1 << count)

    trim = 0
    while coverage(trim + 1) >= CONFIDENCE:
        trim += 1
    return Estimate(statistics.median(ordered), ordered[trim], ordered[-1 - trim])


def ratio(ours: float, theirs: float) -> float:
    """Two zeros tie: neither sender had a bad gap."""
    if theirs == 0:
        return 1 if ours == 0 else math.inf
    return ours / theirs
