"""How far the test answers so far pin a model's scores down, and how many more would."""

import bisect
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clinembed.statistics.diagnostics import counted_by, f1_of
from clinembed.statistics.intervals import Interval
from clinembed.statistics.weighted import total, weighted_share
from clinembed.tasks.annotation.strata import Strata

SHOWN = ("sensitivity", "ppv", "f1")


class Progress(NamedTuple):
    """`more` is 0 once the goal is met, and None if the whole pool would not meet it."""

    score: Interval
    more: int | None


def progress(
    strata: Strata,
    rows: Sequence[int],
    truth: ArrayLike,
    predicted: ArrayLike,
    goal: float,
    alpha: float = 0.05,
) -> dict[str, Progress]:
    """Score the reports that test, at these `rows`, toward an interval's half-width of `goal`.

    The forecast takes further draws to be like those so far in each stratum. A score that has
    nothing to count yet is left out, and so are all until each stratum has an answer.
    """
    names, cell = np.unique(strata.cells, return_inverse=True)
    drawn, to_come = cell[list(rows)], cell[strata.order[~np.isin(strata.order, rows)]]
    if {name[0] for name in names[to_come]} - {name[0] for name in names[drawn]} or not len(rows):
        return {}
    known, called = np.asarray(truth, dtype=bool), np.asarray(predicted, dtype=bool)
    weights, right, counted = strata.weights(rows), known == called, counted_by(known, called)
    so_far = np.bincount(drawn)[drawn]

    def forecast(score: str, more: int) -> Interval:
        among, possible = counted[score]
        times = 1 + np.bincount(to_come[:more], minlength=len(names))[drawn] / so_far
        hits = total(weights, among & right, possible[0], times)
        share = weighted_share(hits, total(weights, among & ~right, possible[1], times), alpha)
        return f1_of(share) if score == "f1" else share

    def meets_goal(score: str, more: int) -> bool:
        _, low, high = forecast(score, more)
        return (high - low) / 2 <= goal

    def needed(score: str) -> int | None:
        more = bisect.bisect_left(range(len(to_come) + 1), True, key=partial(meets_goal, score))
        return more if more <= len(to_come) else None

    return {s: Progress(forecast(s, 0), needed(s)) for s in SHOWN if counted[s][0].any()}
