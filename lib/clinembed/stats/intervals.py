"""An estimate with its interval."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from clinembed.errors import InputError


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


def clopper_pearson(share: float, trials: float, alpha: float = 0.05) -> Interval:
    """A share with the exact binomial interval. `trials` may be an effective, fractional number."""
    hits, misses = share * trials, (1 - share) * trials
    low = special.betaincinv(hits, misses + 1, alpha / 2) if hits else 0.0
    high = special.betaincinv(hits + 1, misses, 1 - alpha / 2) if misses else 1.0
    return Interval(float(share), float(low), float(high))


def check_alpha(alpha: float) -> None:
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise InputError(f"alpha is {alpha!r}; give a number between 0 and 1, such as 0.05")
