"""A study's results on classifying reports."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from clinembed.catalogue import CLASSIFIERS, NO_EMBEDDING
from clinembed.classification import sentences
from clinembed.classification.comparison import RANKING, Comparison
from clinembed.classification.folds import Fold, fit_fold
from clinembed.classification.models.classifier import Recipe
from clinembed.classification.models.estimator import (
    EstimatorClassifier,
    check_estimator,
)
from clinembed.classification.plan import ClassifierPlan, Run
from clinembed.classification.results import (
    Result,
    Results,
    fold_scores,
    mistakes,
    predictions,
    read_result,
    seed_scores,
)
from clinembed.corpus.build import label_matrix
from clinembed.corpus.datasets import read_all_labelled
from clinembed.corpus.folds import nested_roles
from clinembed.errors import InputError, nearest
from clinembed.jobs.job import Feature, Job
from clinembed.jobs.store import Stored
from clinembed.page.settings import model_settings
from clinembed.params.schema import Params
from clinembed.stats.frames import noted, stack

if TYPE_CHECKING:
    from clinembed.study.study import Study

Name = tuple[str, str, str]  # a task, a model and an embedding
Models = str | Iterable[str] | None


class Classification(Feature):
    offered = ("predictions", "fold_scores", "ranking", "mistakes", "folds", "evaluate")

    def __init__(self, study: "Study") -> None:
        super().__init__(study)
        self.plan = ClassifierPlan(study)
        self._read: dict[Name, Result] = {}
        self._evaluated: dict[Name, Result] = {}
        self._compared: dict[tuple[Result, ...], Comparison] = {}

    def planned(self) -> list[Job]:
        return [job for task in self.params.tasks for job in self.plan.classifiers(task).values()]

    @staticmethod
    def conditions(params: Params) -> dict[str, object]:
        on_reports = [task for task in params.tasks.values() if task.source == "reports"]
        long_documents, declared = len(on_reports) < len(params.tasks), params.models.declared()
        run = {
            model: model in declared and any(params.used_for(t, model) for t in params.tasks)
            for model in CLASSIFIERS
        }
        return {
            **run,
            "neural": any(run[model] for model, entry in CLASSIFIERS.items() if entry.neural),
            "tasks": on_reports and declared,
            "one-label": any(len(task.labels) == 1 for task in on_reports),
            "several-labels": long_documents or any(len(task.labels) > 1 for task in on_reports),
            "long-documents": long_documents,
        }

    def predictions(self, task: str, models: Models = None) -> pd.DataFrame:
        """A row for each held-out prediction of these models, or of all."""
        if task in self.params.numbers:
            found = self.study.values.predictions(task)
            names = [models] if isinstance(models, str) else models or found["model"]
            return found[found["model"].isin(list(names))]
        return predictions(self._of(task, models))

    def fold_scores(self, task: str, models: Models = None) -> pd.DataFrame:
        """A row for each model, fold, label and metric, as in `classification.csv`."""
        return fold_scores(self._of(task, models))

    def ranking(self, task: str, label: str | None = None) -> pd.DataFrame:
        """A row a model, best first: on one label, or on the mean of the task's labels."""
        if task in self.params.numbers:
            return self.study.values.ranking(task)
        self._require_task(task)
        if label not in (None, "all"):
            _require(f"label of '{task}'", str(label), self.params.task(task).labels)
        comparisons = self.compare(self.classify([task]))
        narrowed = (c.only(label) if label and label != "all" else c for c in comparisons)
        return stack((comparison.ranking() for comparison in narrowed), RANKING)

    def mistakes(self, task: str, models: Models = None) -> pd.DataFrame:
        """Each model's wrong answers, the most confident first, with the reports' `text`."""
        parts = (mistakes(result).assign(**result.about()) for result in self._of(task, models))
        return stack(parts, "model embedding id label truth probability text")

    def stored_scores(self) -> pd.DataFrame:
        """The rows of `classification.csv`, from the results at hand. Nothing runs."""
        return fold_scores(self.stored_results())

    def fold_table(
        self, scores: pd.DataFrame, model: str, tests: Mapping[str, pd.DataFrame]
    ) -> pd.DataFrame:
        """Word one task's `fold_scores` of a model and the baselines, with tests between them."""
        family = self.classify([scores["task"].iloc[0]], model)
        return noted(
            sentences.fold_table(self.names, model, scores, tests, self.study.embeddings.sizes()),
            caption=sentences.fold_caption(self.names, family, scores),
            note=sentences.family_summary(self.names, family, tests),
        )

    def seed_scores(self, task: str) -> pd.DataFrame:
        """A row for each model that was trained with several seeds, with the spread of its F1."""
        return seed_scores(self.classify([task]))

    def summary(self, task: str, label: str) -> str:
        """Say how the best model that is no baseline does on a label, beside the baselines."""
        (comparison,) = self.compare(self.classify([task]))
        return sentences.label_summary(self.names, comparison, label)

    def by_length(self, task: str) -> pd.DataFrame | None:
        """Each model's F1, and that minus BERT's, on the documents that BERT cuts and the rest."""
        for comparison in self.compare(self.classify([task])):
            if bert := comparison.best_of("bert"):
                cut = bert.unread > 0
                parts = {"that BERT reads whole": ~cut, "that BERT cuts short": cut}
                frame = comparison.within(parts, reference=bert)
                twin = frame["model"].isin(["longformer", "windows"]) & frame["embedding"].eq(
                    bert.embedding
                )
                note = f"BERT: {model_settings(self.params, task, 'bert')}"
                return noted(frame.assign(twin=twin), note=note)
        return None

    def folds(self, task: str) -> pd.DataFrame:
        """A row for each round and each report that it uses, with its `role` there.

        The role is train, validation or test. Each label has a 0/1 column, `truth_LABEL`.
        """
        if task not in self.params.numbers:
            self._require_task(task)
        dataset = read_all_labelled(self.jobs.result(self.study.corpus.plan.dataset(task)).folder)
        labels = [f"truth_{label}" for label in self.params.task(task).labels]
        dataset[labels], parts = label_matrix(dataset), []
        for fold in range(self.params.statistics.folds):
            roles = nested_roles(dataset["text"], dataset["fold"], fold, dataset["tested"])
            for role in ("train", "validation", "test"):
                parts.append(dataset.iloc[getattr(roles, role)].assign(fold=fold, role=role))
                if role != "test" and "applies" in dataset:
                    parts[-1] = parts[-1].query("applies")
        return stack(parts, " ".join(["fold role id text group", *labels]))

    def evaluate(
        self, name: str, estimator: Any, task: str, embedding: str | None = None
    ) -> Result:
        """Run a scikit-learn estimator on the study's folds, and add it to this object's frames.

        It reads the prepared texts or, given an embedding, their mean word vectors. Each round and
        label gets a fresh copy, trained on the reports that train every other model. Nothing is
        stored, and the same name, task and embedding again replace the earlier result.
        """
        self._require_task(task)
        if name in (*CLASSIFIERS, *self.params.models.declared()):
            raise InputError(f"the study has a model '{name}' already; give yours another name")
        check_estimator(estimator)
        folder, settings = None, self.params.task(task)
        if embedding is not None:
            _require("static embedding", embedding, self.params.static)
            folder = self.jobs.result(
                self.study.embeddings.plan.embedding(embedding, settings.source)
            ).folder
        recipe = Recipe({}, [[] for _ in settings.labels], folder, self.params.seed)
        dataset = read_all_labelled(self.jobs.result(self.study.corpus.plan.dataset(task)).folder)
        folds = {
            (fold, 0): fit_fold(EstimatorClassifier(recipe, estimator), dataset, fold)
            for fold in range(self.params.statistics.folds)
        }
        key = task, name, embedding or NO_EMBEDDING
        self._evaluated[key] = self._result(key, folds)
        return self._evaluated[key]

    def classify(self, tasks: Iterable[str], *models: str) -> Results:
        """Return the results of these models, or of all, on each embedding."""
        tasks, jobs = list(tasks), dict[Run, Job]()
        wanted = [name for name in self.params.models.declared() if name in models or not models]
        for task in tasks:
            self._require_task(task)
            jobs |= self.plan.classifiers(task, *models)
            for model in wanted:
                if lacking := self.plan.lacking_keywords(self.params.task(task).labels, model):
                    keys = ", ".join(f"labels.{label}.keywords" for label in lacking)
                    if parent := self.params.labels[lacking[0]].class_of:
                        keys = f"keywords for each of labels.{parent}.classes"
                    title = self.params.models.entry(model).title
                    self.jobs.listener.not_run(f"“{title}” needs {keys} in the params.")
        titles = ", ".join(self.params.models.entry(model).title for model in models)
        results = self._results(self.jobs.results(jobs, titles or "Classifiers"))
        own = [r for r in self._evaluated.values() if r.model in models or not models]
        return Results([*results, *(result for result in own if result.task in tasks)])

    def stored_results(self) -> Results:
        """Return the result of every classifier whose folds are all at hand. Nothing runs."""
        tasks = [*self.params.tasks, *self.params.label_tasks]
        jobs = {r: j for task in tasks for r, j in self.plan.classifiers(task).items()}
        stored = self.jobs.stored(jobs)
        unfinished = {run[:3] for run in jobs if run not in stored}
        finished = {run: fit for run, fit in stored.items() if run[:3] not in unfinished}
        return Results([*self._results(finished), *self._evaluated.values()])

    def compare(self, results: Sequence[Result]) -> list[Comparison]:
        """Return one comparison for each task among the results."""
        groups = {r.task: tuple(o for o in results if o.task == r.task) for r in results}.values()
        for group in groups:
            if group not in self._compared:
                self._compared[group] = Comparison(group, self.params.statistics, self.params.seed)
        return [self._compared[group] for group in groups]

    def _require_task(self, task: str) -> None:
        _require("task", task, [*self.params.tasks, *self.params.label_tasks])

    def _of(self, task: str, models: Models) -> Results:
        if models is None:
            return self.classify([task])
        names = [models] if isinstance(models, str) else list(models)
        known = {*CLASSIFIERS, *self.params.models.declared(), *(k[1] for k in self._evaluated)}
        for name in names:
            _require("model", name, known)
        return self.classify([task], *names) if names else Results()

    def _results(self, fits: Mapping[Run, Stored]) -> list[Result]:
        folders: dict[Name, dict[tuple[int, int], Path]] = defaultdict(dict)
        for run, stored in fits.items():
            folders[run.task, run.model, run.embedding][run.fold, run.repeat] = stored.folder
        for name in folders.keys() - self._read.keys():
            self._read[name] = self._result(name, folders[name])
        return [self._read[name] for name in folders]

    def _result(self, name: Name, folds: Mapping[tuple[int, int], Path | Fold]) -> Result:
        task, model, embedding = name
        params, dataset = self.params, self.jobs.result(self.study.corpus.plan.dataset(task)).folder
        seen, fixed = (
            params.saw_test_text(embedding, task),
            params.models.entry(model).fixed_threshold,
        )
        result = read_result(
            name, dataset, folds, params.thresholds(task), seen, fixed, bool(params.classes(task))
        )
        if params.labels[result.labels[0]].only_if:
            return result.given(self.study.findings.asked(result.labels[0], result.dataset["id"]))
        return result


def _require(noun: str, name: str, known: Iterable[str]) -> None:
    if name not in (known := list(known)):
        raise InputError(f"no {noun} is called '{name}'. {nearest(str(name), known)}")
