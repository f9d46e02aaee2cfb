"""The interval of a share among reports that stand for unequal numbers of others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from clinembed.stats.intervals import Interval
from clinembed.stats.scores import Floats


class Total(NamedTuple):
    """A weighted count, and the weight of the heaviest report that might have added to it."""

    value: float
    variance: float
    unseen: float


def total(
    weights: Floats, counted: ArrayLike, possible: ArrayLike = True, times: ArrayLike = 1
) -> Total:
    """With `times`, it is what so many times the reports would give, if they were like these."""
    own, each = np.where(counted, weights, 0), weights / np.asarray(times)
    unseen = np.max(each, where=np.asarray(possible), initial=0) or each.max()
    return Total(own.sum(), own @ each, unseen)


def _lower_limit(hits: Total, misses: Total, tail: float, inflation: float) -> float:
    if not hits.value:
        return 0.0
    a, b = hits.value, misses.value + misses.unseen * inflation
    a_variance = hits.variance * inflation
    b_variance = misses.variance * inflation + (misses.unseen * inflation) ** 2
    # The ratio of two gamma variables, each divided by its scale, follows from a beta variable.
    x = special.betaincinv(a * a / a_variance, b * b / b_variance, tail)
    top = x * a_variance / a
    return float(top / (top + (1 - x) * b_variance / b))


def weighted_share(hits: Total, misses: Total, alpha: float, inflation: float = 1.0) -> Interval:
    """Hits over hits and misses. With equal weights the interval is Clopper and Pearson's.

    Each count is taken for a gamma variable, and each limit allows for one more report against it,
    of the greatest weight (after Fay and Feuer 1997). A thinly drawn stratum in which no error
    turned up thus still widens the interval. `inflation` multiplies the variances.
    """
    if not hits.value + misses.value:
        return Interval(np.nan, np.nan, np.nan)
    value = float(hits.value / (hits.value + misses.value))
    low = _lower_limit(hits, misses, alpha / 2, inflation)
    high = 1 - _lower_limit(misses, hits, alpha / 2, inflation)
    return Interval(value, min(low, value), max(high, value))
