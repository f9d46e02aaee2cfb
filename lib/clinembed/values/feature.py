"""A study's numbers: the held-out values of each model, their ranking, and their scores."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clinembed.catalogue import NO_EMBEDDING
from clinembed.classification.comparison import TOLD_APART
from clinembed.classification.folds import read_fold
from clinembed.classification.plan import Run
from clinembed.corpus.build import label_matrix, read_documents
from clinembed.errors import InputError, nearest
from clinembed.jobs.job import Feature, Job
from clinembed.params.schema import Params
from clinembed.stats.frames import noted, records, stack
from clinembed.stats.values import (
    NUMBER_SCORES,
    agrees,
    bootstrapped,
    number_scores,
    swap_test,
    with_unread,
)
from clinembed.words import level, listing

if TYPE_CHECKING:
    from clinembed.study.study import Study

TITLES = {"rules": "Nearest number to a keyword", "evidence": "Evidence model"}  # simplest first


@dataclass(frozen=True, eq=False)
class Extracted:
    """One model's held-out values of one label.

    `reports` has the `truth`, the value `predicted`, whether that is `right`, and its `confidence`.
    Under `only_if` a report is `asked` if its finding was predicted, and is left out if that was
    rightly denied.
    """

    task: str
    model: str
    reports: pd.DataFrame
    fits: list[dict[str, Any]]
    embedding: str = NO_EMBEDDING
    thresholds: tuple[float, ...] = (0.5,)  # an export has one for each label; a number ignores it

    @property
    def labels(self) -> list[str]:
        return [self.task]


class Values(Feature):
    offered = ("number_scores",)

    def __init__(self, study: "Study") -> None:
        super().__init__(study)
        self.results = cache(self._results)

    def planned(self) -> list[Job]:
        return [job for name in self.params.numbers for job in self._jobs(name).values()]

    @staticmethod
    def conditions(params: Params) -> dict[str, object]:
        classifies = params.report_labels and params.models.declared()
        return {"numbers": params.numbers, "answers": params.numbers or classifies}

    def _jobs(self, label: str) -> dict[Run, Job]:
        plan = self.study.classification.plan
        return {
            r: j for r, j in plan.classifiers(label, *TITLES).items() if r.embedding == NO_EMBEDDING
        }

    def _results(self, label: str) -> dict[str, Extracted]:
        """Return each model's result, the simplest first, and then those read from files."""
        if label not in self.params.numbers:
            raise InputError(
                f"no number is called '{label}'. {nearest(label, self.params.numbers)}"
            )
        stored = self.jobs.results(self._jobs(label), "Numbers")
        dataset = read_documents(self.jobs.result(self.study.corpus.plan.dataset(label)).folder)
        reports = dataset.filter(["id", "group", "fold", "weight"]).assign(
            truth=label_matrix(dataset)[:, 0], asked=self.study.findings.asked(label, dataset["id"])
        )
        answers = {}
        for model in TITLES:
            if folds := [
                read_fold(fit.folder) for run, fit in stored.items() if run.model == model
            ]:
                test = pd.concat(fold.predictions for fold in folds).query("part == 'test'")
                value, confidence = np.stack(list(test.sort_values("row")["probabilities"])).T
                answers[model] = value, confidence, [fold.notes for fold in folds]
        for model, (value, seconds) in self.study.labellers.numbers(label, dataset["id"]).items():
            answers[model] = value, np.nan, [{"seconds_per_1000": seconds}]
        results = {}
        for model, (value, confidence, fits) in answers.items():
            own = reports.assign(predicted=np.where(reports["asked"], value, np.nan))
            own = own.assign(confidence=confidence, right=agrees(own))
            counted = own["asked"] | dataset.get("applies", True)
            results[model] = Extracted(label, model, own[counted], fits)
        return results

    def recommended(self, label: str, without: int | None = None) -> Extracted:
        """Return the simplest model that cannot be told from the best, perhaps without a fold."""
        *simpler, learned = (r for name, r in self.results(label).items() if name in TITLES)
        for rule in simpler:
            kept = rule.reports["fold"] != without
            reports, gains = rule.reports[kept], self._gains(learned, rule)[kept]
            mean = np.average(gains, weights=reports.get("weight"))
            if (
                mean <= 0
                or swap_test(reports, gains, self.params.statistics.resamples) >= TOLD_APART
            ):
                return rule
        return learned

    @staticmethod
    def _gains(result: Extracted, other: Extracted) -> np.ndarray:
        return result.reports["right"].to_numpy(float) - other.reports["right"].to_numpy(float)

    def after_choosing(self, label: str) -> pd.DataFrame:
        """Return each fold's reports from the model, and with the cut, that the others choose."""
        settings, parts = self.params.statistics, []
        for fold in range(settings.folds):
            chosen = self.recommended(label, fold)
            parts.append(
                with_unread(chosen.reports, fold, settings.unread_accuracy).assign(
                    model=chosen.model
                )
            )
        return pd.concat(parts)

    def scores(self, result: Extracted, reports: pd.DataFrame) -> dict[str, Any]:
        """Return a row of `number_scores` for some held-out reports."""
        number = self.params.labels[result.task].number
        assert number
        title = TITLES.get(result.model) or f"{self.names.model(result.model)} (model-labelled)"
        row: dict[str, Any] = {"label": result.task, "model": result.model, "name": title}
        row |= {"tested": len(reports), "stated": reports["truth"].count(), **number.model_dump()}
        row |= {"weighted": "weight" in reports}
        if self.lacks_a_stratum(result.task):
            return row
        return row | number_scores(reports, number.tolerance, self.params.statistics)

    def lacks_a_stratum(self, label: str) -> bool:
        """Whether many reports have no tested one to stand for them, so that no score is known."""
        strata = self.jobs.result(self.study.corpus.plan.dataset(label)).summary.get("strata", ())
        heaviest = np.max(self.results(label)["evidence"].reports.get("weight", 1))
        return any(not row["tested"] and row["reports"] > heaviest for row in strata)

    def number_scores(self) -> pd.DataFrame:
        """A row a number: its recommended model, and scores that allow for choosing it."""
        rows, notes = [], []
        for label in self.params.numbers:
            result, reports = self.recommended(label), self.after_choosing(label)
            rows.append(
                self.scores(result, reports) | {"pooled": (reports["model"] != result.model).any()}
            )
            if self.lacks_a_stratum(label):
                notes.append(
                    f"The labels cannot give the scores of {self.names.label(label)}: they leave "
                    "out a kind of report, such as those without a keyword. Label a random sample."
                )
            elif rows[-1]["stated"] < self.params.statistics.min_positives:
                notes.append(f"Few tested reports state {self.names.label(label)}; label more.")
        frame = records(
            rows, f"label model name tested stated unit tolerance {NUMBER_SCORES} pooled"
        )
        return noted(frame, note=" ".join(notes))

    def ranking(self, label: str) -> pd.DataFrame:
        """A row a model, best first, with its paired `difference` from the best in `exact`."""
        results, settings, rows = self.results(label).values(), self.params.statistics, []
        ranked = sorted(
            results, key=lambda r: -np.average(r.reports["right"], weights=r.reports.get("weight"))
        )
        for result in ranked:
            gains, row = self._gains(result, ranked[0]), self.scores(result, result.reports)
            if "exact" in row:
                gap = bootstrapped(result.reports, lambda w, g=gains: w @ g / w.sum(), settings)  # type: ignore[misc]
                row |= gap.columns("difference") | {
                    "p": swap_test(result.reports, gains, settings.resamples)
                }
            seconds = np.median([fit["seconds_per_1000"] for fit in result.fits])
            rows.append(
                row
                | {"seconds_per_1000": seconds, "recommended": result is self.recommended(label)}
            )
        gaps = "difference difference_low difference_high p"
        return records(rows, f"model name {NUMBER_SCORES} {gaps} seconds_per_1000 recommended")

    def predictions(self, label: str) -> pd.DataFrame:
        """A row for each model and held-out report. A value that is not stated is NaN."""
        parts = (result.reports.assign(model=name) for name, result in self.results(label).items())
        return stack(parts, "model fold id truth predicted confidence right group")

    def methods(self) -> str:
        """Say, for a paper, how the numbers were extracted and scored."""
        if not self.params.numbers:
            return ""
        settings = self.params.statistics
        return (
            f"For {listing(map(self.names.label, self.params.numbers))}, a model that weighs the "
            "numbers near the keywords by their context was preferred to taking the nearest number "
            f"if it was exactly right more often (paired permutation test, p < {TOLD_APART:g}), in "
            f"grouped {settings.folds}-fold cross-validation, and the choice was repeated without "
            "each test fold. “Not stated” counted as an answer. Agreement has "
            f"{level(settings.alpha)} exact intervals, and the median error a bootstrap interval."
        )
