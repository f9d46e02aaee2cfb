"""The scores of a diagnostic test, overall and by subgroup.

Intervals are Clopper and Pearson's: with ten positives, Wilson's misses a sensitivity of 0.98 one
time in six. With groups they are taken at the effective sample size. With weights they are
those of `weighted_share`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from clinembed.errors import InputError
from clinembed.stats.flags import check_lengths, checked_flags
from clinembed.stats.intervals import Interval, check_alpha, clopper_pearson
from clinembed.stats.scores import Floats, checked_weights
from clinembed.stats.weighted import total, weighted_share

SCORES = ("sensitivity", "specificity", "ppv", "npv", "f1")
SMALLEST = 11  # the lowest count, other than 0, that a table of subgroups shows

Flags = NDArray[np.bool_]


def design_effect(hits: Flags, groups: NDArray[np.intp]) -> float:
    """How many times the grouping multiplies the variance of a share. Never below 1.

    Few errors say little about how errors cluster, so the estimate is averaged with the worst
    case, in which a group's reports all agree. That case weighs as much as one group with an error.
    """
    sizes, scored = np.bincount(groups), np.bincount(groups, weights=hits)
    worst, share = (sizes @ sizes) / len(hits), hits.mean()
    telling = min(np.count_nonzero(scored), np.count_nonzero(sizes - scored))
    if not telling:
        return float(worst)
    observed = np.sum((scored - share * sizes) ** 2) / (len(hits) * share * (1 - share))
    return max(1.0, float((telling * observed + worst) / (telling + 1)))


def _share(
    hits: Flags,
    among: Flags,
    groups: NDArray[np.intp],
    alpha: float,
    weights: Floats | None,
    possible: tuple[ArrayLike, ArrayLike] = (True, True),
) -> Interval:
    """`possible` marks the reports that another label would have made a hit, and a miss."""
    if not among.any():
        return Interval(np.nan, np.nan, np.nan)
    effect = design_effect(hits[among], groups[among])
    if weights is None:
        return clopper_pearson(float(hits[among].mean()), among.sum() / effect, alpha)
    right, wrong = (
        total(weights, among & hits, possible[0]),
        total(weights, among & ~hits, possible[1]),
    )
    return weighted_share(right, wrong, alpha, effect)


def group_numbers(groups: ArrayLike | None, reports: int) -> NDArray[np.intp]:
    if groups is None:
        return np.arange(reports)
    numbers = pd.factorize(np.asarray(groups, dtype=object))[0]
    if len(blank := np.flatnonzero(numbers < 0)):
        raise InputError(f"groups: position {blank[0]} is blank; give every report a group")
    return numbers


def share_of(
    flags: ArrayLike,
    groups: ArrayLike | None = None,
    alpha: float = 0.05,
    weights: ArrayLike | None = None,
) -> Interval:
    """The share of 1s, such as the prevalence among labelled reports, or an accuracy."""
    hits = checked_flags(flags, "flags")
    check_lengths(flags=hits, groups=groups)
    weights = None if weights is None else checked_weights(weights, len(hits))
    return _share(hits, np.ones_like(hits), group_numbers(groups, len(hits)), alpha, weights)


def diagnostic_scores(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    groups: ArrayLike | None = None,
    alpha: float = 0.05,
    weights: ArrayLike | None = None,
) -> pd.DataFrame:
    """Return `value`, `low` and `high` of sensitivity, specificity, ppv, npv and f1.

    Each value is its `numerator` over its `denominator`, and NaN where that is 0. `groups` names
    each report's patient, whose reports are then not taken as independent. `weights` say how many
    reports each stands for; the numerator and denominator still count the labelled ones.
    """
    truth, predicted = checked_flags(y_true, "y_true"), checked_flags(y_pred, "y_pred")
    check_lengths(y_true=truth, y_pred=predicted, groups=groups)
    check_alpha(alpha)
    weights = None if weights is None else checked_weights(weights, len(truth))
    numbers, rows = group_numbers(groups, len(truth)), []
    for score, (among, _) in counted_by(truth, predicted).items():
        hits, trials = int((truth == predicted)[among].sum()), int(among.sum())
        counts = (2 * hits, trials + hits) if score == "f1" else (hits, trials)
        rows.append((*score_of(score, truth, predicted, numbers, alpha, weights), *counts))
    columns = [*Interval._fields, "numerator", "denominator"]
    return pd.DataFrame(rows, index=pd.Index(SCORES, name="score"), columns=columns)


def score_of(
    score: str,
    truth: Flags,
    predicted: Flags,
    groups: NDArray[np.intp],
    alpha: float,
    weights: Floats | None,
) -> Interval:
    """One of `SCORES`, from arrays that have been checked."""
    among, possible = counted_by(truth, predicted)[score]
    share = _share(truth == predicted, among, groups, alpha, weights, possible)
    return f1_of(share) if score == "f1" else share


def f1_of(jaccard: Interval) -> Interval:
    """F1 is no share of reports, but it rises with one: the Jaccard index."""
    return Interval(*(2 * share / (1 + share) for share in jaccard))


def counted_by(truth: Flags, predicted: Flags) -> dict[str, tuple[Flags, tuple[Flags, Flags]]]:
    """For each score: the reports that it counts, and those that could be hits, and misses."""
    return {
        "sensitivity": (truth, (predicted, ~predicted)),
        "specificity": (~truth, (~predicted, predicted)),
        "ppv": (predicted, (predicted, predicted)),
        "npv": (~predicted, (~predicted, ~predicted)),
        "f1": (truth | predicted, (predicted, np.ones_like(truth))),
    }


def score_columns(scores: pd.DataFrame) -> dict[str, float]:
    """Lay out the frame of `diagnostic_scores` as one row: X, X_low and X_high for each score."""
    row: dict[str, float] = {}
    for score, *estimate in scores[list(Interval._fields)].itertuples():
        row |= Interval(*estimate).columns(score)
    return row


def suppressed_rows(
    counts: ArrayLike, smallest: int = SMALLEST, already: ArrayLike = False
) -> Flags:
    """Mark the rows that hold a small count, and enough others that subtraction gives none away."""
    table = np.asarray(counts)

    def small(values: NDArray[Any]) -> Flags:
        return (values > 0) & (values < smallest)

    hidden = np.logical_or(small(table).any(axis=1), already)
    while (exposed := small(table[hidden].sum(axis=0))).any():
        covering = np.flatnonzero(~hidden & table[:, exposed].any(axis=1))
        if not len(covering):  # the total is itself small, and any 0 shown would help to place it
            return np.ones_like(hidden)
        hidden[covering[np.argmin(table[covering].sum(axis=1))]] = True
    return hidden


def confusion(truth: ArrayLike, predicted: ArrayLike, classes: Sequence[Any]) -> pd.DataFrame:
    """Count the reports of each true class (a row) by their predicted class (a column)."""
    check_lengths(truth=truth, predicted=predicted)
    known, places = pd.Index(list(classes), dtype=object), []
    if not known.is_unique:
        raise InputError("classes: a class is listed twice; list each once")
    numbers = {name: number for number, name in enumerate(known)}
    for name, values in (("truth", truth), ("predicted", predicted)):
        found = [numbers.get(value, -1) for value in np.asarray(values, dtype=object)]
        if -1 in found:
            raise InputError(
                f"{name}: the value at position {found.index(-1)} is not among the classes. "
                "List it, or leave that report out."
            )
        places.append(np.array(found, dtype=np.intp))
    counts = np.zeros((len(known), len(known)), dtype=np.int64)
    np.add.at(counts, (places[0], places[1]), 1)
    return pd.DataFrame(counts, known.rename("truth"), known.rename("predicted"))
