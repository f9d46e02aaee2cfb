"""Scores of yes-or-no predictions."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit
from sklearn.metrics import precision_recall_curve

from clinembed.errors import InputError
from clinembed.params.corpus import Target

Floats = NDArray[np.float64]


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """Divide, giving zero where there is nothing to divide by."""
    bottom = np.asarray(bottom, dtype=np.float64)
    return (np.asarray(top) / np.where(bottom > 0, bottom, np.inf)).astype(np.float64, copy=False)


def weights_of(reports: pd.DataFrame) -> Floats | None:
    """How many reports each stands for, or None for a simple random sample."""
    return reports["weight"].to_numpy() if "weight" in reports else None


def weights_at(weights: Floats | None, rows: Any) -> Floats | None:
    return None if weights is None else weights[rows]


def heavy_weight(truth: NDArray[np.bool_], weights: Floats | None) -> float:
    """Return the greatest weight if it is over twice the usual positive's, and otherwise 0.

    A positive that such a sample happened to miss would count for far more than those it holds.
    """
    if weights is None or not truth.any() or weights.max() <= 2 * np.median(weights[truth]):
        return 0.0
    return float(weights.max())


def outcomes(
    truth: NDArray[np.bool_], predicted: NDArray[np.bool_], weights: Floats | None = None
) -> Floats:
    """Mark true positives, false positives and false negatives along a new last axis.

    Where `truth` is (reports, labels), a mark can be its report's weight.
    """
    marks = np.stack(
        [truth & predicted, ~truth & predicted, truth & ~predicted], axis=-1, dtype=np.float64
    )
    return marks if weights is None else marks * weights[:, None, None]


def f1(counts: Floats) -> Floats:
    return ratio(2 * counts[..., 0], counts[..., 0] + counts.sum(axis=-1))


def classification_scores(
    y_true: ArrayLike, y_pred: ArrayLike, weights: ArrayLike | None = None
) -> dict[str, float]:
    """Score 0/1 predictions, of one label or with a column for each of several.

    With several labels, `accuracy` asks that all be right, and `precision`, `recall` and `f1`
    are micro-averaged. `rowwise_f1` averages over reports and gives zero to one with no finding,
    so it cannot pass `rowwise_ceiling`. A score with nothing to divide by is zero.
    `weights` say how many reports each stands for.
    """
    truth, predicted = _flags(y_true, "y_true"), _flags(y_pred, "y_pred")
    if truth.shape != predicted.shape:
        raise InputError(f"y_true has the shape {truth.shape} but y_pred has {predicted.shape}")
    weights = None if weights is None else checked_weights(weights, len(truth))
    counts = outcomes(truth, predicted, weights)
    hits, false_alarms, misses = total = counts.sum(axis=(0, 1))
    scores = {
        "accuracy": np.average((truth == predicted).all(axis=1), weights=weights),
        "precision": ratio(hits, hits + false_alarms),
        "recall": ratio(hits, hits + misses),
        "f1": f1(total),
    }
    if truth.shape[1] > 1:
        scores |= {
            "micro_f1": f1(total),
            "macro_f1": f1(counts.sum(axis=0)).mean(),
            "rowwise_f1": np.average(f1(counts.sum(axis=1)), weights=weights),
            "rowwise_ceiling": np.average(truth.any(axis=1), weights=weights),
        }
    return {name: float(value) for name, value in scores.items()}


def _flags(values: ArrayLike, name: str) -> NDArray[np.bool_]:
    array = np.asarray(values)
    if array.ndim not in (1, 2) or not array.size or not np.isin(array, (0, 1)).all():
        raise InputError(f"{name} must be 0s and 1s, a row for each report; threshold it first")
    return array.astype(bool).reshape(len(array), -1)


def checked_weights(values: ArrayLike, reports: int) -> Floats:
    if np.shape(values) != (reports,):
        raise InputError(f"weights has the shape {np.shape(values)}; give one for each report")
    weights = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(np.float64)
    if len(wrong := np.flatnonzero(~np.isfinite(weights) | (weights <= 0))):
        raise InputError(
            f"weights: the value at position {wrong[0]} is not a number above 0. Give each report "
            "one over its chance of being drawn."
        )
    return weights


def best_threshold(
    truth: NDArray[np.bool_], probabilities: Floats, weights: Floats | None = None
) -> float:
    """Return the cut of highest F1, midway (in log-odds) between its two neighbouring scores.

    Of equally good cuts, the one nearest 0.5 wins, and 0.5 itself wherever it is as good.
    """
    levels, level = np.unique(probabilities, return_inverse=True)
    if len(levels) < 2 or not truth.any():
        return 0.5
    positives = truth if weights is None else truth * weights
    above = [np.bincount(level, weights=w)[::-1].cumsum()[-2::-1] for w in (positives, weights)]
    scores = 2 * above[0] / (above[1] + positives.sum())
    clipped = np.clip(levels, 1e-300, 1 - 1e-16)
    odds = np.log(clipped) - np.log1p(-clipped)
    middles = (odds[:-1] + odds[1:]) / 2
    best = np.flatnonzero(scores >= scores.max() - 1e-12)
    if ((levels[best] < 0.5) & (levels[best + 1] >= 0.5)).any():
        return 0.5
    cut = min(best, key=lambda i: abs(middles[i]))
    return float(
        np.clip(1 / (1 + np.exp(-middles[cut])), np.nextafter(levels[cut], 1), levels[cut + 1])
    )


def target_threshold(
    truth: NDArray[np.bool_], probabilities: Floats, target: Target, weights: Floats | None = None
) -> float:
    """Return the highest cut that has the sensitivity, or the lowest that has the PPV.

    If no cut has that PPV, the one with the highest is taken.
    """
    if not truth.any():
        return 0.5
    ppv, sensitivity, cuts = precision_recall_curve(truth, probabilities, sample_weight=weights)
    if target.sensitivity:
        at = np.flatnonzero(sensitivity[:-1] >= target.sensitivity - 1e-12)[-1]
    else:
        at = np.flatnonzero(ppv[:-1] >= min(target.ppv or 1, ppv[:-1].max()) - 1e-12)[0]
    return cut_below(cuts[at], probabilities)


def cut_below(score: float, scores: Floats) -> float:
    """Return a cut halfway, in log-odds, from a score down to the next one.

    That changes no decision among these scores, and leaves new reports some room.
    """
    if not (scores < score).any():
        return float(score)
    lower = scores[scores < score].max()
    middle = expit(logit(np.clip([lower, score], 1e-300, 1 - 1e-16)).mean())
    return float(np.clip(middle, np.nextafter(lower, 1), score))
