"""A finding's prevalence in a corpus, from a model's predictions and a labelled random sample."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, special

from clinembed.errors import InputError
from clinembed.statistics.flags import check_lengths, checked_flags
from clinembed.statistics.intervals import Interval, check_alpha

_GRID = (np.arange(1000) + 0.5) / 1000


class _Stratum(NamedTuple):
    """The reports with one prediction: their share of the corpus, and their labels' counts."""

    weight: float
    positives: float
    negatives: float
    guess: float = 0.5  # its share of positives, if it has no label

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
        return self.weight * (self.positives / labelled if labelled else self.guess)


def _lower_limit(strata: list[_Stratum], tail: float) -> float:
    """A stratum in which no positive was seen may hold none, and so adds nothing."""
    seen = sorted((s for s in strata if s.positives and s.weight), key=lambda s: s.spread)
    if not seen:
        return 0.0
    # The narrower posteriors are integrated over a grid, on which the widest is then smooth.
    # They are independent, so each takes the grid in an order of its own.
    *narrow, wide = seen
    rng = np.random.default_rng(0)
    grids = (_GRID, *(rng.permutation(_GRID) for _ in narrow[1:]))
    rest = sum(
        s.weight * special.betaincinv(*s.posterior, grid)
        for s, grid in zip(narrow, grids, strict=False)
    )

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
    return _combined(strata, alpha)


def stratified_prevalence(reports: pd.DataFrame, alpha: float = 0.05) -> Interval:
    """The same for a sample drawn in strata, each of which is divided again by the prediction.

    `reports` has every report's `stratum` and what is `predicted`, and the sample's `truth` and
    `weight`. A part that the sample missed may hold any share, and is guessed from the sampled
    reports with its prediction.
    """
    strata = []
    for _, alike in reports.groupby("predicted"):
        guess = _share_and_size(alike)[0]
        for _, part in alike.groupby("stratum"):
            share, size = _share_and_size(part)
            strata.append(
                _Stratum(len(part) / len(reports), share * size, (1 - share) * size, guess)
            )
    return _combined(strata, alpha)


def _share_and_size(reports: pd.DataFrame) -> tuple[float, float]:
    """The labelled reports' weighted share of positives, and their effective number (Kish's)."""
    known = reports["truth"].notna().to_numpy()
    if not known.any():
        return 0.5, 0.0
    truth, weights = (reports[name].to_numpy()[known].astype(float) for name in ("truth", "weight"))
    return float(np.average(truth, weights=weights)), weights.sum() ** 2 / (weights @ weights)


def _combined(strata: list[_Stratum], alpha: float) -> Interval:
    mirrored = [_Stratum(s.weight, s.negatives, s.positives) for s in strata]
    value = sum(stratum.estimate for stratum in strata)
    low, high = _lower_limit(strata, alpha / 2), 1 - _lower_limit(mirrored, alpha / 2)
    return Interval(value, min(low, value), max(high, value))
