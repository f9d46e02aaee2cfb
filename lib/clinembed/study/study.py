"""What a notebook asks for. Each answer comes from the store, after running what it lacks."""

import shutil
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
import pandas as pd

from clinembed.corpus.build import count_documents, read_documents, read_rows
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError
from clinembed.files import make_private
from clinembed.jobs.bars import show_progress
from clinembed.jobs.job import Context, Job, with_needs
from clinembed.jobs.scheduler import Scheduler
from clinembed.jobs.store import Store
from clinembed.jobs.stored import Stored
from clinembed.jobs.workers import count_workers
from clinembed.params.schema import Params
from clinembed.presentation.names import MODELS, Names
from clinembed.presentation.page import discard_files
from clinembed.presentation.sizes import encoder_size
from clinembed.presentation.words import capital, listing
from clinembed.results.classification import Result, read_result
from clinembed.results.cloze import ClozeResult, read_cloze
from clinembed.results.similarity import SimilarityResult
from clinembed.sources.answers import Answers
from clinembed.sources.catalog import SOURCES
from clinembed.statistics.comparison import Comparison
from clinembed.study import kinds
from clinembed.study.concept_plan import ConceptPlan
from clinembed.study.given import given_pairs
from clinembed.study.plan import Plan, Run
from clinembed.tasks.intrinsic.benchmarks import PAIRS, PairBenchmark
from clinembed.tasks.intrinsic.glossary import study_glossary
from clinembed.tasks.intrinsic.similarity import words_of

Key = TypeVar("Key", bound=Hashable)
_MOST_DESCRIBED = 20_000
_MOST_IMPORTERS = 16  # more would wait for the one process that reads


class Listener(Protocol):
    def note(self, text: str) -> None: ...
    def not_run(self, reason: str) -> None: ...


class _Terminal:
    def note(self, text: str) -> None:
        print(text)

    def not_run(self, reason: str) -> None:
        print(f"Not run: {reason}")


class Study:
    def __init__(
        self,
        params: Params,
        output: str | Path = ".",
        data_dir: str | Path | None = None,
        offline: bool = False,
    ) -> None:
        if data_dir and not Path(data_dir).is_dir():
            raise InputError(f"--data-dir: {data_dir} is not a folder")
        self.params, self.output = params, Path(output).resolve()
        compute = params.compute
        self.context = Context(
            Path(data_dir).resolve() if data_dir else None,
            offline,
            compute.device,
            min(compute.workers or count_workers(threads=1), _MOST_IMPORTERS),
        )
        self.figures, self.report, self.models = (
            self.output / folder / params.name for folder in ("figures", "reports", "models")
        )
        database = params.annotation.database or self.output / "annotations" / "answers.sqlite"
        self.answers = Answers(Path(database))
        self.plan, self.store = Plan(params, self.answers), Store(self.output / "store")
        self.concept_plan = ConceptPlan(self.plan)
        self.listener: Listener = _Terminal()
        self._scheduler = Scheduler(
            self.store, self.context, compute.workers, compute.threads, compute.scheduler
        )

    def make_folders(self) -> None:
        try:
            self.figures.mkdir(parents=True, exist_ok=True)
            make_private(self.report.parent)
            self.report.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"cannot write to {self.output}: {error.strerror}; give another --output"
            ) from None

    def everything(self) -> list[Job]:
        return [*self.plan.everything(), *self.concept_plan.everything()]

    def lending_workers(self) -> AbstractContextManager[None]:
        return self._scheduler.lending()

    def close(self) -> None:
        self._scheduler.close()

    def run(self, jobs: Mapping[Key, Job], title: str) -> dict[Key, Stored]:
        """Return the results that can be had. The listener hears why any other cannot."""
        self._discard_damaged(jobs.values())
        not_run = self._scheduler.run(list(jobs.values()), partial(show_progress, title))
        for reason in dict.fromkeys(not_run.values()):
            self.listener.not_run(reason)
        done = {name: job for name, job in jobs.items() if job.key not in not_run}
        for job in done.values():
            for note in self.store.record(job)["notes"]:
                self.listener.note(f"{capital(job.title)}: {note}")
        return {name: Stored(self.store.path(job)) for name, job in done.items()}

    def _discard_damaged(self, jobs: Iterable[Job]) -> None:
        for job in with_needs(jobs):
            if name := self.store.damage(job):
                self.listener.note(
                    f"The stored '{job.title}' is damaged ({name}); it is made again."
                )
                shutil.rmtree(self.store.path(job), ignore_errors=True)

    def attempt(self, job: Job) -> tuple[Stored | None, str]:
        """Return a result that waits on labels, or else why it cannot be had yet."""
        try:
            return self.need(job), ""
        except InputError as error:
            return None, str(error)

    def need(self, job: Job) -> Stored:
        """Return a result without which the study cannot go on."""
        self._discard_damaged([job])
        if not_run := self._scheduler.run([job], partial(show_progress, job.title)):
            raise InputError(not_run[job.key])
        return Stored(self.store.path(job))

    def check_data(self, with_folds: bool = True) -> None:
        """Read the user's files and build the folds, so that bad input shows before training."""
        given_pairs(self.params)
        self.need(self.plan.corpus)
        corpora = map(self.concept_plan.corpus, self.concept_plan.obtainable)
        self.labels()
        tasks = self.params.tasks if with_folds else {}
        jobs = [*map(self.plan.dataset, tasks), *corpora]
        self._discard_damaged(jobs)
        self._scheduler.run(jobs)
        self.glossary()

    def reports(self) -> pd.DataFrame:
        """The prepared reports, or a seeded sample of a large corpus, to describe and show."""
        folder = self.need(self.plan.corpus).folder
        if (size := count_documents(folder)) <= _MOST_DESCRIBED:
            return read_documents(folder)
        self.listener.note(
            f"Counts of words and lengths in this chapter come from a random {_MOST_DESCRIBED:,} "
            f"of the {size:,} reports. The embeddings are not limited to those."
        )
        rng = np.random.default_rng(self.params.seed)
        return read_rows(folder, np.sort(rng.choice(size, _MOST_DESCRIBED, replace=False)))

    def prepared(self, texts: Sequence[str]) -> list[str]:
        """Prepare and de-identify a few texts, as a job, since presidio is slow to load."""
        settings = {"texts": list(texts), "deidentify": self.params.corpus.deidentification or {}}
        return list(self.need(Job(kinds.EXAMPLES, "prepare examples", settings)).summary["texts"])

    def glossary(self) -> list[str]:
        return study_glossary(self.params.similarity.glossary, self.need(self.plan.corpus).folder)

    def showable(self, words: Iterable[str]) -> list[str]:
        """A word of private reports may be a name, so only the glossary's words are shown."""
        allowed = None if self.params.shows_text else set(self.glossary())
        return [word for word in words if allowed is None or word in allowed]

    def tasks(self, source: str = "reports", several_labels: bool | None = None) -> list[str]:
        return [
            name
            for name, task in self.params.tasks.items()
            if task.source == source and several_labels in (None, len(task.labels) > 1)
        ]

    def datasets(self, tasks: Iterable[str]) -> dict[str, Stored]:
        return self.run({task: self.plan.dataset(task) for task in tasks}, "Folds")

    def labels(self) -> dict[str, Stored]:
        """Each label of the reports, gathered from wherever it comes."""
        wanted = self.params.corpus.report_type
        names = [*([wanted.label] if wanted else []), *self.params.report_labels]
        return self.run({name: self.plan.corpus_plan.label(name) for name in names}, "Labels")

    def texts(self) -> dict[str, Stored]:
        """The bodies of text that some embedding is trained on."""
        used = {getattr(entry, "text", "reports") for entry in self.params.embeddings.values()}
        return self.run({n: self.plan.text(n) for n in self.params.texts if n in used}, "Text")

    def embeddings(self, names: Sequence[str]) -> dict[str, Stored]:
        return self.run(self.plan.embeddings(names), "Embeddings")

    def vectors(self, words: Iterable[str] = ()) -> dict[str, Vectors]:
        """Every static embedding. Public ones hold the corpus's words and the further `words`."""
        further = sorted(words)
        jobs = {name: self.plan.embedding(name, words=further) for name in self.params.static}
        return {name: Vectors.load(s.folder) for name, s in self.run(jobs, "Vectors").items()}

    def sizes(self) -> dict[str, str]:
        """Each stored embedding's size in brief: its dimensions, or its layers and width."""
        sizes = {}
        for name, job in self.plan.embeddings(list(self.params.embeddings)).items():
            if self.store.has(job):
                folder = self.store.path(job)
                static = name in self.params.static
                sizes[name] = (
                    str(Vectors.load(folder).dimensions)
                    if static
                    else encoder_size(Stored(folder).summary)
                )
        return sizes

    def discard_outputs(self, chapter: str) -> None:
        discard_files(chapter, self.figures, self.report / "files")

    def benchmarks(self) -> list[PairBenchmark]:
        declared, found = self.params.similarity.benchmarks, given_pairs(self.params)
        for name, stored in self.run(self.plan.published_pairs(), "Benchmarks").items():
            title = declared[name].title or SOURCES[str(declared[name].source)].title
            found[name] = PairBenchmark(name, title, pd.read_parquet(stored.folder / PAIRS))
        return [found[name] for name in dict.fromkeys(["survey", *declared]) if name in found]

    def similarity(self) -> list[SimilarityResult]:
        benchmarks = self.benchmarks()
        terms = {t for b in benchmarks for column in ("term1", "term2") for t in b.pairs[column]}
        vectors = self.vectors(words_of(terms))
        return [SimilarityResult(benchmark, vectors) for benchmark in benchmarks if vectors]

    def cloze(self) -> ClozeResult | None:
        guesses = {name: s.folder for name, s in self.run(self.plan.guesses(), "Cloze").items()}
        return read_cloze(self.need(self.plan.prompts).folder, guesses) if guesses else None

    def classify(self, tasks: Iterable[str], *models: str) -> list[Result]:
        """Return the held-out predictions of these models, or of all, on each embedding."""
        jobs: dict[Run, Job] = {}
        for task in tasks:
            jobs |= self.plan.classifiers(task, *models)
            lacking = self.plan.lacking_keywords(task)
            if lacking and self.params.models.rules and (not models or "rules" in models):
                self.listener.not_run(
                    f"The keyword baseline for {Names(self.params).task(task)} needs "
                    f"{listing(f'labels.{label}.keywords' for label in lacking)} in the params."
                )
        title = listing(MODELS[model] for model in models) if models else "Classifiers"
        return self._results(self.run(jobs, title))

    def _results(self, fits: Mapping[Run, Stored]) -> list[Result]:
        folders: dict[tuple[str, str, str], dict[tuple[int, int], Path]] = defaultdict(dict)
        for run, stored in fits.items():
            folders[run.task, run.model, run.embedding][run.fold, run.repeat] = stored.folder
        return [
            read_result(
                (task, model, embedding),
                self.need(self.plan.dataset(task)).folder,
                folds,
                0.5 if model == "rules" else self.params.tasks[task].threshold,
                self.params.saw_test_text(embedding, task),
            )
            for (task, model, embedding), folds in folders.items()
        ]

    def stored_results(self) -> list[Result]:
        """Return the result of every classifier whose folds are all stored. Nothing runs."""
        jobs = {
            r: job for task in self.params.tasks for r, job in self.plan.classifiers(task).items()
        }
        unfinished = {run[:3] for run, job in jobs.items() if not self.store.has(job)}
        finished = (run for run in jobs if run[:3] not in unfinished)
        return self._results({run: Stored(self.store.path(jobs[run])) for run in finished})

    def compare(self, results: Sequence[Result]) -> list[Comparison]:
        """Return one comparison for each task among the results."""
        tasks = dict.fromkeys(result.task for result in results)
        settings, seed = self.params.statistics, self.params.seed
        return [Comparison([r for r in results if r.task == t], settings, seed) for t in tasks]
