"""A study's answer for each label: which model, how accurate, and how common the finding is."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from clinembed.classification import first_page, sentences
from clinembed.classification.choice import (
    ESTIMATES,
    PREVALENCE,
    Choice,
    prevalence,
    prevalence_by,
    scores_by,
)
from clinembed.classification.comparison import Comparison
from clinembed.classification.methods import methods
from clinembed.classification.patients import by_patient
from clinembed.classification.results import Result, Results
from clinembed.classification.samples import Samples
from clinembed.corpus.build import read_documents
from clinembed.corpus.importing import SUBGROUP_PREFIX, YEAR
from clinembed.corpus.labels import CHOSEN
from clinembed.corpus.sentences import warnings_of
from clinembed.errors import InputError, nearest
from clinembed.jobs.job import Feature
from clinembed.stats.diagnostics import SMALLEST, confusion
from clinembed.stats.frames import noted, records
from clinembed.stats.intervals import clopper_pearson
from clinembed.stats.sampling import sample_scores, to_label, untested
from clinembed.stats.values import (
    NO_FINDING,
    UNREAD_SCORES,
    share,
    unread_scores,
    weighted_kappa,
    with_unread,
)

ALL = "all"  # stands for every task on the reports
_SCORES = f"label model embedding tested positives {ESTIMATES}"
_MARKS = "saw_test_text converged"


class Findings(Feature):
    offered = (
        "label_scores",
        "model_scores",
        "to_label",
        "subgroup_scores",
        "subgroup_prevalence",
        "strata",
        "confusion",
        "unread_scores",
        "patient_scores",
    )

    @cached_property
    def samples(self) -> Samples:
        return Samples(self.study)

    def choices(self, having: str | None = None, exportable: bool = False) -> list[Choice]:
        """Return each label's verdict, among all models or those that are `exportable`.

        A label that several tasks have is judged in the one with the fewest labels. `having`
        limits this to the tasks of one label.
        """
        choices: dict[str, Choice] = {}
        tasks = [*self.study.corpus.tasks(), *self._label_tasks()]
        tasks = [task for task in tasks if not having or having in self.params.task(task).labels]
        results = self.study.classification.classify(tasks)
        results = Results(result for result in results if not (exportable and result.external))
        for whole in sorted(
            self.study.classification.compare(results), key=lambda c: len(c.labels)
        ):
            parent = self.params.labels[whole.labels[0]].class_of
            for name in {parent} - set(choices) if parent else set(whole.labels) - set(choices):
                narrowed = whole if parent else whole.only(name)
                place = narrowed.results.index(narrowed.recommendation.model)
                choices[name] = Choice(name, narrowed, whole.results[place])
        order = list(self.params.labels)
        return sorted(choices.values(), key=lambda choice: order.index(choice.labels[0]))

    def choice(self, label: str) -> Choice:
        for choice in self.choices(label, exportable=True):
            if choice.name == label:
                return choice
        raise InputError(f"no model of '{label}' could be run, and another label depends on it")

    def asked(self, label: str, ids: pd.Series) -> np.ndarray:
        """Mark the reports that get an answer: under `only_if`, those predicted to be positive."""
        if not (finding := self.params.labels[label].only_if):
            return np.ones(len(ids), dtype=bool)
        result = self.choice(finding).result.only(finding)
        return ~ids.isin(result.dataset["id"][~result.predicted[0, :, 0]]).to_numpy()

    def _label_tasks(self) -> list[str]:
        """A task for each label that has reports which its task's other labels lack."""
        if not self.study.corpus.plan.gathers_labels or not self.params.label_tasks:
            return []
        labels = {
            name: read_documents(stored.folder)
            for name, stored in self.study.corpus.labels().items()
        }
        known = {name: set(own["row"]) for name, own in labels.items()}
        fair = {name: set(own["row"][own["origin"] != CHOSEN]) for name, own in labels.items()}
        return [
            name
            for name, (label, task) in self.params.label_tasks.items()
            if any(
                rows[label] - rows[other]
                for rows in (known, fair)
                for other in self.params.tasks[task].labels
            )
        ]

    def label_scores(self, exportable: bool = False) -> pd.DataFrame:
        """A row a label: its model, its accuracy on held-out reports, and its prevalence.

        Each fold is scored by the model that the other folds would choose. A row is `pooled` where
        that makes it differ from the recommended model's own. A score that the labels cannot give
        is NaN, though it may have limits.
        """
        rows, alpha = [], self.params.statistics.alpha
        for choice, label in self._labels(exportable):
            reports = self.samples.after_choosing(choice, label)
            counted, basis = self.samples.counted(choice.result, label)
            unsure = choice.comparison.recommendation.too_few_labels or len(untested(reports)) > 0
            rows.append(
                self._scores(choice.result, label, reports)
                | prevalence(counted, alpha).columns("prevalence")
                | {"basis": basis, "too_few_labels": unsure, "pooled": choice.is_pooled(label)}
            )
        return records(rows, f"{_SCORES} {PREVALENCE} basis too_few_labels pooled {_MARKS}")

    def model_scores(self, result: Result | None = None) -> pd.DataFrame:
        """The same scores of one model by itself, or else of each label's recommended one."""
        scored = [(result, label) for label in result.labels] if result else []
        samples = [(r, label, self.samples.tested(r, label)) for r, label in scored] or [
            (c.result, label, self.samples.of(c.result, label)[0]) for c, label in self._labels()
        ]
        return records((self._scores(*sample) for sample in samples), f"{_SCORES} {_MARKS}")

    def to_label(self) -> pd.DataFrame:
        """A row for each stratum that needs `more` labels before every score can be given."""
        rows = (
            {"label": label} | row
            for choice, label in self._labels()
            for row in to_label(self.samples.of(choice.result, label)[0])
        )
        return records(rows, "label stratum reports tested more")

    def subgroup_scores(self) -> pd.DataFrame:
        """A row for each label and subgroup, `by` a column or the year. Small ones are blank."""
        rows = []
        for choice, label in self._labels():
            reports = self.samples.after_choosing(choice, label)
            for by, values in self._subgroups.items():
                found = scores_by(reports, values, self.params.statistics.alpha)
                about = {"label": label, "by": by, "weighted": "weight" in reports}
                rows += [about | row for row in found]
        scores = records(rows, f"label by subgroup reports positives {ESTIMATES} suppressed")
        return scores.astype({"reports": "Int64", "positives": "Int64"})

    def subgroup_prevalence(self) -> pd.DataFrame:
        """The same for the prevalence, over all the reports of each subgroup."""
        rows = []
        for choice, label in self._labels():
            reports, _ = self.samples.counted(choice.result, label)
            for by, values in self._subgroups.items():
                found = prevalence_by(reports, values, self.params.statistics.alpha)
                rows += [{"label": label, "by": by} | row for row in found]
        table = records(rows, f"label by subgroup reports {PREVALENCE} suppressed")
        note = f"A row is blank where it would show or give away a count below {SMALLEST}."
        return noted(table.astype({"reports": "Int64"}), note=note)

    def strata(self) -> pd.DataFrame:
        """A row for each stratum of each label whose reports are weighted by strata.

        It counts the stratum's `reports`, those `tested` and their `positives`. `at_most` is the
        upper confidence limit of the positives among all its reports.
        """
        rows = []
        for choice, label in self._labels():
            summary = self.jobs.result(self.study.corpus.plan.dataset(choice.result.task)).summary
            for row in summary.get("strata", ()):
                if row["label"] == label and row["reports"]:
                    tested, positives = row["tested"], row["positives"]
                    rate = clopper_pearson(
                        positives / max(tested, 1), tested, self.params.statistics.alpha
                    )
                    at_most = positives + math.ceil(rate.high * (row["reports"] - tested))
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
        elif self.params.labels[choices[label].labels[0]].only_if:
            classes = [*classes, NO_FINDING]
            truth, predicted = (np.c_[flags, ~flags.any(axis=1)] for flags in (truth, predicted))
        values = np.array(classes)
        return confusion(values[truth.argmax(axis=1)], values[predicted.argmax(axis=1)], classes)

    def _answers(self, choice: Choice) -> pd.DataFrame:
        """Each fold's answers from the model, and with the cut, that the other folds choose.

        There are none if some reports have no tested one to stand for them.
        """
        samples = [self.samples.of(choice.result, label)[0] for label in choice.labels]
        accuracy, parts = self.params.statistics.unread_accuracy, []
        for fold, result in choice.comparison.fold_choices.items():
            answers = result.answers()
            if len(samples) == 1 and "weight" in samples[0]:
                answers["weight"] = answers["id"].map(samples[0]["weight"])
            parts.append(with_unread(answers, fold, accuracy))
        return pd.concat(parts).head(0 if any(len(untested(s)) for s in samples) else None)

    def class_accuracy(self) -> pd.DataFrame:
        """A row for each label with classes: accuracy, macro F1 and, if ordered, weighted kappa.

        Under `only_if`, accuracy leaves out the reports whose finding was rightly denied.
        """
        rows, settings = [], self.params.statistics
        for choice in (choice for choice in self.choices() if len(choice.labels) > 1):
            result, comparison = choice.result, choice.comparison
            answers = self._answers(choice).query("truth >= 0 or predicted >= 0")
            row = result.about() | {
                "label": choice.name,
                "task": result.task,
                "tested": len(answers),
            }
            row |= {"pooled": any(map(choice.is_pooled, choice.labels))}
            row |= share(answers, answers["right"], settings.alpha).columns("accuracy")
            if len(answers):
                pooled = replace(result, predicted=comparison.after_choosing[None])
                row |= (
                    Comparison([pooled], settings, comparison.seed)
                    .score(pooled)
                    .columns("macro_f1")
                )
            if self.params.labels[choice.labels[0]].ordered:
                both = answers.query("truth >= 0 and predicted >= 0")
                row |= weighted_kappa(both, settings).columns("weighted_kappa")
            rows.append(row)
        scores = (f"{s} {s}_low {s}_high" for s in ("accuracy", "macro_f1", "weighted_kappa"))
        return records(
            rows, f"label task model embedding tested {' '.join(scores)} pooled {_MARKS}"
        )

    def unread_scores(self) -> pd.DataFrame:
        """A row a label: the share of reports that can be coded `unread`, and their accuracy."""
        values = self.study.values
        answers = {choice.name: self._answers(choice) for choice in self.choices(exportable=True)}
        for name in self.params.numbers:
            answers[name] = values.after_choosing(name).head(
                0 if values.lacks_a_stratum(name) else None
            )
        rows = (
            {"label": name, "weighted": "weight" in own}
            | unread_scores(own, self.params.statistics.alpha)
            for name, own in answers.items()
        )
        return records(rows, f"label {UNREAD_SCORES}")

    def patient_scores(self) -> pd.DataFrame:
        """A row for each yes-or-no label, by patient, if some patient has several reports."""
        rows, alpha = [], self.params.statistics.alpha
        patients = self.samples.reports.get("patient", pd.Series()).dropna()
        for choice in self.choices() if patients.duplicated().any() else ():
            if len(choice.labels) > 1:
                continue
            table = by_patient(self.samples.after_choosing(choice, choice.name), patients)
            truth, counted = table["truth"], self.samples.nearly_all(choice.name)
            row = {"label": choice.name, "patients": len(table), "tested": truth.count()}
            row |= {"positives": truth.eq(True).sum(), "weighted": "weight" in table}
            if truth.count():
                row |= sample_scores(table, alpha)
                if counted is not None:
                    table = by_patient(counted.assign(predicted=None), patients)
                row |= prevalence(table, alpha).columns("prevalence")
            rows.append(row)
        frame = records(rows, f"label patients tested positives {ESTIMATES} {PREVALENCE}")
        note = (
            "For the figures that are missing, label every report of a random sample of patients."
        )
        return noted(frame, note=note if frame[["f1", "prevalence"]].isna().any(axis=None) else "")

    def rankings(self) -> dict[str, pd.DataFrame]:
        """Each label's ranking, by a name for its files, without scores that cannot be given."""
        rankings, scores = {}, self.label_scores()
        for choice in self.choices():
            task, whole = choice.result.task, choice.labels == choice.result.labels
            figures = scores.loc[scores["label"].isin(choice.labels), ["f1", "f1_low", "f1_high"]]
            unknown = list(figures.columns[figures.isna().any()])
            rankings[task if whole else f"{task}_{choice.name}"] = noted(
                choice.comparison.ranking().assign(**dict.fromkeys(unknown, np.nan)),
                subject=first_page.subject_of(self.names, choice),
                score=sentences.headline_name(choice.comparison),
                note=sentences.recommendation(self.names, choice.comparison, unknown),
            )
        return rankings

    def overview(self) -> str:
        """Describe the study in brief, with any warning about how its reports were read."""
        overview = first_page.overview(self.names, self.counts(), self.choices())
        return f"{overview} {warnings_of(self.study.corpus.summary)}".strip()

    def notes(self, scores: pd.DataFrame) -> str:
        """Say what the figures of `label_scores` rest on, and why any is missing."""
        limits = first_page.limits(self.names, scores, self.strata())
        return f"{first_page.prevalence_notes(self.names, scores)} {limits}".strip()

    def next_steps(self, folder: str | None = None) -> list[str]:
        """List what to do next. `folder` is where the models were exported."""
        scores, wanted = self.label_scores(), self.to_label()
        return list(first_page.next_steps(self.names, self.choices(), scores, wanted, folder))

    def methods(self) -> str:
        """Write the methods paragraph of a paper."""
        return methods(self.names, self.study)

    def counts(self) -> dict[str, int | None]:
        """How many `reports` and `patients` there are, and how many reports are `labelled`."""
        reports = self.samples.reports
        rows = [
            read_documents(stored.folder)["row"] for stored in self.study.corpus.labels().values()
        ]
        patients = reports["patient"].nunique() if "patient" in reports else 0
        labelled = reports["row"].isin(pd.concat(rows) if rows else []).sum()
        return {
            "reports": len(reports),
            "patients": int(patients) or None,
            "labelled": int(labelled),
        }

    def report_labels_of(self, task: str) -> list[str]:
        tasks = self.params.tasks
        if task in (*tasks, *self.params.numbers):
            return self.params.task(task).labels
        return [*self.params.report_labels, *self.params.numbers]

    def _labels(self, exportable: bool = False) -> list[tuple[Choice, str]]:
        return [
            (choice, label) for choice in self.choices(None, exportable) for label in choice.labels
        ]

    @cached_property
    def _subgroups(self) -> pd.DataFrame:
        """A value that few reports have could name a patient, so those are put together."""
        reports = self.samples.reports
        columns = {name: reports[SUBGROUP_PREFIX + name] for name in self.params.corpus.subgroups}
        if YEAR in reports and reports[YEAR].nunique() > 1:
            columns.setdefault(YEAR, reports[YEAR])
        table = pd.DataFrame(columns, index=reports.index).fillna("").replace("", "(blank)")
        return table.apply(lambda c: c.where(c.map(c.value_counts()) >= SMALLEST, "(others)"))

    def _scores(self, result: Result, label: str, reports: pd.DataFrame) -> dict[str, object]:
        counts = {"tested": reports["truth"].count(), "positives": reports["truth"].eq(True).sum()}
        scores = sample_scores(
            reports, self.params.statistics.alpha, label in result.every_positive
        )
        return result.about() | {"label": label, "weighted": "weight" in reports} | counts | scores
