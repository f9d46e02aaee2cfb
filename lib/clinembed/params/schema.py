"""The settings of a whole study, and the checks that span its sections."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from clinembed.catalogue import CLASSIFIERS, EMBEDDINGS, NO_EMBEDDING, Representation
from clinembed.errors import nearest
from clinembed.params.base import Count, Name, Settings, Share
from clinembed.params.concepts import Concepts
from clinembed.params.corpus import Annotation, Corpus, Label, Threshold, Words
from clinembed.params.declarations import TAGGER, Embedding, Models
from clinembed.params.embeddings import (
    FurtherPretrained,
    Joined,
    Origin,
    Pretraining,
    Public,
    Trained,
    WordPieceTable,
)
from clinembed.params.shorthand import written_out

TEXT_SOURCES = ("reports", "mtsamples", "ncbi_disease_train", "bc5cdr_train")
FEW = 200  # labels, which one person can make in an afternoon
PairSource = Literal[
    "radiology",
    "umnsrs_similarity",
    "umnsrs_relatedness",
    "umnsrs_similarity_modified",
    "umnsrs_relatedness_modified",
    "mayosrs",
    "minimayosrs",
    "ehr_rel",
]


class Task(Settings):
    labels: Annotated[list[Name], Field(min_length=1)]
    threshold: Threshold = "validation"
    # A task on an open corpus takes the documents that have one of its labels, or a sample of them.
    source: Literal["reports", "mtsamples", "tcga", "mts_dialog", "medical_abstracts"] = "reports"
    sample: Count | None = None
    embeddings: list[Name] | None = None  # None means all of them


class Text(Settings):
    """A body of text to pre-train on."""

    sources: Annotated[list[Name], Field(min_length=1)]  # a concept corpus gives its training split
    held_out: Annotated[float, Field(gt=0, le=0.5)] = 0.1


class Benchmark(Settings):
    title: str | None = None
    source: PairSource | None = None
    path: str | None = None
    columns: tuple[str | int, str | int, str | int] | None = None
    decimal: Literal[".", ","] | None = None

    @model_validator(mode="after")
    def _located(self) -> Self:
        if bool(self.source) == bool(self.path):
            raise ValueError("give either a built-in 'source' or the 'path' of a file of pairs")
        return self


class Similarity(Settings):
    benchmarks: dict[Name, Benchmark] = Field(default={})
    min_pairs: Annotated[int, Field(ge=4)] = 20
    glossary: str | None = None


class Cloze(Settings):
    prompts: str | None = None
    held_out_prompts: Count = 1000


class Survey(Settings):
    export: str
    dictionary: str | None = None
    unfinished: Literal["keep", "drop"] = "drop"


class FewLabels(Settings):
    """F1 against the number of labels. None means all that apply."""

    labels: list[Name] | None = None
    models: list[Name] | None = None  # None leaves out the neural ones
    embeddings: list[Name] | None = None
    sizes: list[Count] = Field(default=[25, 50, 100, 200, 400, 800])
    draws: Count = 3
    tasks: dict[Name, Task] = Field(default={})  # on open corpora, for these fits alone
    # By model, further embeddings that cost too much for more than `FEW` labels.
    few_only: dict[Name, list[Name]] = Field(default={})
    negbio: dict[str, Words] = Field(default={})  # NegBio's findings, with their keywords


class Memorisation(Settings):
    """What is trained again on reports with planted names."""

    embeddings: list[Name] = Field(default=[])
    models: list[Literal["evidence", "tfidf"]] = Field(default=["evidence"])
    reports: Annotated[int, Field(ge=100)] = 1000  # the most that are used
    steps: Count | None = None  # of pre-training, in place of the embedding's own


class Statistics(Settings):
    folds: Annotated[int, Field(ge=3)] = 5
    alpha: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    resamples: Annotated[int, Field(ge=100)] = 2000
    repeats: Count = 1  # seeds for each neural model, on the same folds
    margin: Share = 0.02  # the loss in F1 that a cheaper model may have
    min_positives: Count = 30
    unread_accuracy: Annotated[float, Field(ge=0.5, lt=1)] = 0.95  # of what is coded unread


class Compute(Settings):
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    workers: Count | None = None
    threads: Count = 1
    scheduler: str | None = None  # a Dask scheduler's address, or the path of its file


class Params(Settings):
    name: Name
    title: str = "Which text representation suits these reports?"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 42
    notebooks: str | None = None  # a folder of edited chapters, in place of the shipped ones
    chapters: list[str] | None = None  # the starts of their names; None means all that apply
    examples: bool | None = None  # whether the report may quote text; None means public text only
    corpus: Corpus = Corpus()
    annotation: Annotation = Annotation()
    labels: dict[Name, Label] = Field(default={})
    tasks: dict[Name, Task] = Field(default={})
    task_for_each_label: bool = False  # of those that no task names
    texts: dict[Name, Text] = Field(default={"reports": Text(sources=["reports"])})
    embeddings: dict[Name, Embedding] = Field(default={})
    models: Models = Models.model_validate({})
    few_labels: FewLabels | None = None
    memorisation: Memorisation | None = None
    concepts: Concepts = Concepts()
    similarity: Similarity = Similarity()
    cloze: Cloze = Cloze()
    survey: Survey | None = None
    statistics: Statistics = Statistics()
    compute: Compute = Compute()

    @model_validator(mode="before")
    @classmethod
    def _write_out_shorthand(cls, given: Any) -> Any:
        return written_out(given) if isinstance(given, dict) else given

    @property
    def uses_reports(self) -> bool:
        """A study of concepts alone has no corpus of reports."""
        on_reports = self.corpus.own or self.labels or self.similarity.benchmarks or self.survey
        trained = any("reports" in text.sources for text in self.texts.values())
        return bool(on_reports or not self.concepts.corpora or (trained and self.embeddings))

    @property
    def label_tasks(self) -> dict[str, tuple[str, str]]:
        """Further tasks, by name: a label that no task has alone, and the smallest that has it.

        One is run where that task would leave out some of the label's reports.
        """
        tasks = {}
        for label in (name for name in self.report_labels if not self.labels[name].class_of):
            having = [name for name, task in self.tasks.items() if label in task.labels]
            smallest = min(having, key=lambda name: len(self.tasks[name].labels))
            if len(self.tasks[smallest].labels) > 1:
                tasks[f"{label}_alone" if label in self.tasks else label] = label, smallest
        return tasks

    @property
    def all_tasks(self) -> dict[str, Task]:
        return (self.few_labels.tasks if self.few_labels else {}) | self.tasks

    def task(self, name: str) -> Task:
        """Return a declared task, one of `label_tasks`, or that of a number."""
        if name in self.numbers:
            return Task(labels=[name])
        if name in self.all_tasks:
            return self.all_tasks[name]
        label, declared = self.label_tasks[name]
        return self.tasks[declared].model_copy(update={"labels": [label]})

    def declared_task(self, name: str) -> str:
        """Return the task whose overrides and embeddings apply to this one."""
        return name if name in self.tasks else self.label_tasks.get(name, (name, name))[1]

    def model_settings(self, model: str, task: str, embedding: str) -> dict[str, Any]:
        return self.models.declared()[model].settings_for(self.declared_task(task), embedding)

    def classes(self, task: str) -> list[str]:
        """The values of a task in which each report has one class of several, or else none."""
        labels = [self.labels[name] for name in self.task(task).labels]
        return [
            v for label in labels if label.class_of for v, is_own in label.values.items() if is_own
        ]

    def thresholds(self, task: str) -> list[Threshold]:
        limits = (self.labels[name].threshold for name in self.task(task).labels)
        usual = 0.5 if self.classes(task) else self.task(task).threshold
        return [usual if wanted is None else wanted for wanted in limits]

    @property
    def shows_text(self) -> bool:
        private = self.corpus.own or any(corpus.train for corpus in self.concepts.corpora.values())
        return not private if self.examples is None else self.examples

    @property
    def report_labels(self) -> list[str]:
        tasks = (task for task in self.tasks.values() if task.source == "reports")
        return list(dict.fromkeys(label for task in tasks for label in task.labels))

    @property
    def numbers(self) -> list[str]:
        return [name for name, label in self.labels.items() if label.number]

    def giving(self, *representations: Representation) -> list[str]:
        entries = self.embeddings.items()
        return [name for name, e in entries if EMBEDDINGS[e.method].gives in representations]

    @property
    def static(self) -> list[str]:
        return self.giving("vectors")

    @property
    def contextual(self) -> list[str]:
        return self.giving("transformer", "elmo")

    @property
    def transformers(self) -> list[str]:
        return self.giving("transformer")

    @property
    def proposers(self) -> list[str]:
        """The embeddings that vote on term pairs: the thesis's three methods, on the reports."""
        voting = ("word2vec", "fasttext", "jose")
        entries = self.embeddings.items()
        return [n for n, entry in entries if entry.method in voting and self.origin(n) == "reports"]

    @property
    def frozen(self) -> list[str]:
        """The transformers that some model reads without training them."""
        readers = [m for m in (*CLASSIFIERS, *self.models.declared()) if self.reads_frozen(m)]
        limits = {name: self.embeddings[name].models for name in self.transformers}
        return [n for n, models in limits.items() if models is None or set(models) & set(readers)]

    @property
    def word_encoders(self) -> list[str]:
        """The contextual embeddings, but for those that are only there to encode sentences."""
        limits = {name: self.embeddings[name].models for name in self.contextual}
        return [
            n
            for n, models in limits.items()
            if not models or not all(map(self.reads_frozen, models))
        ]

    def reads_frozen(self, model: str) -> bool:
        entry = self.models.entry(model)
        return "transformer" in entry.reads and not entry.neural

    def mention_options(self, label: str) -> dict[str, Any]:
        """The arguments of `find_mentions` for a label, where they are not the defaults."""
        shared = self.corpus.model_dump(include={"headings", "cues"}, exclude_defaults=True)
        own = self.labels[label].model_dump(
            include={"sections", "uncertain"}, exclude_defaults=True
        )
        return shared | own

    def read_by(self, model: str) -> list[str]:
        """Name the embeddings that a classifier is run on."""
        able = self.embeddings if model == TAGGER else self.giving(*self.models.entry(model).reads)
        limits = {name: self.embeddings[name].models for name in able}
        return [name for name, models in limits.items() if models is None or model in models]

    def used_for(self, task: str, model: str) -> list[str]:
        """Narrow `read_by` to the embeddings that want this task, and that it wants.

        A model that can read the text itself also runs with no embedding.
        """
        if self.models.uses_labeller(model):
            is_tied = self.labels[self.task(task).labels[0]].only_if
            is_student = not self.models.entry(model).external
            if self.task(task).source != "reports" or (is_tied and is_student):
                return []
        if (
            model == "windows"
            and not self.corpus.own
            and self.task(task).source == "reports"
            and self.corpus.source == "openi"
        ):
            return []  # no report there is longer than one window
        chosen, task = self.task(task).embeddings, self.declared_task(task)
        limits = {name: self.embeddings[name].tasks for name in self.read_by(model)}
        wanting = [name for name, tasks in limits.items() if tasks is None or task in tasks]
        alone = [NO_EMBEDDING] if "text" in self.models.entry(model).reads else []
        return alone + [name for name in wanting if chosen is None or name in chosen]

    def tagger_for(self, name: str) -> str:
        return "static" if name in self.static else "bert" if name in self.transformers else "elmo"

    def built_on(self, name: str) -> list[str]:
        entry = self.embeddings[name]
        if isinstance(entry, WordPieceTable | FurtherPretrained):
            return [entry.base]
        return entry.parts if isinstance(entry, Joined) else []

    def origin(self, name: str) -> Origin:
        """Say what text an embedding learned from; of several, the nearest to the reports."""
        entry = self.embeddings[name]
        origins = [self.origin(part) for part in self.built_on(name)]
        if isinstance(entry, Public):
            origins.append(entry.origin)
        if isinstance(entry, Trained):
            origins.append("reports" if "reports" in self.texts[entry.text].sources else "clinical")
        return max(origins, key=["general", "clinical", "reports"].index)

    def saw_test_text(self, name: str, task: str) -> bool:
        """Whether pre-training read the text, though never the labels, of a task's test folds."""
        source = self.task(task).source
        excluded = source == "reports" and self.corpus.pretrain_on == "unlabelled"
        return not excluded and self.was_trained_on(name, source)

    def was_trained_on(self, name: str, source: str) -> bool:
        entry = self.embeddings.get(name)
        if entry is None:
            return False
        # MTS-Dialog's sections were cut from MTSamples' notes.
        holders = {source, "mtsamples"} if source == "mts_dialog" else {source}
        own = isinstance(entry, Trained) and not holders.isdisjoint(self.texts[entry.text].sources)
        return own or any(self.was_trained_on(part, source) for part in self.built_on(name))

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        for name, text in self.texts.items():
            known = [*TEXT_SOURCES, *self.concepts.corpora]
            _require(f"texts.{name}.sources", text.sources, known, "source")
        if self.uses_reports:
            _require("texts", ["reports"], self.texts, "text")
        for name, task in self.all_tasks.items():
            _require(f"tasks.{name}.labels", task.labels, self.labels, "label")
            _require(
                f"tasks.{name}.embeddings", task.embeddings or [], self.embeddings, "embedding"
            )
            if self.classes(name) and task.threshold not in (0.5, "validation"):
                raise ValueError(f"tasks.{name}.threshold: the likeliest class wins, so give none")
            if task.sample and task.source == "reports":
                raise ValueError(f"tasks.{name}.sample: reports are sampled by corpus.sample")
            if len(set(task.labels)) < len(task.labels) or "all" in task.labels:
                raise ValueError(f"tasks.{name}.labels: name each label once, and none 'all'")
        for name, entry in self.embeddings.items():
            place = f"embeddings.{name}"
            if isinstance(entry, Trained):
                _require(f"{place}.text", [entry.text], self.texts, "text")
            if isinstance(entry, Joined):
                _require(f"{place}.parts", entry.parts, self.static, "static embedding")
            else:
                _require(f"{place}.base", self.built_on(name), self.transformers, "BERT encoder")
            _require(f"{place}.tasks", entry.tasks or [], self.tasks, "task")
            known = [*CLASSIFIERS, *self.models.declared(), TAGGER]
            _require(f"{place}.models", entry.models or [], set(known), "model")
            for wanted in entry.models or []:
                if name not in self.read_by(wanted):
                    raise ValueError(f"{place}.models: {wanted} cannot read a {entry.method} entry")
        if few := self.few_labels:
            _require("few_labels.labels", few.labels or [], self.labels, "label")
            _require("few_labels.embeddings", few.embeddings or [], self.embeddings, "embedding")
            _require(
                "few_labels.models",
                few.models or [],
                {*CLASSIFIERS, *self.models.declared()},
                "model",
            )
            for name, names in few.few_only.items():
                _require("few_labels.few_only", [name], CLASSIFIERS, "model")
                able = self.giving(*self.models.entry(name).reads)
                _require(f"few_labels.few_only.{name}", names, able, "embedding that it reads")
            for name, task in few.tasks.items():
                if task.source == "reports" or name in self.tasks:
                    raise ValueError(
                        f"few_labels.tasks.{name}: give an open 'source', and a new name"
                    )
            for name in few.labels or []:
                if self.labels[name].number or self.labels[name].only_if:
                    raise ValueError(f"few_labels.labels: '{name}' is no plain yes-or-no label")
                if name not in self.report_labels and (
                    self.corpus.own or not self.labels[name].from_source
                ):
                    raise ValueError(f"few_labels.labels: put '{name}' in a task too")
        if self.memorisation:
            probed = self.memorisation.embeddings
            _require("memorisation.embeddings", probed, self.embeddings, "embedding")
        for name in self.embeddings:
            self._refuse_cycle([name])
        for name, model in self.models.declared().items():
            for override in model.overrides:
                place = f"models.{name}.overrides"
                _require(place, override.embeddings, self.embeddings, "embedding")
                _require(place, override.tasks, [*self.tasks, "few_labels"], "task")
        return self

    @model_validator(mode="after")
    def _labels_have_a_source(self) -> Self:
        corpus = self.corpus
        if corpus.report_type:
            _require("corpus.report_type", [corpus.report_type.label], self.labels, "label")
        for name in self.numbers:
            if name in self.tasks or name == "all":
                raise ValueError(f"labels.{name}: a task has this name; give the number another")
            if "evidence" not in self.models.declared():
                raise ValueError(f"labels.{name}: a number needs models.evidence")
        findings = [n for n in self.report_labels if not self.labels[n].class_of]
        findings = [n for n in findings if not self.labels[n].only_if]
        for name, label in self.labels.items():
            place = f"labels.{label.class_of or name}.only_if"
            _require(place, filter(None, [label.only_if]), findings, "yes-or-no label in a task")
            if label.only_if and label.from_source:
                raise ValueError(f"{place}: it needs a 'column' or annotation, and not 'codes'")
        for task in [*self.all_tasks.values(), *map(self.task, self.numbers)]:
            for name in task.labels:
                label, own = self.labels[name], corpus.own and task.source == "reports"
                if own and label.from_source:
                    raise ValueError(f"labels.{name}: your reports have no codes; give a 'column'")
                if not label.from_source and task.source != "reports":
                    raise ValueError(f"labels.{name}: give the corpus's 'codes' for it")
                if label.column and not (own or corpus.labels_file or corpus.source == "tcga"):
                    raise ValueError(
                        f"labels.{name}.column needs corpus.path, corpus.sql or corpus.labels_file"
                    )
        return self

    @model_validator(mode="after")
    def _concepts_resolve(self) -> Self:
        for name, corpus in self.concepts.corpora.items():
            _require(
                f"concepts.corpora.{name}.embeddings",
                corpus.embeddings or [],
                self.embeddings,
                "embedding",
            )
        if wanted := self.concepts.checkpoints:
            trained = [n for n, entry in self.embeddings.items() if isinstance(entry, Pretraining)]
            _require("concepts.checkpoints", [wanted.corpus], self.concepts.corpora, "corpus")
            _require("concepts.checkpoints", wanted.embeddings, trained, "pre-trained encoder")
            for kind in map(self.tagger_for, wanted.embeddings):
                if not getattr(self.concepts.taggers, kind):
                    raise ValueError(f"concepts.checkpoints: needs concepts.taggers.{kind}")
        return self

    def _refuse_cycle(self, chain: list[str]) -> None:
        for part in self.built_on(chain[-1]):
            if part in chain:
                raise ValueError(f"embeddings: {' is built on '.join([*chain, part])}")
            self._refuse_cycle([*chain, part])


def _require(place: str, names: Iterable[str], declared: Iterable[str], noun: str) -> None:
    for name in names:
        if name not in declared:
            raise ValueError(f"{place}: no {noun} is called '{name}'. {nearest(name, declared)}")
