"""The thesis's tests on the scores of folds (4.1.11), and Holm's correction.

Folds share training data, so these p-values are rough. They are given to mirror the thesis, and
decide nothing.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats

_DIGITS = 12  # equal scores that were summed in another order must still tie


def compare_folds(
    scores: pd.DataFrame, test: Callable[..., Any], by: str = "embedding", each: str = "metric"
) -> pd.DataFrame:
    """Apply a test of scipy's to the folds of every group in `by`, once for each metric.

    Repeats are averaged first. Returns `p`, and `p_holm` over the rows. Identical groups give 1.
    """
    p = {}
    for name, rows in scores.groupby(each, sort=False):
        samples = rows.pivot_table("value", by, "fold").round(_DIGITS).to_numpy()
        p[name] = 1.0 if (samples == samples[0]).all() else float(test(*samples).pvalue)
    return pd.DataFrame({each: list(p), "p": list(p.values()), "p_holm": holm(list(p.values()))})


def signed_rank(a: ArrayLike, b: ArrayLike) -> Any:
    """Wilcoxon's paired test, in which equal differences tie. Five folds cannot go below 0.0625."""
    return stats.wilcoxon(np.subtract(a, b).round(_DIGITS))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjust p-values so that the chance of any false alarm among them is held at alpha."""
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted
