"""The corpus beside each label's tested reports, as the frames that `stats.sampling` takes."""

from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from clinembed.classification.choice import (
    CORRECTED,
    COUNTED,
    NEARLY_ALL,
    NOT_RANDOM,
    SAMPLE_ALONE,
    Choice,
    differs_from_the_rest,
    with_predictions_as_strata,
)
from clinembed.classification.folds import SCORES
from clinembed.classification.results import Result
from clinembed.corpus.build import count_documents, read_documents
from clinembed.corpus.datasets import KEPT
from clinembed.corpus.strata import CELLS, STRATA
from clinembed.jobs.job import Feature

if TYPE_CHECKING:
    from clinembed.study.study import Study


class Samples(Feature):
    def __init__(self, study: "Study") -> None:
        super().__init__(study)
        self._gathered = study.corpus.labels()
        self._samples: dict[tuple[Result, str], tuple[pd.DataFrame, str]] = {}

    @cached_property
    def reports(self) -> pd.DataFrame:
        """The corpus without its text, by id, after any filter on the type of report."""
        reports = read_documents(
            self.jobs.result(self.study.corpus.plan.reports).folder, without_text=True
        )
        reports = reports.assign(row=np.arange(len(reports))).set_index("id")
        if report_type := self.study.corpus.plan.report_type:
            return reports[np.load(self.jobs.result(report_type).folder / KEPT)]
        return reports

    def nearly_all(self, label: str) -> pd.DataFrame | None:
        """Every report's `group` and `truth`, if so few lack it that the labels can be counted."""
        folder = self._gathered[label].folder
        truth = self.reports["row"].map(read_documents(folder).set_index("row")["value"])
        needed = 1 if (folder / CELLS).exists() else NEARLY_ALL
        shares = [truth.notna().mean()]
        if finding := self.params.labels[label].only_if:
            present = read_documents(self._gathered[finding].folder).query("value")["row"]
            shares.append(truth[self.reports["row"].isin(present)].notna().mean())
        if min(shares) < needed:
            return None
        by_patient = "patient" in self.reports and self.reports["patient"].notna().any()
        return pd.DataFrame(
            {"group": self.reports["patient" if by_patient else "row"], "truth": truth}
        )

    def counted(self, result: Result, label: str) -> tuple[pd.DataFrame, str]:
        """Return the reports from which a label's prevalence comes, and what it rests on."""
        labelled = self.nearly_all(label)
        return self.of(result, label) if labelled is None else (labelled, COUNTED)

    def tested(self, result: Result, label: str) -> pd.DataFrame:
        """Every report as `sampling` describes it, with a prediction for the tested ones alone."""
        j, tested = result.labels.index(label), result.dataset.set_index("id")
        table = tested.filter(["group", "weight"]).assign(
            truth=result.truth[:, j], predicted=result.predicted[0, :, j]
        )
        if self.params.task(result.task).source != "reports":
            return table
        table = table.reindex(self.reports.index).astype({"predicted": object})
        rows, gathered = self.reports["row"], self._gathered
        table["group"] = table["group"].fillna(-1 - rows)
        # In a task of several labels, any one's strata bear on which reports have them all.
        files = (gathered[name].folder / CELLS for name in (label, *result.labels))
        if cells := [np.load(file)[rows] for file in dict.fromkeys(files) if file.exists()]:
            table["stratum"] = np.array(STRATA)[cells[0].astype("U1").astype(int)]
            table["cell"] = reduce(np.char.add, cells)
        return table

    def of(self, result: Result, label: str) -> tuple[pd.DataFrame, str]:
        """Return those reports, all predicted where that is of use, and the kind of sample."""
        if (result, label) not in self._samples:
            table, basis = self.tested(result, label), SAMPLE_ALONE
            if (decisions := self._predicted(result, label)) is not None:
                rows = self.reports["row"]
                others = pd.Series(decisions[rows].astype(bool), table.index)
                table["predicted"] = (
                    table["predicted"].where(table["truth"].notna(), others).astype(bool)
                )
                summary = self.jobs.result(self.study.corpus.plan.dataset(result.task)).summary
                basis = NOT_RANDOM if summary["chosen_but_tested"] else CORRECTED
                labelled = table["truth"].notna()
                finding = self.params.labels[label].only_if
                if finding or "kept_every_positive" in summary:  # the tested ones differ by design
                    folder = self._gathered[finding or label].folder
                    labelled = rows.isin(read_documents(folder)["row"])
                if differs_from_the_rest(table.assign(labelled=labelled)):
                    table, basis = with_predictions_as_strata(table), NOT_RANDOM
            self._samples[result, label] = table, basis
        return self._samples[result, label]

    def after_choosing(self, choice: Choice, label: str) -> pd.DataFrame:
        """The same, with each tested report predicted by its fold's choice of model."""
        table = self.of(choice.result, label)[0].copy()
        answers = choice.comparison.after_choosing[:, choice.labels.index(label)]
        table.loc[choice.result.dataset["id"], "predicted"] = answers
        return table

    def _predicted(self, result: Result, label: str) -> np.ndarray | None:
        """Every report's decision, if labels are missing and the model can answer for them all."""
        j, is_declared = result.labels.index(label), result.model in self.params.models.declared()
        if self.nearly_all(label) is not None or not is_declared:
            return None
        if result.marked("unanswered")[:, j].any():
            return None
        decisions = self.decisions_on_corpus(result)[:, j]
        return None if np.isnan(decisions).any() else decisions

    def decisions_on_corpus(self, result: Result) -> np.ndarray:
        """Return 0 or 1 for each report and label, or NaN where a labeller gives no answer."""
        stored = self.jobs.results(self.study.classification.plan.on_corpus(result), "Prevalence")
        size = count_documents(self.jobs.result(self.study.corpus.plan.reports).folder)
        decisions = np.full((size, len(result.labels)), np.nan)
        for fit in (fit for fit in result.fits if not fit["repeat"] and fit["fold"] in stored):
            scores = np.load(stored[fit["fold"]].folder / SCORES)
            likeliest = np.eye(len(result.labels), dtype=bool)[scores.argmax(axis=1)]
            own = likeliest if self.params.classes(result.task) else scores >= fit["thresholds"]
            part = slice(fit["fold"], None, self.params.statistics.folds)
            decisions[part] = np.where(np.isnan(scores), np.nan, own)
        if finding := self.params.labels[result.labels[0]].only_if:
            of = self.study.findings.choice(finding).result
            decisions[self.decisions_on_corpus(of)[:, of.labels.index(finding)] == 0] = 0
        return decisions
