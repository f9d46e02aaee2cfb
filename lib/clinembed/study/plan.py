"""From settings to jobs. Planning reads no data set and trains nothing."""

from collections.abc import Sequence
from functools import cache, cached_property
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from clinembed.catalogue import NO_EMBEDDING
from clinembed.files import sha256
from clinembed.jobs.job import Job
from clinembed.params import embeddings as declared
from clinembed.params.loading import is_address
from clinembed.params.models import Estimator
from clinembed.params.schema import Params
from clinembed.results.classification import Result
from clinembed.sources.answers import Answers
from clinembed.sources.catalog import SOURCES
from clinembed.study import kinds
from clinembed.study.corpus_plan import CorpusPlan
from clinembed.study.pairs_and_prompts import local_prompts
from clinembed.tasks.classification.estimator import code_checksum


class Run(NamedTuple):
    """One fit of one classifier."""

    task: str
    model: str
    embedding: str
    fold: int
    repeat: int = 0


class Plan:
    def __init__(self, params: Params, answers: Answers | None = None) -> None:
        self.params, self.corpus_plan = params, CorpusPlan(params, answers)
        self.source, self.text = self.corpus_plan.source, self.corpus_plan.text
        self.dataset = cache(self.corpus_plan.dataset)

    @property
    def corpus(self) -> Job:
        return self.corpus_plan.reports

    @property
    def labelled(self) -> Job:
        return self.corpus_plan.labelled

    def embedding(self, name: str, source: str | Job = "reports", words: Sequence[str] = ()) -> Job:
        """Vectors that are read, not trained, hold the words of `source` and the `words`."""
        entry, title = self.params.embeddings[name], f"embedding {name}"
        kind, needs = kinds.of_embedding(entry), {}
        if isinstance(entry, declared.WordPieceTable | declared.FurtherPretrained):
            needs["base"] = self.embedding(entry.base)
        if isinstance(entry, declared.Trained):
            needs["text"] = self.text(entry.text)
            settings = {"model": entry.job_settings(), "seed": self.params.seed}
            return Job(kind, title, settings, needs)
        if isinstance(entry, declared.Joined):
            parts = {str(i): self.embedding(p, source, words) for i, p in enumerate(entry.parts)}
            return Job(kind, title, {}, parts)
        if isinstance(entry, declared.ReleasedElmo):
            given = {"options": entry.options, "weights": entry.weights}
            local = {role: place for role, place in given.items() if not is_address(place)}
            checksums = {role: sha256(Path(place)) for role, place in local.items()}
            return Job(kind, title, given | checksums, locations=local)

        path = getattr(entry, "path", None)
        locations = {"path": path} if path else {}
        content: dict[str, Any] = {"content": sha256(Path(path))} if path else {}
        if isinstance(entry, declared.PublicEncoder):
            hub = content or {"hub": entry.hub, "revision": entry.revision}
            return Job(kind, title, hub, locations=locations)
        needs["corpus"] = source if isinstance(source, Job) else self.source(source)
        wanted: dict[str, Any] = {"words": sorted(words)}
        if isinstance(entry, declared.WordPieceTable):
            return Job(kind, title, wanted, needs)
        place = content or entry.model_dump(include={"url", "sha256", "homepage"})
        return Job(
            kind,
            title,
            wanted | place | entry.model_dump(include={"member", "strip_tags"}),
            needs,
            locations,
        )

    def embeddings(self, names: Sequence[str]) -> dict[str, Job]:
        return {name: self.embedding(name) for name in names}

    def lacking_keywords(self, task: str, model: str) -> list[str]:
        """Name the labels for want of whose keywords a model cannot run."""
        required = self.params.models.entry(model).keywords == "required"
        labels = self.params.tasks[task].labels
        return [label for label in labels if required and not self.params.labels[label].keywords]

    def classifiers(self, task: str, *models: str) -> dict[Run, Job]:
        """Return every fold of these models, or of all, on each embedding that they apply to."""
        params = self.params
        runs = (
            Run(task, model, embedding, fold, repeat)
            for model in params.models.declared()
            if (model in models or not models) and not self.lacking_keywords(task, model)
            for embedding in params.used_for(task, model)
            for repeat in range(
                params.statistics.repeats if params.models.entry(model).neural else 1
            )
            for fold in range(params.statistics.folds)
        )
        return {run: self._classifier(run) for run in runs}

    def _classifier(self, run: Run) -> Job:
        params, task = self.params, self.params.tasks[run.task]
        entry, model = params.models.entry(run.model), params.models.declared()[run.model]
        needs, title = {"dataset": self.dataset(run.task)}, f"{run.task}: {run.model}"
        if run.embedding != NO_EMBEDDING or "text" not in entry.reads:
            needs["embedding"] = self.embedding(run.embedding, task.source)
            title += f" on {run.embedding}"
        settings: dict[str, Any] = {
            "model": entry.name,
            "settings": model.settings_for(run.task, run.embedding),
            "keywords": [
                [] if entry.keywords == "unused" else params.labels[label].keywords
                for label in task.labels
            ],
            "fold": run.fold,
            "seed": params.seed + run.repeat,
        }
        locations = {}
        if isinstance(model, Estimator):
            del settings["settings"]["title"], settings["settings"]["folder"]
            settings["code"] = code_checksum(model)
            locations = {"folder": model.folder} if model.folder else {}
        title += f", fold {run.fold + 1}" + (f", repeat {run.repeat + 1}" if run.repeat else "")
        return Job(kinds.of_classifier(entry), title, settings, needs, locations)

    def export(self, result: Result) -> Job:
        """The median fold supplies each label's threshold and penalty."""
        fold = self._classifier(Run(result.task, result.model, result.embedding, 0))
        settings = {key: value for key, value in fold.settings.items() if key != "fold"}
        if self.params.tasks[result.task].source == "reports":
            settings["deidentify"] = self.params.corpus.deidentification
        for note in ("thresholds", "strengths"):
            by_label = zip(*(fit.get(note, []) for fit in result.fits), strict=True)
            ordered = (sorted(values, key=lambda v: inf if v is None else v) for values in by_label)
            settings[note] = [values[len(values) // 2] for values in ordered]
        title = f"{result.task}: {result.model} on all labels"
        return Job(kinds.EXPORT, title, settings, fold.needs, fold.locations)

    def replays(self) -> dict[str, Job]:
        """Learning curves for each task with one label, or else for the first task's first."""
        params, jobs = self.params, {}
        tasks = [name for name, task in params.tasks.items() if task.source == "reports"]
        for name in [n for n in tasks if len(params.tasks[n].labels) == 1] or tasks[:1]:
            keywords = params.labels[params.tasks[name].labels[0]].keywords
            settings = {"keywords": keywords, "seed": params.seed}
            needs = {"dataset": self.dataset(name)}
            jobs[name] = Job(kinds.REPLAY, f"{name}: learning curves", settings, needs)
        return jobs

    def published_pairs(self) -> dict[str, Job]:
        jobs = {}
        for name, benchmark in self.params.similarity.benchmarks.items():
            if source := SOURCES.get(benchmark.source or ""):
                settings = {"source": benchmark.source, "sha256": source.sha256}
                jobs[name] = Job(kinds.PAIRS, f"read {source.title}", settings)
        return jobs

    @cached_property
    def prompts(self) -> Job:
        params = self.params
        trained = [params.embeddings[name] for name in params.transformers]
        texts = {"reports", *(e.text for e in trained if isinstance(e, declared.Trained))}
        needs = {"corpus": self.corpus} | {
            f"text/{name}": self.text(name) for name in sorted(texts)
        }
        glossary = params.similarity.glossary
        settings = {
            "given": local_prompts(params),
            "glossary": glossary and sha256(Path(glossary)),
            "most": params.cloze.held_out_prompts,
            "seed": params.seed,
        }
        locations = {"glossary": glossary} if glossary else {}
        return Job(kinds.PROMPTS, "draw cloze prompts", settings, needs, locations)

    def guesses(self) -> dict[str, Job]:
        return {
            name: Job(
                kinds.CLOZE, f"cloze with {name}", {}, {"encoder": job, "prompts": self.prompts}
            )
            for name, job in self.embeddings(self.params.transformers).items()
        }

    def everything(self) -> list[Job]:
        jobs = [self.corpus, *map(self.dataset, self.params.tasks)]
        jobs += self.embeddings(list(self.params.embeddings)).values()
        jobs += [*self.published_pairs().values(), *self.guesses().values()]
        jobs += [self.corpus_plan.pool(), *self.replays().values()]
        for task in self.params.tasks:
            jobs += self.classifiers(task).values()
        return jobs
