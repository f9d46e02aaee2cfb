"""A finding's prevalence in a corpus, from a model's predictions and a labelled random sample."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from clinembed.errors import InputError
from clinembed.statistics.flags import check_lengths, checked_flags
from clinembed.statistics.intervals import Interval, check_alpha

_GRID = (np.arange(1000) + 0.5) / 1000


class _Stratum(NamedTuple):
    """The reports with one prediction: their share of the corpus, and their labels' counts."""

    weight: float
    positives: int
    negatives: int

    @property
    def posterior(self) -> tuple[float, float]:
        return self.positives + 0.5, self.negatives + 0.5

    @property
    def spread(self) -> float:
        a, b = self.posterior
        return self.weight * (a * b / (a + b + 1)) ** 0.5 / (a + b)

    @property
    def estimate(self) -> float:
        labelled = self.positives + self.negatives
        return self.weight * (self.positives / labelled if labelled else 0.5)


def _lower_limit(strata: list[_Stratum], tail: float) -> float:
    """A stratum in which no positive was seen may hold none, and so adds nothing."""
    seen = sorted((s for s in strata if s.positives and s.weight), key=lambda s: s.spread)
    if not seen:
        return 0.0
    # The narrower posterior is integrated over a grid, on which the wider one is then smooth.
    *narrow, wide = seen
    rest = sum(s.weight * special.betaincinv(*s.posterior, _GRID) for s in narrow)

    def excess(total: float) -> float:
        share = np.clip((total - rest) / wide.weight, 0, 1)
        return float(np.mean(special.betainc(*wide.posterior, share))) - tail

    return float(optimize.brentq(excess, 0, 1))


def estimate_prevalence(
    predicted: ArrayLike, sample_predicted: ArrayLike, sample_truth: ArrayLike, alpha: float = 0.05
) -> Interval:
    """Return the share of the corpus that is truly positive, as `.value`, `.low` and `.high`.

    The sample must be random, and its predictions those of a model that did not learn from it.
    It gives the share of true positives among predicted positives and among predicted negatives,
    each with a Jeffreys posterior. A stratum that the sample missed may hold any share.
    """
    corpus = checked_flags(predicted, "predicted")
    called = checked_flags(sample_predicted, "sample_predicted")
    truth = checked_flags(sample_truth, "sample_truth")
    check_lengths(sample_predicted=called, sample_truth=truth)
    check_alpha(alpha)
    if not len(corpus):
        raise InputError("predicted is empty; give a 0 or 1 for every report of the corpus")
    if not len(truth):
        raise InputError("the sample is empty; label some reports that were drawn at random")
    strata = []
    for call in (False, True):
        labels = truth[called == call]
        weight = float(np.mean(corpus == call))
        strata.append(_Stratum(weight, int(labels.sum()), int((~labels).sum())))
    mirrored = [_Stratum(s.weight, s.negatives, s.positives) for s in strata]
    value = sum(stratum.estimate for stratum in strata)
    low, high = _lower_limit(strata, alpha / 2), 1 - _lower_limit(mirrored, alpha / 2)
    return Interval(value, min(low, value), max(high, value))
