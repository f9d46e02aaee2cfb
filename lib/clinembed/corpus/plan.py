"""From settings to the jobs that make the corpus, its labels and its folds."""

from functools import cache, cached_property
from pathlib import Path
from typing import Any

from clinembed.corpus.answers import Answers, Entry, answers_checksum
from clinembed.corpus.checksums import Checksums
from clinembed.corpus.strata import keyword_rule, rules_in
from clinembed.corpus.typed_labels import answers_for
from clinembed.datasets.catalog import LABEL_SOURCES, SOURCES
from clinembed.errors import InputError
from clinembed.jobs.job import Job, Kind
from clinembed.params.schema import Params, Task

CORPUS = Kind("corpus", 2, "clinembed.corpus.build:prepare_corpus")
IMPORT = Kind("import", 5, "clinembed.corpus.importing:import_corpus", local=True)
EXAMPLES = Kind("examples", 5, "clinembed.corpus.build:prepare_examples", local=True)
LABEL = Kind("label", 2, "clinembed.corpus.labels:gather_label", local=True)
STRATA = Kind("strata", 2, "clinembed.corpus.strata:classify_corpus")
REPORT_TYPE = Kind("report_type", 1, "clinembed.annotation.pool:keep_report_type")
LABELLED = Kind("labelled", 2, "clinembed.corpus.datasets:choose_labelled")
DATASET = Kind("dataset", 2, "clinembed.corpus.datasets:make_dataset")

_READING = {
    "sheet",
    "columns",
    "date_order",
    "repeated_ids",
    "max_characters",
    "filters",
    "subgroups",
    "language",
    "cut_texts",
}


class CorpusPlan:
    def __init__(self, params: Params, answers: Answers | None, checksums: Checksums) -> None:
        self.params, self.answers, self.checksums = params, answers, checksums
        self.dataset = cache(self._dataset)
        corpus = params.corpus
        # Open-i's own codes need no gathering.
        self.gathers_labels = bool(
            corpus.own
            or corpus.report_type
            or any(not params.labels[name].from_source for name in params.report_labels)
            or params.numbers
        )

    def source(self, name: str) -> Job:
        return self.reports if name == "reports" else self._public(name, {})

    def _public(self, name: str, further: dict[str, Any]) -> Job:
        settings = {"source": name, "sha256": SOURCES[name].sha256} | further
        if name in LABEL_SOURCES:
            names = [name, *LABEL_SOURCES[name]]
            settings |= {
                "sources": {n: n for n in names},
                "checksums": [SOURCES[n].sha256 for n in names],
            }
        reads = self._name_model() if further else {}
        return Job(CORPUS, f"prepare {SOURCES[name].title}", settings, reads=reads)

    def _name_model(self) -> dict[str, str]:
        """The checksum of its folder, where it is given as one."""
        name = (self.params.corpus.deidentification or {}).get("name_model")
        return self.checksums.of([name] if name and Path(name).is_absolute() else [])

    @cached_property
    def reports(self) -> Job:
        """Labels from a second file or annotation are no part of it, so they retrain nothing."""
        corpus = self.params.corpus
        if not corpus.own:
            wanted = corpus.deidentification
            # Having the import's version, this follows the rules for identifiers.
            further = {"deidentify": wanted, "rules": IMPORT.version} if wanted else {}
            return self._public(corpus.source, further)
        if corpus.sql:
            locations = {"query": corpus.sql.query, "url_variable": corpus.sql.url_variable}
            content = self.checksums.of_query(corpus.sql)
        else:
            locations, content = {"path": str(corpus.path)}, self.checksums[str(corpus.path)]
        labels = {n: entry for n, entry in self.params.labels.items() if not entry.from_source}
        settings = {
            "content": content,
            "corpus": corpus.model_dump(mode="json", include=_READING | {"deidentify"}),
            "label_columns": {
                entry.cells(name)["column"]: entry.column
                and f"labels.{entry.class_of or name}.column"
                for name, entry in ({} if corpus.labels_file else labels).items()
            },
        }
        reads = self.checksums.of([corpus.path]) | self._name_model()
        return Job(IMPORT, "import the reports", settings, {}, locations, reads)

    @cached_property
    def entries(self) -> list[Entry]:
        return self.answers.standing(up_to=self.last_entry) if self.answers else []

    @cached_property
    def last_entry(self) -> int:
        up_to, entries = self.params.annotation.up_to, self.answers.log() if self.answers else []
        return len(entries[:up_to])

    def check_answers(self) -> None:
        """Answers may be added at any time, but those that the plan counts on must remain."""
        if self.answers and self.answers.standing(up_to=self.last_entry) != self.entries:
            raise InputError(
                f"{self.answers.path} has been replaced since the study was opened. Run the "
                "study again."
            )

    def label(self, name: str, with_answers: bool = True) -> Job:
        corpus, entry = self.params.corpus, self.params.labels[name]
        file, usable = corpus.labels_file, with_answers and not entry.from_source
        settings = entry.model_dump(include={"codes", "column", "values"}) | {
            "name": name,
            "file": file and file.model_dump() | {"path": self.checksums[file.path]},
        }
        settings |= {"classes": entry.class_of} if entry.class_of else {}
        settings |= {"number": {"unit": entry.number.unit}} if entry.number else {}
        entries = answers_for(self.entries if usable else [], settings)
        settings["answers"] = answers_checksum(entries) if entries else None
        settings |= {} if entry.from_source else {"rule": keyword_rule(self.params, [name])}
        locations = {"source": corpus.path or "the query", "file": file.path if file else ""}
        if entries and self.answers:
            locations |= {"database": str(self.answers.path), "up_to": str(self.last_entry)}
        needs, title = {"corpus": self.reports}, f"sort the reports by the keywords of {name}"
        needs |= {
            f"strata/{place}": Job(STRATA, title, {"rule": rule}, {"corpus": self.reports})
            for place, rule in enumerate(rules_in(entries))
        }
        needs |= {"only_if": self.label(entry.only_if)} if entry.only_if else {}
        reads = self.checksums.of([file.path] if file else [])
        return Job(LABEL, f"gather {name}", settings, needs, locations, reads)

    @cached_property
    def report_type(self) -> Job | None:
        if not (wanted := self.params.corpus.report_type):
            return None
        needs = {"corpus": self.reports, "label": self.label(wanted.label)}
        return Job(REPORT_TYPE, "filter by type of report", wanted.model_dump(), needs)

    def filtered(self) -> dict[str, Job]:
        return {"corpus": self.reports} | (
            {"report_type": self.report_type} if self.report_type else {}
        )

    @cached_property
    def labelled(self) -> Job:
        params, needs = self.params, self.filtered()
        names = [*params.report_labels, *params.numbers]
        settings: dict[str, Any] = {"size": params.corpus.sample}
        if params.corpus.sample:
            settings |= {
                "labels": {name: params.labels[name].codes for name in names},
                "rare_below": params.corpus.rare_below,
                "seed": params.seed,
            }
        if self.gathers_labels:
            needs |= {f"label/{name}": self.label(name) for name in names}
        return Job(LABELLED, "choose labelled reports", settings, needs)

    def _dataset(self, name: str) -> Job:
        return self.dataset_of(self.params.task(name), name)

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
            labelled = Job(LABELLED, f"choose documents for {name}", choice, {"corpus": corpus})
        elif self.gathers_labels and set(task.labels) <= {*params.report_labels, *params.numbers}:
            settings["test_on"] = params.annotation.test_on
            if finding := params.labels[task.labels[0]].only_if:
                settings["only_if"] = finding
        needs = {"corpus": corpus, "labelled": labelled}
        return Job(DATASET, f"labels and folds of {name}", settings, needs)
