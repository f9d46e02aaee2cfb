"""All the models of one task side by side: the best, the rest against it, and which to use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clinembed.catalogue import CLASSIFIERS, ESTIMATOR, NO_EMBEDDING
from clinembed.classification.results import Result, Results
from clinembed.jobs.devices import CPU
from clinembed.params.schema import Statistics
from clinembed.stats.bootstrap import Difference, Flags, GroupBootstrap
from clinembed.stats.fold_tests import holm
from clinembed.stats.frames import PrintsAsTable, records
from clinembed.stats.intervals import Interval
from clinembed.stats.scores import weights_at

_ESTIMATES = "f1 f1_low f1_high difference difference_low difference_high p"
RANKING = (
    f"model embedding {_ESTIMATES} standing seconds_per_1000 recommended "
    "precision recall auroc average_precision parameters saw_test_text converged device"
)
# Timings of one model differ by up to half between runs, so a smaller ratio than this is no reason.
_TIMING_NOISE = 2.0
# Two models are told apart below this p, which is a gap of about one standard error (Breiman et al.
# 1984). It is lenient, since it has only simplicity to outweigh.
TOLD_APART = 0.32


def cost(result: Result) -> float:
    """Seconds to predict 1,000 reports on `result.device`: the median over folds."""
    return result.typical("seconds_per_1000")


def is_cheaper(result: Result, other: Result) -> bool:
    """Times on different devices are not compared: needing no GPU is the cheaper."""
    if result.device != other.device:
        return result.device == CPU
    return _TIMING_NOISE * cost(result) < cost(other)


def complexity(result: Result) -> tuple[bool, ...]:
    """Keywords are simplest, then models of words, of embeddings, neural and external ones."""
    neural = CLASSIFIERS.get(result.model, ESTIMATOR).neural
    return result.external, neural, result.embedding != NO_EMBEDDING, result.model != "rules"


def _simplest(results: Sequence[Result]) -> list[Result]:
    least = min(map(complexity, results))
    return [result for result in results if complexity(result) == least]


def _first_of_the_cheapest(results: Sequence[Result]) -> Result:
    return next(r for r in results if not any(is_cheaper(other, r) for other in results))


def _predict_alike(result: Result, other: Result) -> bool:
    return bool((result.predicted == other.predicted).all())


@dataclass(frozen=True)
class Recommendation:
    """`undecided` are the rivals that more labels could put in the model's place."""

    model: Result
    undecided: list[Result]
    scarce_labels: dict[str, int]
    too_few_labels: bool


class Comparison(PrintsAsTable):
    def __init__(self, results: Sequence[Result], settings: Statistics, seed: int) -> None:
        self.results, self.settings, self.seed = Results(results), settings, seed
        first = self.results[0]
        self.task, self.labels, self.truth = first.task, first.labels, first.truth
        self.bootstrap = self._bootstrap(slice(None))
        # A model that misses an operating point comes after those that reach it.
        merit = {r: (len(r.missed), -round(r.pooled_f1(), 12)) for r in results}
        highest = [r for r in results if merit[r] == min(merit.values())]
        self.best = _first_of_the_cheapest(_simplest(highest))
        self.ranked = Results(sorted(results, key=lambda r: (merit[r], r is not self.best)))
        self._narrowed: dict[str, Comparison] = {}

    def _bootstrap(self, rows: Flags | slice) -> GroupBootstrap:
        first = self.results[0]
        return GroupBootstrap(
            self.truth[rows],
            [result.predicted[:, rows] for result in self.results],
            first.dataset["group"].to_numpy()[rows],
            self.settings.resamples,
            self.seed,
            weights_at(first.weights, rows),
            [label in first.every_positive for label in self.labels],
        )

    def gap(self, result: Result, other: Result) -> Interval:
        """One model's score minus another's, with the paired interval."""
        signs = [(r is result) - (r is other) for r in self.results]
        return self.bootstrap.contrast(signs, self.settings.alpha)

    def score(self, result: Result, label: int | None = None) -> Interval:
        return self.bootstrap.score(self.results.index(result), self.settings.alpha, label)

    def best_of(self, *models: str) -> Result | None:
        return next((result for result in self.ranked if result.model in models), None)

    def only(self, label: str) -> "Comparison":
        if self.labels == [label]:
            return self
        if label not in self._narrowed:
            narrowed = [result.only(label) for result in self.results]
            self._narrowed[label] = Comparison(narrowed, self.settings, self.seed)
        return self._narrowed[label]

    def ties(self, result: Result) -> Results:
        """The other models whose predictions are identical."""
        return Results(r for r in self.ranked if r is not result and _predict_alike(r, result))

    @property
    def higher_but_missing(self) -> bool:
        """Whether a model scored above the best, and was passed over for missing its target."""
        return any(r.pooled_f1() > self.best.pooled_f1() + 1e-12 for r in self.results)

    def _misses_target(self, result: Result) -> bool:
        return len(result.missed) > len(self.best.missed)

    @cached_property
    def _differences(self) -> dict[Result, Difference]:
        best, alpha = self.results.index(self.best), self.settings.alpha
        others = self.ranked[1:]
        return {r: self.bootstrap.difference(self.results.index(r), best, alpha) for r in others}

    @cached_property
    def against_best(self) -> dict[Result, Difference]:
        """Each other model minus the best, with p adjusted by Holm's method."""
        adjusted = holm([difference.p for difference in self._differences.values()])
        pairs = zip(self._differences.items(), adjusted, strict=True)
        return {result: raw._replace(p=float(p)) for (result, raw), p in pairs}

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
        eligible = [r for r in self.ranked if not self._misses_target(r)]
        # A bootstrap cannot resample an error that it never saw, so with few positives a narrow
        # interval is no evidence that two models are alike.
        close = [self.best] if scarce else list(filter(self.within_margin, eligible))
        alike = _simplest(
            [r for r in eligible if r in close or self._differences[r].p >= TOLD_APART]
        )
        choice = _first_of_the_cheapest([r for r in alike if r in close] or alike[:1])

        def could_replace(rival: Result) -> bool:
            if self.gap(rival, choice).high > self.settings.margin:
                return True
            handier = complexity(rival) < complexity(choice) or (
                complexity(rival) == complexity(choice) and is_cheaper(rival, choice)
            )
            return handier and choice is self.best

        rivals = (r for r in eligible if r is not choice and not self.is_worse(r))
        undecided = Results(filter(could_replace, rivals))
        return Recommendation(choice, undecided, scarce, bool(scarce or undecided))

    @cached_property
    def fold_choices(self) -> dict[int, Result]:
        """For each fold, the model that the other folds alone would recommend."""
        folds, choices = self.best.dataset["fold"].to_numpy(), {}
        for fold in np.unique(folds).tolist():
            others = Comparison(
                [r.on(folds != fold) for r in self.results], self.settings, self.seed
            )
            choices[fold] = self.results[others.results.index(others.recommendation.model)]
        return choices

    @cached_property
    def after_choosing(self) -> Flags:
        """Each fold's predictions by its own choice. The best model's score is partly luck."""
        folds, predicted = self.best.dataset["fold"].to_numpy(), self.best.predicted[0].copy()
        for fold, choice in self.fold_choices.items():
            predicted[folds == fold] = choice.predicted[0, folds == fold]
        return predicted

    def standing(self, result: Result) -> str:
        if result is self.best:
            return "best"
        if self._misses_target(result):
            return "misses the target"
        if result in self.ties(self.best):
            return "tie"
        if self.within_margin(result):
            return "within margin"
        return "worse" if self.is_worse(result) else "undecided"

    def ranking(self) -> pd.DataFrame:
        """A row a model, best first. With several labels, `f1` is the macro average."""

        def row(result: Result) -> dict[str, object]:
            gap = self.against_best.get(result, Difference(Interval(0.0, 0.0, 0.0), 1.0))
            return {
                **result.pooled.query("label == 'all'").mean(numeric_only=True),
                **result.about(),
                **self.score(result).columns("f1"),
                **gap.interval.columns("difference"),
                "p": gap.p,
                "standing": self.standing(result),
                "seconds_per_1000": cost(result),
                "device": result.device,
                "recommended": result is self.recommendation.model,
                "parameters": result.typical("parameters"),
            }

        return records(map(row, self.ranked), RANKING)

    def table(self) -> pd.DataFrame:
        shown = "model embedding f1 f1_low f1_high standing seconds_per_1000 recommended"
        return self.ranking()[shown.split()]

    def within(self, parts: Mapping[str, Flags], reference: Result) -> pd.DataFrame:
        """Score each part of the reports by itself, with each model's difference from one.

        A part that lacks the positives of some label has NaN.
        """
        rows, alpha, base = [], self.settings.alpha, self.results.index(reference)
        for part, chosen in parts.items():
            estimates: list[dict[str, float]] = [{} for _ in self.results]
            if self.truth[chosen].any(axis=0).all():
                draws = self._bootstrap(chosen)
                for i, estimate in enumerate(estimates):
                    gap = draws.difference(i, base, alpha)
                    estimate |= draws.score(i, alpha).columns("f1") | {"p": gap.p}
                    estimate |= gap.interval.columns("difference")
            about = {"part": part, "documents": int(chosen.sum())}
            rows += [about | r.about() | e for r, e in zip(self.results, estimates, strict=True)]
        return records(rows, f"part documents model embedding saw_test_text converged {_ESTIMATES}")
