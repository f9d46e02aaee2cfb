"""Bootstraps over independent items: term pairs and cloze prompts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from clinembed.stats.intervals import Interval, percentile_interval
from clinembed.stats.scores import Floats


def pearson(x: Floats, y: Floats) -> Floats:
    """Correlate along the last axis. A constant gives NaN."""
    varies = (np.ptp(x, axis=-1) > 0) & (np.ptp(y, axis=-1) > 0)
    x, y = x - x.mean(axis=-1, keepdims=True), y - y.mean(axis=-1, keepdims=True)
    spread = np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1))
    return (x * y).sum(axis=-1) / np.where(varies, spread, np.nan)


def spearman(x: Floats, y: Floats) -> Floats:
    return pearson(rankdata(x, axis=-1), rankdata(y, axis=-1))


def resample_weights(n: int, resamples: int, seed: int) -> Floats:
    """How often each item is drawn, in each resample."""
    draws = np.random.default_rng(seed).integers(n, size=(resamples, n))
    flat = (draws + n * np.arange(resamples)[:, None]).ravel()
    return np.bincount(flat, minlength=resamples * n).reshape(resamples, n).astype(np.float64)


def resampled_ranks(values: Floats, weights: Floats) -> Floats:
    """Each item's mid-rank within each resample, from one sort instead of one a resample."""
    order = np.argsort(values, kind="stable")
    first, past = (np.searchsorted(values[order], values, side) for side in ("left", "right"))
    below = np.zeros((len(weights), len(values) + 1))
    np.cumsum(weights.take(order, axis=1), axis=1, out=below[:, 1:])
    return (below.take(first, axis=1) + below.take(past, axis=1) + 1) / 2


def weighted_pearson(x: Floats, y: Floats, weights: Floats) -> Floats:
    def mean(a: Floats, b: Floats | None = None) -> Floats:
        product = a if b is None else a * b
        total = weights @ product if product.ndim == 1 else np.einsum("ij,ij->i", weights, product)
        return total / weights.shape[1]

    mean_x, mean_y = mean(x), mean(y)
    var_x, var_y = mean(x, x) - mean_x**2, mean(y, y) - mean_y**2
    spread = np.where((var_x > 1e-12) & (var_y > 1e-12), var_x * var_y, np.nan) ** 0.5
    return (mean(x, y) - mean_x * mean_y) / spread


class PairBootstrap:
    """Correlations of several embeddings with the ratings, on the same resamples of the pairs."""

    def __init__(
        self, ratings: Floats, cosines: Sequence[Floats], resamples: int, seed: int
    ) -> None:
        weights = resample_weights(len(ratings), resamples, seed)
        rating_ranks = resampled_ranks(ratings, weights)
        self._observed = {
            "pearson": np.array([pearson(cosine, ratings) for cosine in cosines]),
            "spearman": np.array([spearman(cosine, ratings) for cosine in cosines]),
        }
        ranks = (resampled_ranks(cosine, weights) for cosine in cosines)
        self._resampled = {
            "pearson": np.array([weighted_pearson(c, ratings, weights) for c in cosines]),
            "spearman": np.array([weighted_pearson(r, rating_ranks, weights) for r in ranks]),
        }

    def contrast(self, weights: ArrayLike, alpha: float, kind: str = "spearman") -> Interval:
        """A weighted sum of the embeddings' correlations: one of them, or a difference."""
        signs = np.asarray(weights, dtype=np.float64)
        used = signs != 0
        observed = signs[used] @ self._observed[kind][used]
        if np.isnan(observed):
            return Interval(np.nan, np.nan, np.nan)
        return percentile_interval(observed, signs[used] @ self._resampled[kind][used], alpha)


def mean_interval(values: ArrayLike, alpha: float, resamples: int, seed: int) -> Interval:
    """A mean with its interval. Given per-item differences of two models, it is paired."""
    items = np.asarray(values, dtype=np.float64)
    resampled = resample_weights(len(items), resamples, seed) @ items / len(items)
    return percentile_interval(items.mean(), resampled, alpha)
