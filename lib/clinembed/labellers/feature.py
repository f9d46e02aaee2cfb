"""Files of predictions, prompted models and their students, within a study."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clinembed.catalogue import NO_EMBEDDING
from clinembed.classification.choice import Choice
from clinembed.classification.first_page import subject_of
from clinembed.classification.results import Result
from clinembed.corpus.build import DOCUMENTS, read_documents
from clinembed.errors import InputError, nearest
from clinembed.files import digest
from clinembed.jobs.job import Feature, Job, Kind, Work, with_needs
from clinembed.labellers.jobs import roles_of, to_teach
from clinembed.labellers.prompted import NO, YES, Asker
from clinembed.params.models import Predictions, Student
from clinembed.params.schema import Params
from clinembed.stats.frames import stack
from clinembed.words import estimate

READ = Kind("predictions_file", 1, "clinembed.labellers.given:read_file", local=True)
FOLD = Kind("labeller", 1, "clinembed.labellers.jobs:run_fold", local=True)
TEACH = Kind("taught", 1, "clinembed.labellers.jobs:teach", local=True)

_NOT_IN_KEY = {"title", "predictions", "parallel", "timeout"}
_F1 = "f1 f1_low f1_high"
_BESIDE = (
    f"label model embedding {_F1} seconds_per_1000 device share_disagreeing "
    "no_answer quotation_not_found saw_test_text converged"
)


class Labellers(Feature):
    @staticmethod
    def conditions(params: Params) -> dict[str, object]:
        return {"labellers": params.models.external}

    def check_inputs(self) -> None:
        declared = self.params.models.declared().values()
        self.jobs.run([self.file(m) for m in declared if isinstance(m, Predictions)], "Predictions")

    def file(self, model: Predictions) -> Job:
        """The job that reads a file of predictions, for every label that it may have."""
        labels = {}
        for name in [*self.params.report_labels, *self.params.numbers]:
            entry = self.params.labels[name]
            values = entry.values if entry.class_of else {}
            own = [f"{entry.class_of}_{value}" for value, is_own in values.items() if is_own]
            labels[name] = {
                "column": entry.class_of or name,
                "score": f"{(own or [name])[0]}_probability",
                "cells": entry.cells(name) | {"values": values, "codes": []},
            }
        path, checksums = model.predictions, self.study.checksums
        settings = {"labels": labels, "content": checksums[path]}
        needs, title = {"corpus": self.study.corpus.plan.reports}, f"read {Path(path).name}"
        return Job(READ, title, settings, needs, {"file": path}, checksums.of([path]))

    def numbers(self, label: str, ids: pd.Series) -> dict[str, tuple[np.ndarray, float]]:
        """Each file's values of a number, which are NaN where not stated, and its time."""
        found = {}
        for name, model in self.params.models.declared().items():
            if isinstance(model, Predictions):
                stored = pd.read_parquet(self.jobs.result(self.file(model)).folder / DOCUMENTS)
                if label in stored:
                    found[name] = (
                        stored.loc[ids, label].to_numpy(),
                        model.seconds_per_1000 or np.nan,
                    )
                else:
                    self.jobs.listener.not_run(f"“{name}” has no column for {label}.")
        return found

    def fold(self, dataset: Job, task: str, name: str) -> Job:
        """What every job that takes this labeller's answers for this task has."""
        params, model = self.params, self.params.models.declared()[name]
        own = params.model_settings(name, task, NO_EMBEDDING)
        settings: dict[str, Any] = {
            "model": params.models.entry(name).name,
            "settings": {key: value for key, value in own.items() if key not in _NOT_IN_KEY},
            "labels": params.task(task).labels,
            "classes": bool(params.classes(task)),
            "seed": params.seed,
        }
        needs, locations = {"dataset": dataset}, {"title": name}
        if isinstance(model, Predictions):
            needs["answers"] = self.file(model)
        else:
            settings["questions"] = list(self._questions(task))
            settings["deidentify"] = params.corpus.own and params.corpus.deidentification is None
            locations |= {key: str(own[key]) for key in ("parallel", "timeout")}
            locations["cache"] = str(self.jobs.store.root / "replies")
        return Job(FOLD, f"{task}: {name}", settings, needs, locations)

    def _questions(self, task: str) -> Iterator[dict[str, Any]]:
        """One question for each label, or one for all the classes of a label."""
        labels, classes = self.params.task(task).labels, self.params.classes(task)
        for group in [labels] if classes else [[label] for label in labels]:
            usual = f"Does the report show {self.names.label(group[0])}?"
            if classes:
                usual = f"Which {self.names.task(task)} does the report show?"
            yield {
                "text": self.params.labels[group[0]].question or usual,
                "choices": classes or [YES, NO],
                "columns": [labels.index(label) for label in group],
                "rules": [
                    (self.params.labels[label].keywords, self.params.mention_options(label))
                    for label in group
                ],
            }

    def taught(self, dataset: Job, task: str, student: Student) -> Job:
        """The task's dataset, with the teacher's answers on other reports to train on."""
        job = self.fold(dataset, task, student.teacher)
        needs = {**job.needs, "labelled": dataset.needs["labelled"]}
        needs |= self.study.corpus.plan.filtered()
        settings = {**job.settings, "reports": student.reports}
        return replace(
            job, kind=TEACH, title=f"{job.title} teaches", settings=settings, needs=needs
        )

    def requests(self) -> dict[str, int]:
        """Count the requests that a run would send to each prompted model, after making folds."""
        unsent: dict[str, set[str]] = {}
        for job in with_needs(self.study.everything(), skip=self.jobs.store.has):
            if "questions" not in job.settings:
                continue
            inputs = {role: self.jobs.result(need).folder for role, need in job.needs.items()}
            work = Work(job.settings, inputs, job.locations, Path(), Path(), self.jobs.context)
            reports, train = to_teach(work) if job.kind == TEACH else roles_of(work)
            for question in job.settings["questions"]:
                asker = Asker(work, question, train)
                requests = asker.first_requests(list(map(asker.readable, reports["text"])))
                keys = set(map(digest, requests)) - set(asker.server.stored(requests))
                unsent.setdefault(job.locations["title"], set()).update(keys)
        return {name: len(keys) for name, keys in unsent.items()}

    def side_by_side(self) -> pd.DataFrame:
        """For each label, the labellers, their students, and the best model that can be exported.

        `share_disagreeing` is the share of held-out reports on which a row differs from that one.
        """
        parts, own = [], {c.name: c.result for c in self.study.findings.choices(exportable=True)}
        declared = self.params.models.declared()
        for choice in self.study.findings.choices():
            results, local = choice.comparison.ranked, self._among(choice, own.get(choice.name))
            rows = choice.comparison.ranking().assign(
                label=choice.name,
                share_disagreeing=[_share_differing(result, local) for result in results],
                no_answer=[result.marked("unanswered").any(axis=1).sum() for result in results],
                quotation_not_found=[r.marked("misquoted").any(axis=1).sum() for r in results],
            )
            if len(choice.labels) == 1:  # with the intervals of the other tables on that page
                own_scores = pd.concat(map(self.study.findings.model_scores, results))
                rows[_F1.split()] = own_scores[_F1.split()].to_numpy()
            taught = [isinstance(declared.get(result.model), Student) for result in results]
            shown = np.array([result.external or result is local for result in results]) | taught
            parts.append(rows[shown] if any(result.external for result in results) else rows[:0])
        return stack(parts, _BESIDE)

    def advice(self) -> str:
        """Name the best model that can be exported, for each label whose first choice cannot."""
        scores = self.study.findings.label_scores(exportable=True).set_index("label")
        parts = []
        for choice in self.study.findings.choices():
            if not choice.result.external:
                continue
            text = f"For {subject_of(self.names, choice)}, “{self.names.result(choice.result)}” "
            text += "answers from outside the study, and cannot be exported."
            if choice.labels[0] in scores.index:
                row = scores.loc[choice.labels[0]]
                name = self.names.model(row["model"], row["embedding"])
                text += f" The best choice that can is “{name}”"
                text += "." if len(choice.labels) > 1 else f", with F1 {estimate(row, 'f1')}."
            parts.append(text)
        return " ".join(parts)

    def disagreements(self, label: str, model: str, unlabelled: bool = False) -> pd.DataFrame:
        """The reports on which a labeller differs from the best model that can be exported.

        These are the held-out reports, with their `truth`, or else the `unlabelled` ones.
        """
        choices = {choice.name: choice for choice in self.study.findings.choices(exportable=True)}
        for noun, name, known in (
            ("label with a model", label, choices),
            ("labeller", model, self.params.models.external),
        ):
            if name not in known:
                raise InputError(f"no {noun} is called '{name}'. {nearest(name, known)}")
        choice = choices[label]
        if not (found := self.study.classification.classify([choice.result.task], model)):
            raise InputError(f"'{model}' could not be run for {label}")
        theirs, columns = found[0], [choice.result.labels.index(name) for name in choice.labels]
        classes = np.array(self.params.classes(theirs.task))

        def worded(flags: np.ndarray) -> np.ndarray:
            own = flags[:, columns]
            return classes[own.argmax(axis=1)] if len(classes) else own[:, 0] == 1

        if unlabelled:
            reports = read_documents(self.jobs.result(self.study.corpus.plan.reports).folder)
            samples = self.study.findings.samples
            said, ours = (samples.decisions_on_corpus(r) for r in (theirs, choice.result))
            labelled = read_documents(self.study.corpus.labels()[choice.labels[0]].folder)["row"]
            wanted = reports["id"].isin(samples.reports.index) & ~reports.index.isin(labelled)
            frame, wanted = reports[["id", "text"]], wanted & ~np.isnan(said[:, columns[0]])
        else:
            said, ours = theirs.predicted[0], choice.result.predicted[0]
            frame = theirs.dataset[["id", "text"]].assign(truth=worded(theirs.truth))
            if "evidence" in theirs.remarks:
                frame["evidence"] = theirs.remarks["evidence"][:, columns[0]]
            wanted = ~theirs.marked("unanswered")[:, columns[0]]
        frame = frame.assign(labeller=worded(said), exportable=worded(ours))
        return frame[wanted & (frame["labeller"] != frame["exportable"])].reset_index(drop=True)

    @staticmethod
    def _among(choice: Choice, result: Result | None) -> Result | None:
        """Find a model's result among those that a choice compares."""
        wanted = result and (result.model, result.embedding)
        return next(
            (r for r in choice.comparison.results if (r.model, r.embedding) == wanted), None
        )


def _share_differing(result: Result, other: Result | None) -> float:
    if other is None or result is other:
        return np.nan
    answered = ~result.marked("unanswered").any(axis=1)
    differ = (result.predicted[0] != other.predicted[0]).any(axis=1)[answered]
    weights = None if result.weights is None else result.weights[answered]
    return float(np.average(differ, weights=weights)) if answered.any() else np.nan
