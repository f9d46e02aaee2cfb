"""From settings to the jobs that train and test the classifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from clinembed.catalogue import NO_EMBEDDING, VARIANTS, ClassifierEntry
from clinembed.classification.models.estimator import code_files
from clinembed.classification.results import Result
from clinembed.embeddings.plan import SENTENCES
from clinembed.files import digest
from clinembed.jobs.job import Feature, Job, Kind
from clinembed.params.corpus import Label
from clinembed.params.models import Estimator, Evidence, Student

FOLD = "clinembed.classification.folds:run_fold"
ON_CORPUS = Kind("labeller_on_corpus", 1, "clinembed.labellers.jobs:score_corpus", local=True)


def kind_of_classifier(entry: ClassifierEntry) -> Kind:
    return Kind(entry.name, entry.version, FOLD, entry.neural)


def kind_of_another_fit(entry: ClassifierEntry, function: str) -> Kind:
    """Its job has the classifier's version among its settings."""
    return Kind(function.split(":")[1], 1, f"clinembed.classification.{function}", entry.neural)


class Run(NamedTuple):
    """One fit of one classifier."""

    task: str
    model: str
    embedding: str
    fold: int
    repeat: int = 0


class ClassifierPlan(Feature):
    def lacking_keywords(self, labels: Sequence[str], model: str) -> list[str]:
        """Name the labels for want of whose keywords a model cannot run."""
        required = self.params.models.entry(model).keywords == "required"
        # Of one class in several, the first is the answer where no keyword is found.
        needing = labels[1:] if self.params.labels[labels[0]].class_of else labels
        return [label for label in needing if required and not self.params.labels[label].keywords]

    def classifiers(self, task: str, *models: str) -> dict[Run, Job]:
        """Return every fold of these models, or of all, on each embedding that they apply to."""
        params = self.params
        runs = (
            Run(task, model, embedding, fold, repeat)
            for model in params.models.declared()
            if (model in models or not models)
            and not self.lacking_keywords(params.task(task).labels, model)
            for embedding in params.used_for(task, model)
            for repeat in range(
                params.statistics.repeats if params.models.entry(model).neural else 1
            )
            for fold in range(params.statistics.folds)
        )
        return {run: self.classifier(run) for run in runs}

    def classifier(self, run: Run) -> Job:
        params, task = self.params, self.params.task(run.task)
        keywords = {label: params.labels[label].keywords for label in task.labels}
        job = self.fit(self.study.corpus.plan.dataset(run.task), keywords, *run[:3], task.source)
        title = f"{job.title}, fold {run.fold + 1}"
        title += f", repeat {run.repeat + 1}" if run.repeat else ""
        settings = {**job.settings, "fold": run.fold, "seed": params.seed + run.repeat}
        return replace(job, title=title, settings=settings)

    def fit(
        self,
        dataset: Job,
        keywords: Mapping[str, list[str]],
        task: str,
        model: str,
        embedding: str,
        source: str = "reports",
    ) -> Job:
        """What every job that trains this model on these labels has, whichever rows it takes."""
        params = self.params
        entry, declaration = params.models.entry(model), params.models.declared()[model]
        if entry.external:
            return self.study.labellers.fold(dataset, task, model)
        own = params.model_settings(model, task, embedding)
        if isinstance(declaration, Student):
            dataset = self.study.labellers.taught(dataset, task, declaration)
            own = {key: own[key] for key in own.keys() & Evidence.model_fields}
        needs, title = {"dataset": dataset}, f"{task}: {model}"
        frozen = params.reads_frozen(model) and embedding in params.transformers
        if embedding != NO_EMBEDDING or "text" not in entry.reads:
            needs["embedding"] = self.study.embeddings.plan.embedding(
                embedding, source, frozen=frozen
            )
            title += f" on {embedding}"
        if frozen:
            labelled = dataset.needs["labelled"]
            if source != "reports" and not labelled.settings["size"]:
                labelled = dataset.needs["corpus"]  # which its other tasks share
            encoded = {"embedding": needs["embedding"], "labelled": labelled}
            headings = {"headings": params.corpus.headings}
            needs["sentences"] = Job(
                SENTENCES, f"sentences of {source} under {embedding}", headings, encoded
            )
        reads_keywords = entry.keywords != "unused"
        settings: dict[str, Any] = {
            "model": entry.name,
            "settings": own,
            "keywords": [words if reads_keywords else [] for words in keywords.values()],
            "seed": params.seed,
        }
        first = params.labels.get(next(iter(keywords)), Label())
        kind = (
            "number" if first.number else "classes" if first.class_of and len(keywords) > 1 else ""
        )
        if (variant := f"{entry.name} of {kind}") in VARIANTS:
            settings["model"] = variant
            settings["settings"] |= {"unit": first.number.unit} if first.number else {}
        elif kind == "classes":
            settings["classes"] = True
        options = [params.mention_options(n) if n in params.labels else {} for n in keywords]
        if (reads_keywords or frozen) and any(options):
            settings["label_options"] = options
        if isinstance(declaration, Student):
            settings["strength"] = declaration.strength
        locations, reads = {}, {}
        if isinstance(declaration, Estimator):
            del settings["settings"]["title"], settings["settings"]["folder"]
            code = self.study.checksums.of(code_files(declaration))
            settings["code"] = digest(list(code.values()))
            if declaration.folder:
                locations, reads = {"folder": declaration.folder}, code
        return Job(kind_of_classifier(entry), title, settings, needs, locations, reads)

    def on_corpus(self, result: Result) -> dict[int, Job]:
        """Each fold's model again, on its part of the whole corpus."""
        entry, folds, jobs = (
            self.params.models.entry(result.model),
            self.params.statistics.folds,
            {},
        )
        kind = ON_CORPUS if entry.external else kind_of_another_fit(entry, "folds:score_corpus")
        for fold in range(folds):
            job = self.classifier(Run(result.task, result.model, result.embedding, fold))
            settings = {**job.settings, "folds": folds, "version": entry.version}
            needs = {**job.needs, "corpus": self.study.corpus.plan.reports}
            title = f"{job.title}, on the corpus"
            jobs[fold] = replace(job, kind=kind, title=title, settings=settings, needs=needs)
        return jobs
