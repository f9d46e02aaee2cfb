"""From settings to the jobs that make the corpus, its labels and its folds."""

from functools import cached_property
from pathlib import Path
from typing import Any

from clinembed.files import digest, sha256
from clinembed.jobs.job import Job
from clinembed.params.schema import Params, Task
from clinembed.sources.answers import Answers, Entry
from clinembed.sources.catalog import SOURCES
from clinembed.sources.sql import database_identity
from clinembed.study import kinds

_READING = {"sheet", "columns", "date_order", "repeated_ids", "max_characters", "filters"}


class CorpusPlan:
    def __init__(self, params: Params, answers: Answers | None) -> None:
        self.params, self.answers = params, answers
        corpus = params.corpus
        # Open-i's own codes need no gathering.
        self.gathers_labels = bool(
            corpus.own
            or corpus.report_type
            or any(not params.labels[name].codes for name in params.report_labels)
        )

    def source(self, name: str) -> Job:
        return self.reports if name == "reports" else self._public(name, {})

    def _public(self, name: str, further: dict[str, Any]) -> Job:
        settings = {"source": name, "sha256": SOURCES[name].sha256} | further
        return Job(kinds.CORPUS, f"prepare {SOURCES[name].title}", settings)

    @cached_property
    def reports(self) -> Job:
        """Labels from a second file or annotation are no part of it, so they retrain nothing."""
        corpus = self.params.corpus
        if not corpus.own:
            wanted = corpus.deidentification
            return self._public(corpus.source, {"deidentify": wanted} if wanted else {})
        if corpus.sql:
            locations = {"query": corpus.sql.query, "url_variable": corpus.sql.url_variable}
            database = database_identity(corpus.sql.url_variable)
            content = digest([corpus.sql.query, str(corpus.sql.snapshot), database])
        else:
            locations, content = {"path": str(corpus.path)}, sha256(Path(str(corpus.path)))
        labels = {n: entry for n, entry in self.params.labels.items() if not entry.codes}
        settings = {
            "content": content,
            "corpus": corpus.model_dump(mode="json", include=_READING | {"deidentify"}),
            "label_columns": {
                entry.column or name: entry.column and f"labels.{name}.column"
                for name, entry in ({} if corpus.labels_file else labels).items()
            },
        }
        return Job(kinds.IMPORT, "import the reports", settings, locations=locations)

    @cached_property
    def _entries(self) -> list[Entry]:
        return self.answers.standing(up_to=self.last_entry) if self.answers else []

    @cached_property
    def last_entry(self) -> int:
        up_to = self.params.annotation.up_to
        return up_to if up_to is not None else len(self.answers.log()) if self.answers else 0

    def label(self, name: str, with_answers: bool = True) -> Job:
        corpus, entry = self.params.corpus, self.params.labels[name]
        file, usable = corpus.labels_file, with_answers and not entry.codes
        answers = [e[2:6] for e in self._entries if usable and e.label == name]
        settings = entry.model_dump(include={"codes", "column", "values"}) | {
            "name": name,
            "file": file and file.model_dump() | {"path": sha256(Path(file.path))},
            "answers": digest(answers) if answers else None,
        }
        locations = {"source": corpus.path or "the query", "file": file.path if file else ""}
        if answers and self.answers:
            locations |= {"database": str(self.answers.path), "up_to": str(self.last_entry)}
        return Job(kinds.LABEL, f"gather {name}", settings, {"corpus": self.reports}, locations)

    @cached_property
    def report_type(self) -> Job | None:
        if not (wanted := self.params.corpus.report_type):
            return None
        needs = {"corpus": self.reports, "label": self.label(wanted.label)}
        return Job(kinds.REPORT_TYPE, "filter by type of report", wanted.model_dump(), needs)

    def _filtered(self) -> dict[str, Job]:
        return {"corpus": self.reports} | (
            {"report_type": self.report_type} if self.report_type else {}
        )

    def pool(self, label: str | None = None) -> Job:
        """The filter's own label is annotated on unfiltered reports."""
        wanted = self.params.corpus.report_type
        needs = {"corpus": self.reports} if wanted and label == wanted.label else self._filtered()
        settings = {"size": self.params.annotation.sample, "seed": self.params.seed}
        return Job(kinds.POOL, "draw the pool to annotate", settings, needs)

    @cached_property
    def labelled(self) -> Job:
        params, needs = self.params, self._filtered()
        settings: dict[str, Any] = {"size": params.corpus.sample}
        if params.corpus.sample:
            settings |= {
                "labels": {name: params.labels[name].codes for name in params.report_labels},
                "rare_below": params.corpus.rare_below,
                "seed": params.seed,
            }
        if self.gathers_labels:
            needs |= {f"label/{name}": self.label(name) for name in params.report_labels}
        return Job(kinds.LABELLED, "choose labelled reports", settings, needs)

    def dataset(self, name: str) -> Job:
        return self.dataset_of(self.params.tasks[name], name)

    def dataset_of(self, task: Task, name: str) -> Job:
        params = self.params
        labels = [(label, params.labels[label].codes) for label in task.labels]
        settings = {"labels": labels, "folds": params.statistics.folds, "seed": params.seed}
        corpus, labelled = self.source(task.source), self.labelled
        if task.source != "reports":
            among = [code for _, codes in labels for code in codes]
            choice: dict[str, Any] = {
                "among": among,
                "size": task.sample,
                "labels": {},
                "seed": params.seed,
            }
            labelled = Job(
                kinds.LABELLED, f"choose documents for {name}", choice, {"corpus": corpus}
            )
        elif self.gathers_labels and set(task.labels) <= set(params.report_labels):
            settings["test_on"] = params.annotation.test_on
        needs = {"corpus": corpus, "labelled": labelled}
        return Job(kinds.DATASET, f"labels and folds of {name}", settings, needs)

    def text(self, name: str) -> Job:
        text = self.params.texts[name]
        needs: dict[str, Job] = {source: self.source(source) for source in text.sources}
        if "reports" in text.sources and self.params.corpus.pretrain_on == "unlabelled":
            needs["exclude"] = self.labelled
        settings = text.model_dump() | {"seed": self.params.seed}
        return Job(kinds.TEXT, f"gather the text '{name}'", settings, needs)
