"""Means with 95% intervals, and comparisons paired by seed. None is a value that a run did not reach."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..report.figure import number

Samples = Sequence[float | None]


@dataclass(frozen=True)
class Estimate:
    """The mean of the `count` runs that had a value. `missing` more had none. One run gives no interval."""

    mean: float | None
    low: float | None
    high: float | None
    count: int
    missing: int = 0

    def above(self, bound: float) -> bool:
        """Whether the whole interval lies above `bound`. Never when runs are missing: they bias the mean."""
        return not self.missing and self.low is not None and self.low > bound

    def below(self, bound: float) -> bool:
        return not self.missing and self.high is not None and self.high < bound

    def __str__(self) -> str:
        if self.mean is None:
            return "not reached"
        text = number(self.mean)
        if self.low is not None:
            text += f" ({number(self.low)} to {number(self.high)})"
        return text + (
            f", not reached in {self.missing} of {self.count + self.missing}" if self.missing else ""
        )


def estimate(samples: Iterable[float | None]) -> Estimate:
    """The mean, with Student's interval."""
    from scipy.special import stdtrit

    every = list(samples)
    known = [value for value in every if value is not None]
    count, missing = len(known), len(every) - len(known)
    mean = statistics.fmean(known) if known else None
    if mean is None or count == 1:
        return Estimate(mean, None, None, count, missing)
    half = float(stdtrit(count - 1, 0.975)) * statistics.stdev(map(float, known)) / math.sqrt(count)
    return Estimate(mean, mean - half, mean + half, count, missing)


def difference(ours: Samples, theirs: Samples) -> Estimate:
    """The mean of ours - theirs. Both are in the same order of seeds."""
    return estimate(None if a is None or b is None else a - b for a, b in zip(ours, theirs, strict=True))


def seeds_needed(change: Estimate) -> int | None:
    """About how many seeds would show a difference of this mean and spread, in four sweeps of five."""
    from scipy.special import stdtrit

    if not change.mean or change.high is None:
        return None
    spread = (change.high - change.mean) * math.sqrt(change.count) / float(stdtrit(change.count - 1, 0.975))
    # The normal quantiles of 97.5% and 80%, with Guenther's correction for estimating the spread.
    return max(math.ceil(((1.96 + 0.84) * spread / change.mean) ** 2 + 1.96**2 / 2), change.count + 1)


def ratio(ours: Samples, theirs: Samples) -> Estimate:
    """The geometric mean of ours / theirs. A pair with a value that is not positive counts as missing."""
    pairs = zip(ours, theirs, strict=True)
    logs = estimate(math.log(a / b) if a and b and a > 0 and b > 0 else None for a, b in pairs)
    mean, low, high = (None if log is None else math.exp(log) for log in (logs.mean, logs.low, logs.high))
    return Estimate(mean, low, high, logs.count, logs.missing)


def times(ratios: Mapping[str, Estimate]) -> str:
    """Several ratios in words, each after the name of its case."""
    return "; ".join(f"{case}: {found} times" for case, found in ratios.items())
