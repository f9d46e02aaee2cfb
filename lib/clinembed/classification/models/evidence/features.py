"""Reports as sentences, and the features of them that all labels share."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from clinembed.classification.models.evidence.odds import Floats, Rows
from clinembed.classification.models.evidence.terms import is_among, presence, sentence_terms
from clinembed.errors import InputError
from clinembed.text.memory import remembered
from clinembed.text.mentions.cues import Cues, cue_table
from clinembed.text.structure import Sentence, wordings
from clinembed.text.structure.headings import Headings, HeadingTable, heading_table
from clinembed.text.structure.sections import split_under
from clinembed.text.tokens import numbered

if TYPE_CHECKING:  # it loads scikit-learn, which a model of words alone can predict without
    from clinembed.embeddings.sentences import Encodes

Value = TypeVar("Value")


@remembered
def _split(text: str, table: HeadingTable) -> tuple[list[Sentence], list[str]]:
    """A report without a sentence gets an empty one, so that it has odds too."""
    sentences = split_under(text, table) or [Sentence(0, 0, None)]
    return sentences, wordings(text, sentences)


class Reading:
    """Prepared texts, split into sentences. Each distinct sentence is worked on once."""

    def __init__(
        self,
        texts: Sequence[str],
        headings: Headings | None,
        cues: Cues | None,
        encoder: "Encodes | None",
    ) -> None:
        self.texts = texts
        parts = list(map(_split, texts, repeat(heading_table(headings))))
        self.split = [sentences for sentences, _ in parts]
        self.sentences = list(chain.from_iterable(self.split))
        self.lengths = np.array([len(sentences) for sentences in self.split], dtype=np.int64)
        self.owner = np.repeat(np.arange(len(texts)), self.lengths)
        names = [sentence.section for sentence in self.sentences]
        self.sections, self.section = _distinct(names)
        distinct, self.wording = _distinct([one for _, worded in parts for one in worded])
        table = cue_table(cues)
        self.terms = [sentence_terms(sentence, table) for sentence in distinct]
        self.vectors = _encoded(distinct, encoder)

    def shared(self, owners: Sequence[int]) -> set[str]:
        """Return the terms that two of the texts' owners have, negated or not, without a sign."""
        unsigned = {term: term.replace("-", "") for term in set().union(*self.terms)}
        place = numbered(set(unsigned.values()))
        terms = presence(self.terms, {term: place[name] for term, name in unsigned.items()})
        owner = np.unique(owners, return_inverse=True)[1][self.owner]
        has = csr_array((np.ones(len(owner)), (owner, self.wording)))
        count = (has @ terms).sign().sum(axis=0)
        return {name for name, at in place.items() if count[at] > 1}

    @cached_property
    def counts(self) -> csr_array:
        """How often each report has each distinct sentence."""
        places = self.owner.astype(np.int32), self.wording.astype(np.int32)
        return csr_array((np.ones(len(self.owner)), places))


def _distinct(values: list[Value]) -> tuple[list[Value], Rows]:
    """Return the distinct values, and each value's place among them."""
    place_of = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return list(place_of), np.array([place_of[value] for value in values], dtype=np.int64)


def _encoded(sentences: list[str], encoder: "Encodes | None") -> NDArray[np.float32]:
    if encoder is None:
        return np.zeros((len(sentences), 0), dtype=np.float32)
    filled = [sentence for sentence in sentences if sentence]
    vectors = np.asarray(encoder.encode(filled or [""]), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != max(len(filled), 1) or not np.isfinite(vectors).all():
        raise InputError(
            f"the encoder gave an array of shape {vectors.shape} for {len(filled)} sentences; "
            "its encode must return one row of finite numbers for each"
        )
    rows = np.zeros((len(sentences), vectors.shape[1]), dtype=np.float32)
    rows[[bool(sentence) for sentence in sentences]] = vectors[: len(filled)]
    return rows


@dataclass(frozen=True)
class Features:
    reading: Reading
    words: csr_array  # the terms of each distinct sentence
    vectors: NDArray[np.float32]  # a row for each distinct sentence
    whole: csr_array  # the TF-IDF of each report


@dataclass(frozen=True)
class Vocabulary:
    """All that the features take from the training text."""

    terms: list[str]
    idf: Floats
    centre: NDArray[np.float32]
    radius: float  # the typical distance from the centre, so that no encoder's scale matters

    @classmethod
    def learn(cls, reading: Reading, shared: Container[str] | None = None) -> "Vocabulary":
        """A pair of words is kept if two reports have it: most pairs never recur.

        With `shared`, no other term is kept.
        """
        seen = list(dict.fromkeys(chain.from_iterable(reading.terms)))
        if shared is not None:  # in the order of their appearance, they would spell out a report
            seen = sorted(term for term in seen if is_among(term, shared))
        reports = (reading.counts @ presence(reading.terms, numbered(seen))).sign().sum(axis=0)
        kept = np.flatnonzero((reports > 1) | np.array([" " not in t for t in seen], dtype=bool))
        idf = 1 + np.log((1 + len(reading.texts)) / (1 + reports[kept]))
        centre = reading.vectors.mean(axis=0)
        radius = float(np.linalg.norm(reading.vectors - centre) / np.sqrt(len(reading.vectors)))
        return cls([seen[at] for at in kept], idf, centre, radius or 1.0)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return numbered(self.terms)

    def features(self, reading: Reading) -> Features:
        words = presence(reading.terms, self._columns)
        whole = reading.counts @ words
        whole.data = (1 + np.log(whole.data)) * self.idf[whole.indices]
        lengths = np.sqrt(whole.multiply(whole).sum(axis=1))
        whole = diags_array(1 / np.maximum(lengths, 1)) @ whole
        return Features(reading, words, (reading.vectors - self.centre) / self.radius, whole)
