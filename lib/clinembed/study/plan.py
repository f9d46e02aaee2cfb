"""From settings to jobs. Planning reads no data set and trains nothing."""

from collections.abc import Sequence
from functools import cache, cached_property
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from clinembed.files import sha256
from clinembed.jobs.job import Job
from clinembed.params import embeddings as declared
from clinembed.params.loading import is_address
from clinembed.params.models import Neural
from clinembed.params.schema import Params
from clinembed.results.classification import Result
from clinembed.sources.answers import Answers
from clinembed.sources.catalog import SOURCES
from clinembed.study import kinds
from clinembed.study.corpus_plan import CorpusPlan
from clinembed.study.given import given_prompts

BASELINES = ("rules", "tfidf")
NO_EMBEDDING = "none"
_NOT_IN_KEY = {"title", "models", "tasks", "origin", "text", "base"}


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
        needs = {}
        if isinstance(entry, declared.WordPieceTable | declared.FurtherPretrained):
            needs["base"] = self.embedding(entry.base)
        if isinstance(entry, declared.Trained):
            needs["text"] = self.text(entry.text)
            settings = {"model": entry.model_dump(exclude=_NOT_IN_KEY), "seed": self.params.seed}
            kind = kinds.TRAINED[entry.method]
            return Job(kind, title, settings, needs)
        if isinstance(entry, declared.Joined):
            parts = {str(i): self.embedding(p, source, words) for i, p in enumerate(entry.parts)}
            return Job(kinds.JOINED, title, {}, parts)
        if isinstance(entry, declared.ReleasedElmo):
            given = {"options": entry.options, "weights": entry.weights}
            local = {role: place for role, place in given.items() if not is_address(place)}
            checksums = {role: sha256(Path(place)) for role, place in local.items()}
            return Job(kinds.RELEASED_ELMO, title, given | checksums, locations=local)

        path = getattr(entry, "path", None)
        locations = {"path": path} if path else {}
        content: dict[str, Any] = {"content": sha256(Path(path))} if path else {}
        if isinstance(entry, declared.PublicEncoder):
            hub = content or {"hub": entry.hub, "revision": entry.revision}
            return Job(kinds.ENCODER, title, hub, locations=locations)
        needs["corpus"] = source if isinstance(source, Job) else self.source(source)
        wanted: dict[str, Any] = {"words": sorted(words)}
        if isinstance(entry, declared.WordPieceTable):
            return Job(kinds.WORDPIECE_TABLE, title, wanted, needs)
        place = content or entry.model_dump(include={"url", "sha256", "homepage"})
        return Job(
            kinds.VECTOR_FILE,
            title,
            wanted | place | entry.model_dump(include={"member", "strip_tags"}),
            needs,
            locations,
        )

    def embeddings(self, names: Sequence[str]) -> dict[str, Job]:
        return {name: self.embedding(name) for name in names}

    def lacking_keywords(self, task: str) -> list[str]:
        labels = self.params.tasks[task].labels
        return [label for label in labels if not self.params.labels[label].keywords]

    def classifiers(self, task: str, *models: str) -> dict[Run, Job]:
        """Return every fold of these models, or of all, on each embedding that they apply to."""
        params, jobs = self.params, {}
        for model, settings in params.models.declared().items():
            if (models and model not in models) or (
                model == "rules" and self.lacking_keywords(task)
            ):
                continue
            readable = params.used_for(task, model)
            repeats = params.statistics.repeats if isinstance(settings, Neural) else 1
            for embedding in [NO_EMBEDDING] if model in BASELINES else readable:
                for repeat in range(repeats):
                    for fold in range(params.statistics.folds):
                        run = Run(task, model, embedding, fold, repeat)
                        jobs[run] = self._classifier(run)
        return jobs

    def _classifier(self, run: Run) -> Job:
        params, task = self.params, self.params.tasks[run.task]
        needs = {"dataset": self.dataset(run.task)}
        if run.model not in BASELINES:
            needs["embedding"] = self.embedding(run.embedding, task.source)
        settings = {
            "model": run.model,
            "settings": params.models.declared()[run.model].settings_for(run.task, run.embedding),
            "keywords": [
                params.labels[label].keywords if run.model == "rules" else []
                for label in task.labels
            ],
            "fold": run.fold,
            "seed": params.seed + run.repeat,
        }
        on = "" if run.model in BASELINES else f" on {run.embedding}"
        seed = f", repeat {run.repeat + 1}" if run.repeat else ""
        title = f"{run.task}: {run.model}{on}, fold {run.fold + 1}{seed}"
        return Job(kinds.CLASSIFIERS[run.model], title, settings, needs)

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
        return Job(
            kinds.EXPORT, f"{result.task}: {result.model} on all labels", settings, fold.needs
        )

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
            "given": given_prompts(params),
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
