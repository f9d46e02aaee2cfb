"""How far the test answers so far pin a model's scores down, and how many more would."""

import bisect
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from clinembed.annotation.strata import Strata
from clinembed.stats.diagnostics import counted_by, f1_of
from clinembed.stats.intervals import Interval
from clinembed.stats.sampling import sample_scores
from clinembed.stats.weighted import total, weighted_share

SHOWN = ("ppv", "sensitivity", "f1")


class Progress(NamedTuple):
    """`more` is 0 once the goal is met, and None if the whole pool would not meet it."""

    score: Interval
    more: int | None


class Stop(NamedTuple):
    """The `answers` still to give, or None if that cannot be told, and whether they will do."""

    answers: int | None
    meets_goal: bool


def progress(
    strata: Strata,
    rows: Sequence[int],
    truth: ArrayLike,
    predicted: ArrayLike,
    goal: float,
    alpha: float = 0.05,
    min_positives: int = 0,
) -> dict[str, Progress]:
    """Score the reports that test, at these `rows`, toward an interval's half-width of `goal`.

    No score meets its goal before the draws hold `min_positives`. The forecast takes further draws
    to be like those so far in each stratum. A score that has nothing to count yet is left out, and
    so are all until each stratum has an answer.
    """
    names, cell = np.unique(strata.cells, return_inverse=True)
    drawn, to_come = cell[list(rows)], cell[strata.order[~np.isin(strata.order, rows)]]
    if {name[0] for name in names[to_come]} - {name[0] for name in names[drawn]} or not len(rows):
        return {}
    known, called = np.asarray(truth, dtype=bool), np.asarray(predicted, dtype=bool)
    weights, right, counted = strata.weights(rows), known == called, counted_by(known, called)
    so_far = np.bincount(drawn)[drawn]

    def growth(more: int) -> NDArray[np.float64]:
        return 1 + np.bincount(to_come[:more], minlength=len(names))[drawn] / so_far

    def forecast(score: str, more: int) -> Interval:
        (among, possible), times = counted[score], growth(more)
        hits = total(weights, among & right, possible[0], times)
        share = weighted_share(hits, total(weights, among & ~right, possible[1], times), alpha)
        return f1_of(share) if score == "f1" else share

    def meets_goal(score: str, more: int) -> bool:
        _, low, high = forecast(score, more)
        return (high - low) / 2 <= goal and growth(more) @ known >= min_positives

    def needed(score: str) -> int | None:
        more = bisect.bisect_left(range(len(to_come) + 1), True, key=partial(meets_goal, score))
        return more if more <= len(to_come) else None

    return {s: Progress(forecast(s, 0), needed(s)) for s in SHOWN if counted[s][0].any()}


def reported_scores(
    strata: Strata, rows: Sequence[int], truth: ArrayLike, predicted: ArrayLike, alpha: float
) -> dict[str, Interval]:
    """Return the scores as a study words them: one that the draws leave open has limits alone."""
    tested = pd.DataFrame({"group": rows, "truth": truth, "predicted": predicted})
    if strata.rule:
        tested = tested.assign(weight=strata.weights(rows), stratum=strata.cells[list(rows)])
    found = sample_scores(tested, alpha)
    return {s: Interval(found[s], found[f"{s}_low"], found[f"{s}_high"]) for s in SHOWN}


def when_to_stop(scores: Mapping[str, Progress], random_share: float, left: int) -> Stop:
    """Stop once the test draws hold enough positives and every score meets the goal.

    Failing that, stop when no report is `left`. Only `random_share` of the answers are draws.
    """
    forecasts = [score.more for score in scores.values()]
    if "sensitivity" in scores and None not in forecasts:
        draws = max(filter(None, forecasts), default=0)
        if not draws:
            return Stop(0, True)
        if left and random_share:
            return Stop(min(int(float(f"{math.ceil(draws / random_share):.2g}")), left), True)
    if left and (not random_share or "sensitivity" not in scores):
        return Stop(None, False)
    return Stop(left, False)
