"""The thesis's tests on the scores of folds (4.1.11), and Holm's correction.

Folds share training data, so these p-values are rough. They are given to mirror the thesis, and
decide nothing.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats


def _rounded(scores: ArrayLike) -> NDArray[np.float64]:
    """Equal scores that were summed in another order must still tie."""
    return np.asarray(scores, dtype=np.float64).round(12)


def kruskal_wallis(samples: Sequence[ArrayLike]) -> float:
    """Return p for three or more models. Identical scores give 1."""
    rounded = [_rounded(sample) for sample in samples]
    return float(stats.kruskal(*rounded).pvalue) if np.ptp(np.concatenate(rounded)) else 1.0


def rank_sum(a: ArrayLike, b: ArrayLike) -> float:
    """Wilcoxon's unpaired test. With five folds a side, its smallest p is 0.008."""
    a, b = _rounded(a), _rounded(b)
    return float(stats.mannwhitneyu(a, b).pvalue) if np.ptp(np.concatenate([a, b])) else 1.0


def signed_rank(a: ArrayLike, b: ArrayLike) -> float:
    """Wilcoxon's paired test. With five folds, its smallest p is 0.0625."""
    differences = _rounded(_rounded(a) - _rounded(b))
    return float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjust p-values so that the chance of any false alarm among them is held at alpha."""
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted
