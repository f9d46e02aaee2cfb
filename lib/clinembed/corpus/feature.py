"""A study's reports, their labels and their folds."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from clinembed.corpus.build import count_documents, read_documents, read_rows
from clinembed.corpus.plan import EXAMPLES, CorpusPlan
from clinembed.errors import InputError
from clinembed.jobs.job import Feature, Job
from clinembed.jobs.store import Stored
from clinembed.params.schema import Params
from clinembed.text.mentions import MentionFinder

_MOST_DESCRIBED = 20_000


class Corpus(Feature):
    offered = ("tasks",)

    @cached_property
    def plan(self) -> CorpusPlan:
        return CorpusPlan(self.params, self.study.answers, self.study.checksums)

    def planned(self) -> list[Job]:
        if not self.params.uses_reports:
            return []
        return [self.plan.reports, *map(self.plan.dataset, self.params.tasks)]

    @staticmethod
    def conditions(params: Params) -> dict[str, object]:
        return {"reports": params.uses_reports, "open-i-reports": not params.corpus.own}

    def check_inputs(self) -> None:
        for name, label in self.params.labels.items():
            try:
                MentionFinder(label.keywords, **self.params.mention_options(name))
            except InputError as error:
                raise InputError(f"the params of the label '{name}': {error}") from None
        if self.params.uses_reports:
            self.jobs.result(self.plan.reports)
            self.labels()

    def tasks(self, source: str = "reports", several_labels: bool | None = None) -> list[str]:
        return [
            name
            for name, task in self.params.tasks.items()
            if task.source == source and several_labels in (None, len(task.labels) > 1)
        ]

    def reports(self) -> pd.DataFrame:
        """The prepared reports, or a seeded sample of a large corpus, to describe and show."""
        folder = self.jobs.result(self.plan.reports).folder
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
        job = Job(EXAMPLES, "prepare examples", settings)
        return list(self.jobs.result(job).summary["texts"])

    def datasets(self, tasks: Iterable[str]) -> dict[str, Stored]:
        return self.jobs.results({task: self.plan.dataset(task) for task in tasks}, "Folds")

    def labels(self) -> dict[str, Stored]:
        """Each label of the reports, gathered from wherever it comes."""
        wanted = self.params.corpus.report_type
        names = [*([wanted.label] if wanted else []), *self.params.report_labels]
        return self.jobs.results({n: self.plan.label(n) for n in names}, "Labels")
