"""What a study's models are made from: its reports, labels, texts and embeddings."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from clinembed.corpus.build import count_documents, read_documents, read_rows
from clinembed.embeddings.static.vectors import Vectors
from clinembed.jobs.job import Job
from clinembed.jobs.runner import JobRunner
from clinembed.jobs.stored import Stored
from clinembed.results.embeddings import encoder_size
from clinembed.study import kinds
from clinembed.study.plan import Plan
from clinembed.tasks.intrinsic.glossary import study_glossary

_MOST_DESCRIBED = 20_000


class Materials:
    def __init__(self, plan: Plan, jobs: JobRunner) -> None:
        self.params, self.plan, self.jobs = plan.params, plan, jobs

    def reports(self) -> pd.DataFrame:
        """The prepared reports, or a seeded sample of a large corpus, to describe and show."""
        folder = self.jobs.result(self.plan.corpus).folder
        if (size := count_documents(folder)) <= _MOST_DESCRIBED:
            return read_documents(folder)
        self.jobs.listener.note(
            f"Counts of words and lengths here come from a random {_MOST_DESCRIBED:,} of the "
            f"{size:,} reports. The embeddings are not limited to those."
        )
        rng = np.random.default_rng(self.params.seed)
        return read_rows(folder, np.sort(rng.choice(size, _MOST_DESCRIBED, replace=False)))

    def prepared(self, texts: Sequence[str]) -> list[str]:
        """Prepare and de-identify a few texts, as a job, since a name model is slow to load."""
        settings = {"texts": list(texts), "deidentify": self.params.corpus.deidentification or {}}
        job = Job(kinds.EXAMPLES, "prepare examples", settings)
        return list(self.jobs.result(job).summary["texts"])

    def glossary(self) -> list[str]:
        corpus = self.jobs.result(self.plan.corpus).folder
        return study_glossary(self.params.similarity.glossary, corpus)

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
        return self.jobs.results({task: self.plan.dataset(task) for task in tasks}, "Folds")

    def labels(self) -> dict[str, Stored]:
        """Each label of the reports, gathered from wherever it comes."""
        wanted = self.params.corpus.report_type
        names = [*([wanted.label] if wanted else []), *self.params.report_labels]
        return self.jobs.results({n: self.plan.corpus_plan.label(n) for n in names}, "Labels")

    def texts(self) -> dict[str, Stored]:
        """The bodies of text that some embedding is trained on."""
        used = {getattr(entry, "text", "reports") for entry in self.params.embeddings.values()}
        jobs = {name: self.plan.text(name) for name in self.params.texts if name in used}
        return self.jobs.results(jobs, "Text")

    def embeddings(self, names: Sequence[str]) -> dict[str, Stored]:
        return self.jobs.results(self.plan.embeddings(names), "Embeddings")

    def vectors(self, words: Iterable[str] = ()) -> dict[str, Vectors]:
        """Every static embedding. Public ones hold the corpus's words and the further `words`."""
        further = sorted(words)
        jobs = {name: self.plan.embedding(name, words=further) for name in self.params.static}
        return {n: Vectors.load(s.folder) for n, s in self.jobs.results(jobs, "Vectors").items()}

    def sizes(self) -> dict[str, str]:
        """Each stored embedding's size in brief: its dimensions, or its layers and width."""
        stored = self.jobs.stored(self.plan.embeddings(list(self.params.embeddings)))
        return {
            name: str(Vectors.load(s.folder).dimensions)
            if name in self.params.static
            else encoder_size(s.summary)
            for name, s in stored.items()
        }
