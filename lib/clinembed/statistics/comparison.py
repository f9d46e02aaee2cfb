"""All the models of one task side by side: the best, the rest against it, and which to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clinembed.params.schema import Statistics
from clinembed.results.classification import Result
from clinembed.statistics.bootstrap import Difference, GroupBootstrap
from clinembed.statistics.fold_tests import holm
from clinembed.statistics.intervals import Interval


def cost(result: Result) -> float:
    """Processor seconds to predict 1,000 reports: the median over folds."""
    return result.typical("seconds_per_1000")


@dataclass(frozen=True)
class Recommendation:
    """`undecided` are cheaper models that may be as good as the best, or worse than allowed."""

    model: Result
    undecided: list[Result]
    scarce_labels: dict[str, int]
    too_few_labels: bool


class Comparison:
    def __init__(self, results: Sequence[Result], settings: Statistics, seed: int) -> None:
        self.results, self.settings = list(results), settings
        first = self.results[0]
        self.task, self.labels, self.truth = first.task, first.labels, first.truth
        predictions = [result.predicted for result in self.results]
        groups = first.dataset["group"]
        self.bootstrap = GroupBootstrap(first.truth, predictions, groups, settings.resamples, seed)
        self.ranked = sorted(self.results, key=lambda r: (-round(r.pooled_f1(), 12), cost(r)))
        self.best = self.ranked[0]

    def score(self, result: Result, label: int | None = None) -> Interval:
        return self.bootstrap.score(self.results.index(result), self.settings.alpha, label)

    def best_of(self, *models: str) -> Result | None:
        return next((result for result in self.ranked if result.model in models), None)

    @cached_property
    def against_best(self) -> dict[Result, Difference]:
        """Each other model minus the best, with p adjusted by Holm's method."""
        best, alpha = self.results.index(self.best), self.settings.alpha
        others = self.ranked[1:]
        raw = [self.bootstrap.difference(self.results.index(r), best, alpha) for r in others]
        adjusted = holm([difference.p for difference in raw])
        return {
            result: Difference(difference.interval, float(p))
            for result, difference, p in zip(others, raw, adjusted, strict=True)
        }

    def within_margin(self, result: Result) -> bool:
        """Whether the paired interval rules out a loss larger than the margin."""
        return (
            result is self.best or self.against_best[result].interval.low >= -self.settings.margin
        )

    def is_worse(self, result: Result) -> bool:
        if result is self.best:
            return False
        difference = self.against_best[result]
        return difference.interval.high < 0 and difference.p < self.settings.alpha

    @cached_property
    def recommendation(self) -> Recommendation:
        positives = dict(zip(self.labels, np.sum(self.truth, axis=0).tolist(), strict=True))
        scarce = {name: n for name, n in positives.items() if n < self.settings.min_positives}
        # A bootstrap cannot resample an error that it never saw, so with few positives a narrow
        # interval is no evidence that two models are alike.
        choice = self.best if scarce else min(filter(self.within_margin, self.ranked), key=cost)
        undecided = [r for r in self.ranked if cost(r) < cost(choice) and not self.is_worse(r)]
        too_few = bool(scarce) or (choice is self.best and bool(undecided))
        return Recommendation(choice, undecided, scarce, too_few)
