"""What things are called in tables and figures."""

from collections import Counter
from typing import Any

import pandas as pd

from clinembed.catalogue import EMBEDDINGS, NO_EMBEDDING
from clinembed.datasets.catalog import SOURCES
from clinembed.params import embeddings as declared
from clinembed.params.schema import TEXT_SOURCES, Params
from clinembed.words import listing

_TAGGERS = {"static": "BiLSTM-CRF on {}", "elmo": "BiLSTM-CRF on {}", "bert": "{} under a BiLSTM"}
_CORPORA = {
    "openi": "Open-i",
    "ncbi_disease": "NCBI Disease",
    "bc5cdr": "BC5CDR",
    "maccrobat": "MACCROBAT",
    "chia": "Chia",
}
PROMPT_SETS = {
    "held_out": "prompts from held-out reports",
    "model_labelled": "model-labelled prompts",
    "own": "the study's own prompts",
    "survey": "the survey's prompts",
}
METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "rowwise_f1": "Row-wise F1",
    "ppv": "PPV",
    "npv": "NPV",
    "auroc": "AUROC",
    "average_precision": "Average precision",
}
_CHOICE_MARKS = {
    "too_few_labels": ("*", "Too few labels to be sure that it is the best choice."),
    "pooled": (
        "§",
        "Some folds chose another model, so this row scores the way of choosing and not this "
        "one model. Its own scores are in the conclusions.",
    ),
}


class Names:
    def __init__(self, params: Params) -> None:
        self.params = params
        titles = {name: self._title(name) for name in params.embeddings}
        uses = Counter(titles.values())
        self._titles = {n: t if uses[t] == 1 else f"{t} [{n}]" for n, t in titles.items()}

    def _title(self, name: str) -> str:
        entry = self.params.embeddings[name]
        if entry.title:
            return entry.title
        if isinstance(entry, declared.FurtherPretrained):
            return f"{self._title(entry.base)} + {self._text(entry.text)}"
        if isinstance(entry, declared.Trained):
            return f"{EMBEDDINGS[entry.method].title} ({self._text(entry.text)})"
        if isinstance(entry, declared.WordPieceTable):
            return f"{self._title(entry.base)} word pieces"
        if isinstance(entry, declared.Joined):
            return " + ".join(map(self._title, entry.parts))
        return name

    def _text(self, name: str) -> str:
        return "training split" if name == "reports" and not self.params.uses_reports else name

    def embedding(self, name: str) -> str:
        return self._titles.get(name, name)

    def source(self, name: str) -> str:
        corpus = self.params.corpus
        if name == "reports" and corpus.own:
            return corpus.title or "the study's own reports"
        if name not in (*TEXT_SOURCES, "tcga", "mts_dialog", "medical_abstracts"):
            return f"the training split of {self.concept_corpus(name)}"
        return SOURCES[corpus.source if name == "reports" else name].title

    def label(self, name: str) -> str:
        for label in self.params.labels.values():
            if label.class_of == name and label.title:
                return label.title.removesuffix(
                    f": {max(label.values, key=lambda v: bool(label.values[v]))}"
                )
        return getattr(self.params.labels.get(name), "title", None) or name.replace("_", " ")

    def task(self, name: str) -> str:
        if parent := self.params.labels[self.params.task(name).labels[0]].class_of:
            return self.label(parent)
        labels = [self.label(label) for label in self.params.task(name).labels]
        if self.params.task(name).source == "mtsamples":
            return "the specialty of long documents"
        return listing(labels) if len(labels) <= 3 else f"the {len(labels)} labels of '{name}'"

    def model(self, model: str, embedding: str = NO_EMBEDDING) -> str:
        entry = self.params.models.entry(model)
        if embedding == NO_EMBEDDING:
            return entry.title
        title = self.embedding(embedding)
        frozen = self.params.reads_frozen(model) and embedding in self.params.transformers
        return entry.phrase.format(
            model=entry.title, embedding=f"frozen {title}" if frozen else title
        )

    def result(self, result: Any) -> str:
        """Name a classifier by its result."""
        return self.model(result.model, result.embedding)

    def concept_corpus(self, name: str) -> str:
        if (entry := self.params.concepts.corpora.get(name)) is None:
            return name
        title = entry.title or _CORPORA.get(entry.source or "", name)
        return (
            f"{title} (spans derived by rule, no gold standard)"
            if entry.source == "openi"
            else title
        )

    def tagger(self, corpus: str, model: str, embedding: str, scheme: str | None = None) -> str:
        if model == "dictionary":
            return "Dictionary"
        name = _TAGGERS[model].format(self.embedding(embedding))
        several = len(self.params.concepts.corpora[corpus].schemes) > 1
        return f"{name}, {scheme.upper()}" if scheme and several else name

    def metric(self, name: str) -> str:
        return METRICS.get(name, name)

    def prompts(self, name: str) -> str:
        return PROMPT_SETS[name]

    def rows(self, frame: pd.DataFrame, short: bool = False) -> list[str]:
        """Name each row's tagger, classifier or embedding, with the marks of `footnotes`.

        A `short` name leaves out a tagger's scheme, and the model that reads an embedding.
        """

        def name(row: dict) -> str:
            model, embedding = row.get("model"), row["embedding"]
            if model and "scheme" in row:
                return self.tagger(
                    row["corpus"], model, embedding, None if short else row["scheme"]
                )
            if model and (embedding == NO_EMBEDDING or not short):
                return self.model(model, embedding)
            if embedding == NO_EMBEDDING:
                return "Most frequent clinical words"  # the baseline of the cloze task
            title = self.embedding(embedding)
            return f"{title}, with composed words" if row.get("composed") else title

        keys = [key for key in ("corpus", "model", "embedding", "scheme") if key in frame]
        if "converged" in frame:
            frame = frame.assign(converged=frame.groupby(keys)["converged"].transform("all"))
        named = []
        for row in frame.to_dict("records"):
            seen, failed = row.get("saw_test_text"), not row.get("converged", True)
            marks = f"{'†' if seen else ''}{'‡' if failed else ''}"
            chosen = [mark for column, (mark, _) in _CHOICE_MARKS.items() if row.get(column)]
            named.append(" ".join(filter(None, [name(row), marks, *chosen])))
        return named

    def footnotes(self, frame: pd.DataFrame) -> str:
        """Explain, for a caption, the marks of `rows` and any weights."""
        marks = (f" {m} {why}" for c, (m, why) in _CHOICE_MARKS.items() if any(frame.get(c, ())))
        text = "".join(marks)
        if frame["saw_test_text"].any():
            text += " † Pre-trained on text that includes the test documents."
        failed = frame[~frame["converged"].astype(bool)] if "converged" in frame else frame.head(0)
        if len(failed) and "fold" in failed:
            places = (
                f"{self.model(*map(str, model))}, fold {listing(map(str, sorted(set(folds + 1))))}"
                for model, folds in failed.groupby(["model", "embedding"], sort=False)["fold"]
            )
            text += f" ‡ Did not converge, and is counted all the same: {'; '.join(places)}."
        elif len(failed):
            text += " ‡ Did not converge in every fit, and is counted all the same."
        return text + self.weighting(frame)

    def weighting(self, frame: pd.DataFrame) -> str:
        """Take a frame of scores, predictions or reports."""
        if "weight" in frame or ("weighted" in frame and frame["weighted"].any()):
            return " Scores are weighted to stand for all the reports; counts are not."
        return ""
