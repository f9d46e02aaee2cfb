"""Scores of predicted mentions, always against the original gold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clinembed.concepts.corpora import Splits, load_mentions
from clinembed.concepts.jobs import PREDICTIONS
from clinembed.concepts.schemes import mentions_of, segment, tags_of
from clinembed.corpus.build import read_summary
from clinembed.errors import InputError, nearest
from clinembed.readers.concepts.documents import Document, Mention
from clinembed.stats.frames import PrintsAsTable, records
from clinembed.stats.scores import Floats, ratio

MATCHES = ("strict", "overlap", "relaxed")
Counts = tuple[int, int, int, int]  # predictions that match, predictions, gold matched, gold


def _shared(a: Mention, b: Mention) -> int:
    if a.spans[-1][1] <= b.spans[0][0] or b.spans[-1][1] <= a.spans[0][0]:
        return 0
    return sum(max(min(e, f) - max(s, t), 0) for s, e in a.spans for t, f in b.spans)


def count_matches(gold: Iterable[Mention], predicted: Iterable[Mention], match: str) -> Counts:
    """Count within one document. A mention that is listed twice counts once.

    `strict` needs the same label and spans. `overlap` (i2b2 2012) needs a shared character, of
    any label, and one mention may match many. `relaxed` (SemEval) pairs exact matches first;
    each other gold mention then takes the unused prediction of its label that overlaps it most.
    """
    truth, guesses = set(gold), set(predicted)
    found = right = len(truth & guesses)
    if match == "overlap":
        right = sum(any(_shared(guess, mention) for mention in truth) for guess in guesses)
        found = sum(any(_shared(guess, mention) for guess in guesses) for mention in truth)
    elif match == "relaxed":
        unused = sorted(guesses - truth)
        for mention in sorted(truth - guesses):
            overlaps = [
                _shared(mention, guess) * (guess.label == mention.label) for guess in unused
            ]
            if any(overlaps):
                del unused[overlaps.index(max(overlaps))]
        found = right = len(guesses) - len(unused)
    return right, len(guesses), found, len(truth)


Annotated = Document | Sequence[Mention]


@dataclass(frozen=True)
class ConceptScore:
    precision: float
    recall: float
    f1: float


class Tagging(NamedTuple):
    """One tagger on one corpus. `checkpoint` is a share of pre-training, or None for all of it."""

    corpus: str
    model: str
    embedding: str
    scheme: str
    checkpoint: float | None = None


def rates(counts: Floats) -> Floats:
    """Turn the four counts on the last axis into precision, recall and F1."""
    precision, recall = ratio(counts[..., 0], counts[..., 1]), ratio(counts[..., 2], counts[..., 3])
    return np.stack([precision, recall, ratio(2 * precision * recall, precision + recall)], axis=-1)


def document_counts(
    gold: Iterable[Annotated], predicted: Iterable[Annotated], match: str, label: str | None = None
) -> Floats:
    def mentions(document: Annotated) -> list[Mention]:
        given: Any = getattr(document, "mentions", document)
        return [Mention(m.label, m.spans) for m in given if label in (None, m.label)]

    pairs = zip(gold, predicted, strict=True)
    counts = [count_matches(mentions(a), mentions(b), match) for a, b in pairs]
    return np.array(counts, dtype=np.float64).reshape(-1, 4)


def score_concepts(
    gold: Sequence[Annotated],
    predicted: Sequence[Annotated],
    match: str = "strict",
    label: str | None = None,
) -> ConceptScore:
    """Score documents, or lists of mentions, paired by position. `label` keeps one type alone."""
    if match not in MATCHES:
        raise InputError(f"match cannot be '{match}'. {nearest(match, MATCHES)}")
    if len(gold) != len(predicted):
        raise InputError(
            f"there are {len(gold)} gold documents and {len(predicted)} predicted; give "
            "one for each"
        )
    for place, (a, b) in enumerate(zip(gold, predicted, strict=True)):
        if isinstance(a, Mention) or isinstance(b, Mention):
            raise InputError("give a document, or a list of mentions, for each text")
        if isinstance(a, Document) and isinstance(b, Document) and a.text != b.text:
            raise InputError(
                f"document {place} has different gold and predicted texts; put them in one order"
            )
    return ConceptScore(*rates(document_counts(gold, predicted, match, label).sum(axis=0)).tolist())


def round_trip(document: Document, scheme: str) -> list[Mention]:
    """What a tagger would give if it predicted every tag rightly."""
    sentences = segment(document.text)
    return [m for s in sentences for m in mentions_of(s, tags_of(s, document.mentions, scheme))]


def disjoint_recall(
    gold: Sequence[Document], predicted: Sequence[Sequence[Mention]]
) -> tuple[int, int]:
    """Return how many of the mentions in several pieces were found exactly, and how many exist."""
    found = [
        m in guesses
        for d, guesses in zip(gold, predicted, strict=True)
        for m in d.mentions
        if len(m.spans) > 1
    ]
    return sum(found), len(found)


@dataclass(frozen=True, eq=False, repr=False)
class TaggerResult(PrintsAsTable):
    run: Tagging
    gold: Splits
    predicted: dict[str, list[list[Mention]]]
    notes: dict[str, Any]
    saw_test_text: bool

    def about(self) -> dict[str, Any]:
        """The columns that say whose row it is."""
        marks = {"saw_test_text": self.saw_test_text, "converged": self.notes["converged"]}
        return self.run._asdict() | marks

    def table(self) -> pd.DataFrame:
        scores = {f"{split}_f1": self.f1(split) for split in ("development", "test")}
        return pd.DataFrame([self.run._asdict() | scores])

    def counts(
        self, match: str = "strict", label: str | None = None, split: str = "test"
    ) -> Floats:
        return document_counts(self.gold[split], self.predicted[split], match, label)

    def f1(self, split: str) -> float:
        return float(rates(self.counts(split=split).sum(axis=0))[2])

    @property
    def labels(self) -> list[str]:
        return sorted({m.label for document in self.gold["test"] for m in document.mentions})


def read_tagger_result(
    run: Tagging, gold: Splits, folder: Path, saw_test_text: bool
) -> TaggerResult:
    stored = pd.read_parquet(folder / PREDICTIONS).groupby("split")["mentions"]
    predicted = {str(split): list(map(load_mentions, rows)) for split, rows in stored}
    return TaggerResult(run, gold, predicted, read_summary(folder), saw_test_text)


def chosen_on_development(results: Iterable[TaggerResult]) -> TaggerResult:
    return max(results, key=lambda result: result.f1("development"))


def concept_predictions(results: Iterable[TaggerResult]) -> pd.DataFrame:
    """Return a row for each test mention that is in the reference, or predicted, or both."""

    def rows(result: TaggerResult) -> Iterator[dict[str, Any]]:
        for document, found in zip(result.gold["test"], result.predicted["test"], strict=True):
            for m in dict.fromkeys([*document.mentions, *found]):
                words = m.quote(document.text)
                mention = {"id": document.id, "label": m.label, "spans": m.spans, "mention": words}
                outcome = {"truth": m in document.mentions, "predicted": m in found}
                yield result.about() | mention | outcome

    columns = "corpus model embedding scheme id label spans mention truth predicted"
    return records((row for result in results for row in rows(result)), columns)
