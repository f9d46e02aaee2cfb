"""A finding's prevalence in a corpus, from a model's predictions and a labelled random sample."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, special

from clinembed.errors import InputError
from clinembed.stats.diagnostics import design_effect, group_numbers
from clinembed.stats.flags import check_lengths, checked_flags
from clinembed.stats.intervals import Interval, check_alpha

_GRID = (np.arange(1000) + 0.5) / 1000
_BORROWED = 5  # the most labels that a rate taken from other reports counts for


class _Stratum(NamedTuple):
    """The reports with one prediction: their share of the corpus, and their labels' counts."""

    weight: float
    positives: float
    negatives: float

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
        return self.weight * self.positives / labelled if labelled else np.nan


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
    predicted: ArrayLike,
    sample_predicted: ArrayLike,
    sample_truth: ArrayLike,
    alpha: float = 0.05,
    groups: ArrayLike | None = None,
) -> Interval:
    """Return the share of the corpus that is truly positive, as `.value`, `.low` and `.high`.

    The sample must be random, and its predictions those of a model that did not learn from it.
    It gives the share of true positives among predicted positives and among predicted negatives,
    each with a Jeffreys posterior. If it lacks either, those reports may hold any share, and the
    value is NaN. `groups` names each sampled report's patient.
    """
    corpus = checked_flags(predicted, "predicted")
    called = checked_flags(sample_predicted, "sample_predicted")
    truth = checked_flags(sample_truth, "sample_truth")
    check_lengths(sample_predicted=called, sample_truth=truth, groups=groups)
    check_alpha(alpha)
    if not len(corpus):
        raise InputError("predicted is empty; give a 0 or 1 for every report of the corpus")
    if not len(truth):
        raise InputError("the sample is empty; label some reports that were drawn at random")
    sample = pd.DataFrame({"truth": truth, "group": group_numbers(groups, len(truth))})
    strata = [
        _stratum(float(np.mean(corpus == call)), sample[called == call])
        for call in np.unique(corpus)
    ]
    return _combined(strata, alpha)


def stratified_prevalence(
    reports: pd.DataFrame, alpha: float = 0.05, whole: pd.DataFrame | None = None
) -> Interval:
    """The same from a frame as `sampling` describes it: any strata are divided by the prediction.

    A part without a label borrows the rate of the reports most like it. If `reports` are a
    subgroup, it looks among the `whole`.
    """
    keys, strata = [key for key in ("stratum", "predicted") if key in reports], []
    sample = (reports if whole is None else whole).dropna(subset="truth")
    for _, part in reports.groupby(keys):
        labelled, most = part.dropna(subset="truth"), np.inf
        if labelled.empty:
            same = sample[keys] == part[keys].iloc[0]
            alike = (sample[rows] for rows in (same.all(axis=1), *map(same.get, keys)))
            labelled, most = next(filter(len, alike), sample), _BORROWED
        strata.append(_stratum(len(part) / len(reports), labelled, most))
    return _combined(strata, alpha)


def _stratum(share: float, labelled: pd.DataFrame, most: float = np.inf) -> _Stratum:
    """Labels count for less where their weights differ (Kish), or where they share patients."""
    if labelled.empty:
        return _Stratum(share, 0, 0)
    truth = labelled["truth"].to_numpy(bool)
    weights = np.ones(len(truth)) * np.asarray(labelled.get("weight", 1.0))
    effect = design_effect(truth, group_numbers(labelled["group"], len(truth)))
    size = min(weights.sum() ** 2 / (weights @ weights) / effect, most)
    rate = float(np.average(truth, weights=weights))
    return _Stratum(share, rate * size, (1 - rate) * size)


def _combined(strata: list[_Stratum], alpha: float) -> Interval:
    mirrored = [_Stratum(s.weight, s.negatives, s.positives) for s in strata]
    value = sum(stratum.estimate for stratum in strata)
    low, high = _lower_limit(strata, alpha / 2), 1 - _lower_limit(mirrored, alpha / 2)
    return Interval(value, float(np.fmin(low, value)), float(np.fmax(high, value)))
