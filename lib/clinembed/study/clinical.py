"""A study's answer for each label: which model, how accurate, and how common the finding is."""

import math
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from clinembed.corpus.build import read_documents
from clinembed.corpus.datasets import KEPT
from clinembed.corpus.importing import SUBGROUP_PREFIX, YEAR
from clinembed.corpus.labels import CHOSEN
from clinembed.corpus.strata import CELLS
from clinembed.errors import InputError, nearest
from clinembed.jobs.runner import JobRunner
from clinembed.results.classification import Result
from clinembed.results.frames import records, stack
from clinembed.results.scores import weights_of
from clinembed.statistics import clinical
from clinembed.statistics.clinical import ESTIMATES, PREVALENCE, Choice
from clinembed.statistics.diagnostics import (
    SMALLEST,
    confusion,
    diagnostic_scores,
    score_columns,
    scores_by,
)
from clinembed.statistics.intervals import clopper_pearson
from clinembed.study.classification import Classification
from clinembed.study.plan import Plan
from clinembed.tasks.classification.census import SCORES

ALL = "all"  # stands for every task on the reports


class Clinical(Classification):
    def __init__(self, plan: Plan, jobs: JobRunner) -> None:
        super().__init__(plan, jobs)
        self._censuses: dict[tuple[Result, str], tuple[pd.DataFrame, str]] = {}

    def choices(self) -> list[Choice]:
        """A label that several tasks have is judged in the one with the fewest labels."""
        choices: dict[str, Choice] = {}
        for whole in sorted(self.compare(self.classify(self.tasks())), key=lambda c: len(c.labels)):
            parent = self.params.labels[whole.labels[0]].class_of
            for name in {parent} - set(choices) if parent else set(whole.labels) - set(choices):
                narrowed = whole if parent else whole.only(name)
                place = narrowed.results.index(narrowed.recommendation.model)
                choices[name] = Choice(name, narrowed, whole.results[place])
        order = list(self.params.labels)
        return sorted(choices.values(), key=lambda choice: order.index(choice.labels[0]))

    def label_scores(self) -> pd.DataFrame:
        """A row a label: its model, its accuracy on held-out reports, and its prevalence."""
        rows, alpha = [], self.params.statistics.alpha
        for choice, label in self._labels():
            held, (reports, basis) = choice.held_out(label), self._census(choice, label)
            answers = held["truth"], held["predicted"], held["group"]
            scores = diagnostic_scores(*answers, alpha, weights_of(held))
            rows.append(
                choice.result.about()
                | {"label": label, "tested": len(held), "positives": held["truth"].sum()}
                | score_columns(scores)
                | clinical.prevalence(reports, alpha).columns("prevalence")
                | {
                    "basis": basis,
                    "too_few_labels": choice.comparison.recommendation.too_few_labels,
                }
            )
        about = "basis too_few_labels saw_test_text converged"
        return records(
            rows, f"label model embedding tested positives {ESTIMATES} {PREVALENCE} {about}"
        )

    def subgroup_scores(self) -> pd.DataFrame:
        """A row for each label and subgroup, `by` a column or the year. Small ones are blank."""
        parts = []
        for choice, label in self._labels():
            held = choice.held_out(label)
            for by, values in self._subgroups.loc[held["id"]].items():
                answers = held["truth"], held["predicted"], values.to_numpy(), held["group"]
                scores = scores_by(
                    *answers, alpha=self.params.statistics.alpha, weights=weights_of(held)
                )
                parts.append(scores.assign(label=label, by=by, **choice.result.weighting))
        scores = stack(parts, f"label by subgroup reports positives {ESTIMATES} suppressed")
        return scores.astype({"reports": "Int64", "positives": "Int64"})

    def subgroup_prevalence(self) -> pd.DataFrame:
        """The same for the prevalence, over all the reports of each subgroup."""
        rows = []
        for choice, label in self._labels():
            reports, _ = self._census(choice, label)
            for by, values in self._subgroups.items():
                found = clinical.prevalence_by(reports, values, self.params.statistics.alpha)
                rows += [{"label": label, "by": by} | row for row in found]
        table = records(rows, f"label by subgroup reports {PREVALENCE} suppressed")
        return table.astype({"reports": "Int64"})

    def strata(self) -> pd.DataFrame:
        """A row for each stratum of each label that was drawn in strata.

        It counts the stratum's `reports`, those `tested` and their `positives`. `at_most` is the
        upper confidence limit of the positives among all its reports.
        """
        rows = []
        for choice, label in self._labels():
            summary = self.jobs.result(self.plan.dataset(choice.result.task)).summary
            for row in summary.get("strata", ()):
                if row["label"] == label and row["reports"]:
                    tested, positives = row["tested"], row["positives"]
                    share = clopper_pearson(
                        positives / max(tested, 1), tested, self.params.statistics.alpha
                    )
                    at_most = positives + math.ceil(share.high * (row["reports"] - tested))
                    rows.append(row | {"chance": tested / row["reports"], "at_most": at_most})
        return records(rows, "label stratum reports tested chance positives at_most")

    def confusion(self, label: str) -> pd.DataFrame:
        """Held-out reports by their true class (a row) and their predicted class (a column)."""
        choices = {choice.name: choice.comparison for choice in self.choices()}
        if label not in choices:
            raise InputError(
                f"no label with a model is called '{label}'. {nearest(label, choices)}"
            )
        truth, predicted = choices[label].truth, choices[label].after_choosing
        if not (classes := self.params.classes(choices[label].task)):
            classes = ["yes", "no"]
            truth, predicted = np.hstack([truth, ~truth]), np.hstack([predicted, ~predicted])
        values = np.array(classes)
        return confusion(values[truth.argmax(axis=1)], values[predicted.argmax(axis=1)], classes)

    def counts(self) -> dict[str, int | None]:
        """How many `reports` and `patients` there are, and how many reports are `labelled`."""
        reports = self._kept_reports
        rows = [read_documents(stored.folder)["row"] for stored in self.labels().values()]
        patients = reports["patient"].nunique() if "patient" in reports else 0
        labelled = reports["row"].isin(pd.concat(rows) if rows else []).sum()
        return {
            "reports": len(reports),
            "patients": int(patients) or None,
            "labelled": int(labelled),
        }

    def report_labels_of(self, task: str) -> list[str]:
        tasks = self.params.tasks
        return tasks[task].labels if task in tasks else self.params.report_labels

    def _labels(self) -> list[tuple[Choice, str]]:
        return [(choice, label) for choice in self.choices() for label in choice.labels]

    @cached_property
    def _kept_reports(self) -> pd.DataFrame:
        """The corpus without its text, by id, after any filter on the type of report."""
        reports = read_documents(self.jobs.result(self.plan.corpus).folder, without_text=True)
        reports = reports.assign(row=np.arange(len(reports))).set_index("id")
        if report_type := self.plan.corpus_plan.report_type:
            return reports[np.load(self.jobs.result(report_type).folder / KEPT)]
        return reports

    @cached_property
    def _subgroups(self) -> pd.DataFrame:
        """A value that few reports have could name a patient, so those are put together."""
        reports = self._kept_reports
        columns = {name: reports[SUBGROUP_PREFIX + name] for name in self.params.corpus.subgroups}
        if YEAR in reports and reports[YEAR].nunique() > 1:
            columns.setdefault(YEAR, reports[YEAR])
        table = pd.DataFrame(columns, index=reports.index).fillna("").replace("", "(blank)")
        return table.apply(lambda c: c.where(c.map(c.value_counts()) >= SMALLEST, "(others)"))

    def _decisions_on_corpus(self, result: Result) -> np.ndarray:
        stored = self.jobs.results(self.plan.census(result), "Prevalence")
        parts = [np.load(part.folder / SCORES) for part in stored.values()]
        decisions = np.zeros((sum(map(len, parts)), len(result.labels)), dtype=bool)
        for fit in (fit for fit in result.fits if not fit["repeat"]):
            scores = parts[fit["fold"]]
            likeliest = np.eye(len(result.labels), dtype=bool)[scores.argmax(axis=1)]
            one_class = self.params.classes(result.task)
            decisions[fit["fold"] :: len(parts)] = (
                likeliest if one_class else scores >= fit["thresholds"]
            )
        return decisions

    def _census(self, choice: Choice, label: str) -> tuple[pd.DataFrame, str]:
        """Return what `prevalence` takes, and what its estimate rests on."""
        if (choice.result, label) not in self._censuses:
            self._censuses[choice.result, label] = self._take_census(choice.result, label)
        return self._censuses[choice.result, label]

    def _take_census(self, result: Result, label: str) -> tuple[pd.DataFrame, str]:
        reports, gathered = self._kept_reports, self.labels()
        by_patient = "patient" in reports and reports["patient"].notna().any()
        table = pd.DataFrame({"group": reports["patient" if by_patient else "row"]})
        known = read_documents(gathered[label].folder).set_index("row")
        table["truth"] = reports["row"].map(known["value"])
        if table["truth"].notna().mean() >= clinical.NEARLY_ALL:
            return table, clinical.COUNTED

        j, tested = result.labels.index(label), result.dataset["id"]
        table["truth"] = pd.Series(result.truth[:, j], tested)
        if result.weights is not None:
            table["weight"] = pd.Series(result.weights, tested)
            # In a task of several labels, any one's strata bear on which reports have them all.
            files = (gathered[name].folder / CELLS for name in (label, *result.labels))
            cells = [
                np.load(file)[reports["row"]] for file in dict.fromkeys(files) if file.exists()
            ]
            table["stratum"], table["cell"] = cells[0].astype("U1"), reduce(np.char.add, cells)
        if result.model not in self.params.models.declared():
            return table, clinical.SAMPLE_ALONE
        table["predicted"] = self._decisions_on_corpus(result)[reports["row"], j]
        table.loc[tested, "predicted"] = result.predicted[0, :, j]
        enriched = self.jobs.result(self.plan.labelled).summary["kept_every_positive"]
        chosen = reports.loc[tested, "row"].map(known["origin"]).eq(CHOSEN).any()
        is_random = not (enriched or chosen or clinical.differs_from_the_rest(table))
        return table, clinical.CORRECTED if is_random else clinical.NOT_RANDOM
