"""From settings to jobs. Planning reads no data set and trains nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from math import inf
from statistics import median_high, mode
from typing import Any, NamedTuple

from clinembed.catalogue import NO_EMBEDDING
from clinembed.files import digest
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
from clinembed.tasks.classification.estimator import code_files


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
        self.checksums = self.corpus_plan.checksums
        self.dataset = cache(self.corpus_plan.dataset)

    @property
    def corpus(self) -> Job:
        return self.corpus_plan.reports

    @property
    def labelled(self) -> Job:
        return self.corpus_plan.labelled

    def embedding(
        self,
        name: str,
        source: str | Job = "reports",
        words: Sequence[str] = (),
        frozen: bool = False,
    ) -> Job:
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
            return Job(kind, title, given, {}, local, self.checksums.of(local.values()))

        path = getattr(entry, "path", None)
        locations = {"path": path} if path else {}
        reads = self.checksums.of([path])
        content: dict[str, Any] = {"content": reads[path]} if path else {}
        if isinstance(entry, declared.PublicEncoder):
            hub = content or {"hub": entry.hub, "revision": entry.revision}
            # 0.1.0 stored no pooling. Asking for it apart keeps what was trained on its copy.
            hub |= {"pooling": True} if frozen or name not in self.params.word_encoders else {}
            return Job(kind, title, hub, {}, locations, reads)
        needs["corpus"] = source if isinstance(source, Job) else self.source(source)
        wanted: dict[str, Any] = {"words": sorted(words)}
        if isinstance(entry, declared.WordPieceTable):
            return Job(kind, title, wanted, needs)
        place = content or entry.model_dump(include={"url", "sha256", "homepage"})
        settings = wanted | place | entry.model_dump(include={"member", "strip_tags"})
        return Job(kind, title, settings, needs, locations, reads)

    def embeddings(self, names: Sequence[str]) -> dict[str, Job]:
        return {name: self.embedding(name) for name in names}

    def terms(self, name: str, terms: Iterable[str]) -> Job:
        needs = {"embedding": self.embedding(name, frozen=True)}
        settings = {"terms": sorted({term.strip() for term in terms})}
        return Job(kinds.TERMS, f"terms under {name}", settings, needs)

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
        return {run: self._classifier(run) for run in runs}

    def _classifier(self, run: Run) -> Job:
        params, task = self.params, self.params.task(run.task)
        keywords = {label: params.labels[label].keywords for label in task.labels}
        job = self.fit(self.dataset(run.task), keywords, *run[:3], task.source)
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
        needs, title = {"dataset": dataset}, f"{task}: {model}"
        frozen = params.reads_frozen(model) and embedding in params.transformers
        if embedding != NO_EMBEDDING or "text" not in entry.reads:
            needs["embedding"] = self.embedding(embedding, source, frozen=frozen)
            title += f" on {embedding}"
        if frozen:
            encoded = {"embedding": needs["embedding"], "labelled": dataset.needs["labelled"]}
            headings = {"headings": params.corpus.headings}
            needs["sentences"] = Job(
                kinds.SENTENCES, f"sentences under {embedding}", headings, encoded
            )
        reads_keywords = entry.keywords != "unused"
        settings: dict[str, Any] = {
            "model": entry.name,
            "settings": params.model_settings(model, task, embedding),
            "keywords": [words if reads_keywords else [] for words in keywords.values()],
            "seed": params.seed,
        }
        options = [params.mention_options(n) if n in params.labels else {} for n in keywords]
        if (reads_keywords or frozen) and any(options):
            settings["label_options"] = options
        locations, reads = {}, {}
        if isinstance(declaration, Estimator):
            del settings["settings"]["title"], settings["settings"]["folder"]
            code = self.checksums.of(code_files(declaration))
            settings["code"] = digest(list(code.values()))
            if declaration.folder:
                locations, reads = {"folder": declaration.folder}, code
        return Job(kinds.of_classifier(entry), title, settings, needs, locations, reads)

    def census(self, result: Result) -> dict[int, Job]:
        """Each fold's model again, on its part of the whole corpus."""
        entry, folds, jobs = (
            self.params.models.entry(result.model),
            self.params.statistics.folds,
            {},
        )
        kind = kinds.of_another_fit(entry, "census:score_corpus")
        for fold in range(folds):
            job = self._classifier(Run(result.task, result.model, result.embedding, fold))
            settings = {**job.settings, "folds": folds, "version": entry.version}
            needs = {**job.needs, "corpus": self.corpus}
            title = f"{job.title}, on the corpus"
            jobs[fold] = replace(job, kind=kind, title=title, settings=settings, needs=needs)
        return jobs

    def export(self, result: Result, reading: Mapping[str, Any]) -> Job:
        """The folds supply each label's threshold, its commonest penalty and median strength."""
        fold = self._classifier(Run(result.task, result.model, result.embedding, 0))
        settings = {key: value for key, value in fold.settings.items() if key != "fold"}
        if self.params.task(result.task).source == "reports":
            settings["deidentify"] = self.params.corpus.deidentification
        settings |= {
            "reading": reading,
            "thresholds": list(result.thresholds),
            "strengths": [],
            "penalties": [],
        }
        for j in range(len(result.labels)):
            fits = result.fits
            if "penalties" in fits[0]:
                settings["penalties"].append(penalty := mode(fit["penalties"][j] for fit in fits))
                fits = [fit for fit in fits if fit["penalties"][j] == penalty]
            if "strengths" in fits[0]:
                strength = median_high(fit["strengths"][j] or inf for fit in fits)
                settings["strengths"].append(None if strength == inf else strength)
        title = f"{result.task}: {result.model} on all labels"
        return replace(fold, kind=kinds.EXPORT, title=title, settings=settings)

    def replays(self) -> dict[str, Job]:
        """Learning curves for each task with one label, or else for the first task's first."""
        params, jobs = self.params, {}
        tasks = [name for name, task in params.tasks.items() if task.source == "reports"]
        tasks = [name for name in tasks if not params.classes(name)]
        for name in [n for n in tasks if len(params.task(n).labels) == 1] or tasks[:1]:
            label = params.task(name).labels[0]
            settings = {
                "keywords": params.labels[label].keywords,
                "options": params.mention_options(label),
                "seed": params.seed,
            }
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
            "glossary": glossary and self.checksums[glossary],
            "most": params.cloze.held_out_prompts,
            "seed": params.seed,
        }
        locations = {"glossary": glossary} if glossary else {}
        reads = self.checksums.of([glossary])
        return Job(kinds.PROMPTS, "draw cloze prompts", settings, needs, locations, reads)

    def guesses(self) -> dict[str, Job]:
        return {
            name: Job(
                kinds.CLOZE, f"cloze with {name}", {}, {"encoder": job, "prompts": self.prompts}
            )
            for name, job in self.embeddings(self.params.transformers).items()
            if name in self.params.word_encoders and self.params.uses_reports
        }

    def everything(self) -> list[Job]:
        if not self.params.uses_reports:
            return []
        jobs = [self.corpus, *map(self.dataset, self.params.tasks)]
        jobs += self.embeddings(list(self.params.embeddings)).values()
        jobs += [*self.published_pairs().values(), *self.guesses().values()]
        jobs += [self.corpus_plan.pool(), *self.replays().values()]
        for task in self.params.tasks:
            jobs += self.classifiers(task).values()
        return jobs
