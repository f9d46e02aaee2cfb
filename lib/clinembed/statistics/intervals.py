"""An estimate with its interval."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def percentile_interval(value: float, resampled: NDArray[np.float64], alpha: float) -> Interval:
    """Resamples in which the statistic is undefined, such as a constant column, do not count."""
    low, high = np.nanquantile(resampled, [alpha / 2, 1 - alpha / 2])
    return Interval(float(value), float(low), float(high))


def wilson(successes: int, trials: int, alpha: float = 0.05) -> Interval:
    """A share with Wilson's interval, which stays honest at 0% and 100%."""
    low, high = stats.binomtest(successes, trials).proportion_ci(1 - alpha, method="wilson")
    return Interval(successes / trials, float(low), float(high))
