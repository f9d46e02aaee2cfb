"""Thresholds that meet a target on new reports, and not only on those that chose them."""

import bisect
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clinembed.params.corpus import Target
from clinembed.stats.diagnostics import score_of
from clinembed.stats.intervals import Interval
from clinembed.stats.scores import Floats, cut_below, target_threshold, weights_at

CONFIDENCE = 0.9  # that a secured target is met on new reports


class Validated(NamedTuple):
    """One label's reports, each scored by a model that did not train on it."""

    truth: NDArray[np.bool_]
    probabilities: Floats
    groups: NDArray[np.intp]
    weights: Floats | None = None

    def at(self, rows: NDArray[np.bool_]) -> "Validated":
        return Validated(
            self.truth[rows],
            self.probabilities[rows],
            self.groups[rows],
            weights_at(self.weights, rows),
        )

    def attained(self, target: Target, cut: float) -> Interval:
        """The target's score at a cut. Its lower limit holds with `CONFIDENCE`."""
        answers = self.truth, self.probabilities >= cut, self.groups
        return score_of(target_of(target)[0], *answers, 2 * (1 - CONFIDENCE), self.weights)


def target_of(target: Target) -> tuple[str, float]:
    return ("sensitivity", target.sensitivity) if target.sensitivity else ("ppv", target.ppv or 1)


def secure_threshold(reports: Validated, target: Target) -> float:
    """Return the best cut at which the lower confidence limit meets the target.

    For sensitivity this is a tolerance limit on the positives' scores (Wilks 1941). Where no cut
    has such a limit, the one that comes nearest is taken.
    """
    (score, goal), scores = target_of(target), reports.probabilities
    if not reports.truth.any():
        return 0.5
    cuts = np.unique(scores[reports.truth])

    def falls_short(cut: float) -> bool:
        return not reports.attained(target, cut).low >= goal

    if score == "sensitivity":
        return cut_below(cuts[max(bisect.bisect(cuts, False, key=falls_short) - 1, 0)], scores)
    plain = target_threshold(reports.truth, scores, target, reports.weights)
    tried = np.unique(np.quantile(cuts[cuts >= plain], np.linspace(0, 1, 100), method="lower"))
    limits = np.array([reports.attained(target, cut).low for cut in tried])
    return cut_below(tried[np.argmax(limits >= min(goal, limits.max()))], scores)


def reports_needed(target: Target) -> int | None:
    """How many positives secure a target if the model gets every one right. None secure 1."""
    goal = target_of(target)[1]
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(goal)) if goal < 1 else None
