"""A study's reports, their labels and their folds."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from clinembed.corpus import frames, sentences
from clinembed.corpus.build import count_documents, read_documents, read_rows
from clinembed.corpus.folds import text_groups
from clinembed.corpus.labels import CHOSEN, DRAWN, GIVEN
from clinembed.corpus.plan import EXAMPLES, CorpusPlan
from clinembed.datasets.catalog import SOURCES, sources_named
from clinembed.errors import InputError
from clinembed.jobs.job import Feature, Job, with_needs
from clinembed.jobs.store import Stored
from clinembed.params.schema import Params
from clinembed.stats.frames import noted
from clinembed.text.mentions import MentionFinder
from clinembed.words import capital

_MOST_DESCRIBED = 20_000


class Corpus(Feature):
    offered = ("tasks",)

    @cached_property
    def plan(self) -> CorpusPlan:
        return CorpusPlan(self.params, self.study.answers, self.study.checksums)

    def planned(self) -> list[Job]:
        if not self.params.uses_reports:
            return []
        return [
            self.plan.reports,
            *map(self.plan.dataset, [*self.params.tasks, *self.params.numbers]),
        ]

    @staticmethod
    def conditions(params: Params) -> dict[str, object]:
        return {
            "reports": params.uses_reports,
            "open-i-reports": not params.corpus.own and params.corpus.source == "openi",
        }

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
        """List the tasks on a source. "open" stands for any but the reports."""
        return [
            name
            for name, task in self.params.tasks.items()
            if source in (task.source, "reports" if task.source == "reports" else "open")
            and several_labels in (None, len(task.labels) > 1)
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

    @property
    def summary(self) -> dict:
        """What the import noted: its counts, and the columns that it read."""
        return self.jobs.result(self.plan.reports).summary

    def columns(self) -> pd.DataFrame:
        """The columns of the user's file that were read, by their role."""
        summary, absent = self.summary, {"id": "reports are numbered"}
        absent["patient"] = "equal texts form the groups"
        rows = [
            (role.replace("_", " "), name or f"none: {absent[role]}")
            for role, name in summary["columns"].items()
        ]
        layout = f"The file has the layout of {summary['layout']}. " if summary["layout"] else ""
        frame = pd.DataFrame(rows, columns=["role", "column"])
        return noted(frame, note=layout + sentences.import_notes(summary))

    def open_data(self) -> pd.DataFrame:
        """The open data sets that the study asks for, with their credits and licences."""
        jobs = with_needs(self.study.everything())
        used = map(
            SOURCES.__getitem__, dict.fromkeys(n for j in jobs for n in sources_named(j.settings))
        )
        rows = [(capital(source.title), source.citation, source.licence) for source in used]
        return pd.DataFrame(rows, columns=["data", "credit", "licence"])

    def flow(self) -> pd.DataFrame:
        """How many rows each step of reading and sampling set aside."""
        labelled, problem = self.jobs.result_or_reason(self.plan.labelled)
        if not labelled:
            self.jobs.listener.not_run(f"The labelled reports cannot be chosen yet: {problem}")
            return noted(frames.flow(self.summary, None), finding="")
        sample = sentences.enrichment(self.names, labelled.summary)
        return noted(frames.flow(self.summary, labelled.summary), finding=sample)

    def copies(self) -> pd.Series:
        """How often each distinct text occurs among `reports`."""
        return pd.Series(text_groups(self.reports()["text"])).value_counts()

    def replaced(self) -> pd.DataFrame:
        """How often de-identification put in each token."""
        return pd.DataFrame(self.summary["replaced"].items(), columns=["token", "times_put_in"])

    def label_sources(self) -> pd.DataFrame:
        """A row a label, which counts its values by where they came from."""
        rows, notes = [], []
        for name, stored in self.labels().items():
            labels = read_documents(stored.folder)
            counts = [int((labels["origin"] == origin).sum()) for origin in (GIVEN, DRAWN, CHOSEN)]
            keywords = "; ".join(self.params.labels[name].keywords) or None
            rows.append((name, *counts, int(labels["value"].sum()), keywords))
            notes.append(sentences.unused_labels(self.names, name, stored.summary))
        origins = ["given", "annotated_at_random", "annotated_by_choice"]
        frame = pd.DataFrame(rows, columns=["label", *origins, "positive", "keywords"])
        return noted(frame, note=" ".join(filter(None, notes)))

    def passed_over(self) -> pd.DataFrame:
        """Each label's keyword matches in each section that does not count."""
        frame = frames.passed_over(self.params, self.jobs.result(self.plan.reports).folder)
        return noted(frame, note=sentences.passed_over_matches(self.names, frame))

    def fold_counts(self, tasks: Sequence[str]) -> dict[str, pd.DataFrame]:
        """The labels in each fold, for each of the tasks whose documents can be had."""
        datasets = self.jobs.results({task: self.plan.dataset(task) for task in tasks}, "Folds")
        return {
            task: noted(
                frames.label_counts(stored, list(map(self.names.label, stored.summary["labels"]))),
                note=sentences.left_out_of_folds(stored.summary),
                finding=sentences.no_random_sample(self.names, task, stored.summary),
            )
            for task, stored in datasets.items()
        }

    def prepared(self, texts: Sequence[str]) -> list[str]:
        """Prepare and de-identify a few texts, as a job, since a name model is slow to load."""
        settings = {"texts": list(texts), "deidentify": self.params.corpus.deidentification or {}}
        job = Job(EXAMPLES, "prepare examples", settings)
        return list(self.jobs.result(job).summary["texts"])

    def labels(self) -> dict[str, Stored]:
        """Each label of the reports, gathered from wherever it comes."""
        wanted = self.params.corpus.report_type
        names = [
            *([wanted.label] if wanted else []),
            *self.params.report_labels,
            *self.params.numbers,
        ]
        return self.jobs.results({n: self.plan.label(n) for n in names}, "Labels")
