"""How well raters agree: the human figure that a model's score is read against.

Each function takes a row for each question and a column for each rater, missing where blank.
A rater is compared with the others alone, since a mean that includes them flatters them. The
others' mean is noisier than everyone's, so a model can pass this ceiling, most easily when the
raters are few.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

_FEWEST_TO_CORRELATE = 3


@dataclass(frozen=True)
class IntraclassCorrelation:
    """Two-way random effects, absolute agreement (Shrout and Fleiss 1979)."""

    single: float  # ICC(2,1): the reliability of one rater
    average: float  # ICC(2,k): the reliability of the raters' mean, which is the benchmark
    n_items: int  # the questions that every rater answered; only they are used
    n_raters: int


def rating_agreement(ratings: pd.DataFrame) -> pd.DataFrame:
    """Correlate each rater with the mean of the others: `rater`, `pearson`, `spearman`, `n`.

    A correlation is NaN on fewer than three shared questions, or where either side is constant.
    """
    rows = []
    for rater in ratings.columns:
        others = ratings.drop(columns=rater).mean(axis=1)
        both = pd.DataFrame({"own": ratings[rater], "others": others}, dtype=float).dropna()
        pearson, spearman = (
            both.corr(method, min_periods=_FEWEST_TO_CORRELATE).loc["own", "others"]
            for method in ("pearson", "spearman")
        )
        rows.append((rater, pearson, spearman, len(both)))
    return pd.DataFrame(rows, columns=["rater", "pearson", "spearman", "n"])


def intraclass_correlation(ratings: pd.DataFrame) -> IntraclassCorrelation:
    """Return the ICC; NaN without two raters and two complete questions that vary."""
    table = ratings.dropna(axis=1, how="all").dropna().to_numpy(dtype=float)
    n, k = table.shape
    if n < 2 or k < 2:
        return IntraclassCorrelation(np.nan, np.nan, n, k)
    items, raters = table.mean(axis=1, keepdims=True), table.mean(axis=0, keepdims=True)
    between_items = k * items.var(ddof=1)
    between_raters = n * raters.var(ddof=1)
    residual = ((table - items - raters + table.mean()) ** 2).sum() / ((n - 1) * (k - 1))
    signal, bias = between_items - residual, (between_raters - residual) / n
    single = _ratio(signal, between_items + (k - 1) * residual + k * bias)
    return IntraclassCorrelation(single, _ratio(signal, between_items + bias), n, k)


def agreement_summary(ratings: pd.DataFrame) -> pd.DataFrame:
    """The raters' mean correlations and their ICC, or no row unless two raters can be compared."""
    raters, icc = rating_agreement(ratings).dropna(), intraclass_correlation(ratings)
    rows = {
        "pearson": ("Pearson of a rater with the others' mean", raters["pearson"].mean()),
        "spearman": ("Spearman of a rater with the others' mean", raters["spearman"].mean()),
        "single": (f"ICC(2,1) on the {icc.n_items} pairs that all rated", icc.single),
        "average": ("ICC(2,k), the reliability of their mean", icc.average),
    }
    table = pd.DataFrame.from_dict(rows, "index", columns=["measure", "value"])
    table["raters"] = [len(raters), len(raters), icc.n_raters, icc.n_raters]
    return table if len(raters) else table.head(0)


def answer_agreement(answers: pd.DataFrame) -> pd.DataFrame:
    """Score each rater on the others' most frequent answer: `rater`, `accuracy`, `n`.

    Any of several tied answers is right, as it is for a model.
    """
    rows = []
    for rater in answers.columns:
        hits = []
        for own, others in zip(answers[rater], answers.drop(columns=rater).to_numpy(), strict=True):
            counts = Counter(answer for answer in others if pd.notna(answer))
            if pd.notna(own) and counts:
                hits.append(counts[own] == max(counts.values()))
        rows.append((rater, float(np.mean(hits)) if hits else np.nan, len(hits)))
    return pd.DataFrame(rows, columns=["rater", "accuracy", "n"])


def _ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator > 0 else np.nan
