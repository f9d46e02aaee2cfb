"""Scores of numbers and of ordered classes, and the share of reports that need no reading.

Each function takes a frame with a row for each tested report. It has the report's `group`, and its
`weight` unless the reports are a simple random sample.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from clinembed.params.schema import Statistics
from clinembed.stats.diagnostics import share_of
from clinembed.stats.intervals import Interval, percentile_interval
from clinembed.stats.scores import Floats, weights_of

NUMBER_SCORES = " ".join(
    f"{score} {score}_low {score}_high"
    for score in ("exact", "exact_if_stated", "within", "median_error")
)
UNREAD_SCORES = (
    "unread unread_low unread_high unread_accuracy unread_accuracy_low unread_accuracy_high"
)
NO_FINDING = "(no finding)"  # stands beside the classes of a label with `only_if`
UNKNOWN = Interval(np.nan, np.nan, np.nan)


def share(reports: pd.DataFrame, flags: ArrayLike, alpha: float) -> Interval:
    """Return the share of the reports that are flagged."""
    if reports.empty:
        return UNKNOWN
    return share_of(np.asarray(flags, bool), reports["group"], alpha, weights_of(reports))


def _weights(reports: pd.DataFrame) -> Floats:
    return np.asarray(reports.get("weight", np.ones(len(reports))), dtype=np.float64)


def bootstrapped(
    reports: pd.DataFrame, statistic: Callable[[Floats], float], settings: Statistics, seed: int = 0
) -> Interval:
    """Return a statistic of the reports' weights, with its interval over resampled groups."""
    group, names = pd.factorize(reports["group"])
    weights, rng = _weights(reports), np.random.default_rng(seed)
    with np.errstate(invalid="ignore"):
        if len(names) < 2 or np.isnan(value := statistic(weights)):
            return UNKNOWN
        draws = (rng.integers(len(names), size=len(names)) for _ in range(settings.resamples))
        found = [statistic(weights * np.bincount(d, minlength=len(names))[group]) for d in draws]
    return percentile_interval(value, np.array(found), settings.alpha)


def weighted_kappa(reports: pd.DataFrame, settings: Statistics) -> Interval:
    """Return Cohen's kappa with quadratic weights. `truth` and `predicted` are classes' places."""
    truth, predicted = reports[["truth", "predicted"]].to_numpy(float).T

    def kappa(weights: Floats) -> float:
        p = weights / weights.sum()
        by_chance = p @ truth**2 + p @ predicted**2 - 2 * (p @ truth) * (p @ predicted)
        return 1 - p @ (truth - predicted) ** 2 / by_chance if by_chance > 1e-12 else np.nan

    return bootstrapped(reports, kappa, settings)


def agrees(reports: pd.DataFrame, tolerance: float = 0.0) -> NDArray[np.bool_]:
    """Mark where `predicted` is within the tolerance of `truth`, or neither has a value."""
    return np.isclose(reports["predicted"], reports["truth"], 1e-6, tolerance, equal_nan=True)


def number_scores(
    reports: pd.DataFrame, tolerance: float, settings: Statistics
) -> dict[str, float]:
    """Return the shares that are `exact` and `within` the tolerance, and the `median_error`.

    "Not stated" counts as an answer. `exact_if_stated` leaves out the reports whose truth it is,
    and the median error all those where either side has no value.
    """
    stated = reports.dropna(subset="truth")
    errors = reports.assign(error=(reports["predicted"] - reports["truth"]).abs().round(9))
    errors = errors.dropna(subset="error").sort_values("error")
    sizes = errors["error"].to_numpy()

    def median(weights: Floats) -> float:
        total = weights.cumsum()
        return float(
            sizes[np.searchsorted(total, total[-1] * (0.5 + np.array([-1e-9, 1e-9])))].mean()
        )

    return (
        share(reports, agrees(reports), settings.alpha).columns("exact")
        | share(stated, agrees(stated), settings.alpha).columns("exact_if_stated")
        | share(reports, agrees(reports, tolerance), settings.alpha).columns("within")
        | bootstrapped(errors, median, settings).columns("median_error")
    )


def swap_test(reports: pd.DataFrame, gains: Floats, resamples: int) -> float:
    """Return p for one model's gain over another on each report, by swapping whole groups."""
    totals = np.bincount(pd.factorize(reports["group"])[0], _weights(reports) * gains)
    totals = totals[totals != 0]
    swapped = np.random.default_rng(0).choice([-1.0, 1.0], (resamples, len(totals))) @ totals
    return float((np.sum(np.abs(swapped) >= abs(totals.sum()) - 1e-9) + 1) / (resamples + 1))


def unread_cut(reports: pd.DataFrame, accuracy: float) -> float | None:
    """Return the lowest `confidence` from which the reports are `right` with this accuracy.

    Too few to hold one error at that accuracy show nothing, so there may be no such cut.
    """
    reports = reports[reports["asked"]] if "asked" in reports else reports
    weights = _weights(reports)
    counts = pd.DataFrame(
        {"reports": 1, "all": weights, "right": weights * reports["right"].to_numpy(float)}
    )
    above = counts.groupby(reports["confidence"].to_numpy()).sum()[::-1].cumsum()
    enough = above["reports"] * (1 - accuracy) >= 1 - 1e-9
    cuts = above.index[enough & (above["right"] >= accuracy * above["all"] - 1e-9)]
    return float(cuts.min()) if len(cuts) else None


def with_unread(reports: pd.DataFrame, fold: int, accuracy: float) -> pd.DataFrame:
    """Return one fold's reports, marked `unread` by the cut that the other folds give."""
    own, cut = (
        reports[reports["fold"] == fold],
        unread_cut(reports[reports["fold"] != fold], accuracy),
    )
    return own.assign(unread=own["confidence"] >= (np.inf if cut is None else cut))


def unread_scores(reports: pd.DataFrame, alpha: float) -> dict[str, float]:
    """Return the share that is coded `unread`, and the `unread_accuracy` among those.

    Reports that were not `asked`, for lack of the label's finding, do not count.
    """
    reports = reports[reports["asked"]] if "asked" in reports else reports
    coded = reports[reports["unread"]]
    accuracy = share(coded, coded["right"], alpha).columns("unread_accuracy")
    return share(reports, reports["unread"], alpha).columns("unread") | accuracy
