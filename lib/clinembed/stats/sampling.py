"""Scores that allow for how the labelled reports were chosen, and those that they cannot give.

Each function takes a frame with a row for every report, labelled or not:

| `group`     | The patient, or another unit whose reports are not independent |
| `truth`     | The label, where the report was tested |
| `predicted` | The model's answer, where it is known |
| `weight`    | How many reports a tested one stands for. Absent for a simple random sample |
| `stratum`   | The name of its stratum. Absent unless the labelled shares of strata differ |
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from clinembed.stats.diagnostics import SCORES, diagnostic_scores, score_columns
from clinembed.stats.intervals import Interval
from clinembed.stats.scores import heavy_weight, weights_of

# Sensitivity gets no single figure while one tested report stands for more than this share of the
# positives. Its bias is about a quarter of that share at most.
_MOST_FROM_ONE = 0.15
_UNKNOWN = Interval(np.nan, np.nan, np.nan)


def untested(reports: pd.DataFrame) -> pd.DataFrame:
    """Return the reports of each stratum that has no tested report to stand for it.

    A stratum no larger than the greatest weight is left out, since every interval allows for
    that many unseen reports.
    """
    if "stratum" not in reports:
        return reports.head(0)
    strata = reports.groupby("stratum")["truth"]
    large = ~(strata.transform("size") <= reports["weight"].max())
    return reports[strata.transform("count").eq(0) & large]


def _is_thin(reports: pd.DataFrame) -> bool:
    """Whether one more positive in a thinly labelled stratum would move sensitivity far."""
    if "stratum" not in reports:
        return False
    tested = reports.dropna(subset="truth")
    heavy = heavy_weight(tested["truth"].to_numpy(bool), weights_of(tested))
    return heavy > _MOST_FROM_ONE * float(tested["weight"] @ tested["truth"].astype(float))


def sample_scores(
    reports: pd.DataFrame, alpha: float = 0.05, every_positive: bool = False
) -> dict[str, float]:
    """Return X, X_low and X_high for each of `SCORES`, with NaN for what the labels cannot give.

    A score that untested reports bear on is unknown. Thinly labelled strata leave sensitivity
    and F1 their limits alone. With `every_positive`, no positive lies outside the sample.
    """
    tested = reports.dropna(subset="truth")
    answers = tested["truth"].to_numpy(bool), tested["predicted"].to_numpy(bool), tested["group"]
    scores = diagnostic_scores(*answers, alpha, weights_of(tested))
    if every_positive and "stratum" not in reports:
        scores.loc["sensitivity"] = diagnostic_scores(*answers, alpha).loc["sensitivity"]
    row = score_columns(scores)
    if len(calls := untested(reports)["predicted"]):
        known = {"ppv": calls.eq(False).all(), "npv": calls.eq(True).all()}
        for score in (score for score in SCORES if not known.get(score)):
            row |= _UNKNOWN.columns(score)
    elif _is_thin(reports):
        row |= {"sensitivity": np.nan, "f1": np.nan}
    return row


def to_label(reports: pd.DataFrame) -> list[dict[str, Any]]:
    """Return what would give every score a figure: a row for each stratum that lacks labels.

    It has the `stratum`, its `reports`, those `tested`, and how many `more` to label at random.
    """
    missed = set(untested(reports).get("stratum", ()))
    if not missed and not _is_thin(reports):
        return []
    # A heavy positive is luck, and the next labels may not repeat it, so it counts as a usual one.
    found = reports.loc[reports["truth"].eq(True), "weight"]
    heaviest, rows = max(_MOST_FROM_ONE * found.clip(upper=found.median()).sum(), 1), []
    for stratum, part in reports.groupby("stratum"):
        tested = int(part["truth"].count())
        if (more := math.ceil(len(part) / heaviest) - tested) > 0:
            rows.append({"stratum": stratum, "reports": len(part), "tested": tested, "more": more})
    return rows
