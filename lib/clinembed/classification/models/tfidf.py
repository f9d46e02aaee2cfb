"""Logistic regression on TF-IDF, alone or joined to an embedding."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from clinembed.classification.models.classifier import Labelled, Recipe
from clinembed.classification.models.linear import LinearClassifier
from clinembed.classification.models.pooled import on_any_embedding
from clinembed.corpus.shared_words import shared_terms
from clinembed.files import read_json, write_json
from clinembed.params.models import Tfidf
from clinembed.text.memory import remembered
from clinembed.text.tokens import numbered, term_counts, tokenize

_WORDS_ALONE = {"ngrams": 1, "l1_strengths": []}
_WORD, _RUN, _PIECE = range(3)  # the kinds of term
_READ_BY = {"words": [_WORD], "characters": [_PIECE], "l2": [_WORD, _RUN], "l1": [_WORD, _RUN]}


@lru_cache(100_000)
def _pieces(word: str) -> list[str]:
    """Return a word's runs of four and five characters, each after a space that marks it so."""
    marked = f"<{word}>"
    return [f" {marked[at : at + n]}" for n in (4, 5) for at in range(len(marked) - n + 1)]


@remembered
def _ngrams(text: str, longest: int, characters: bool) -> list[str]:
    """Return the runs of tokens. Reports share one copy of each, which saves memory."""
    tokens = tokenize(text)
    runs = (zip(*(tokens[at:] for at in range(n)), strict=False) for n in range(2, longest + 1))
    terms = list(map(sys.intern, chain(tokens, map(" ".join, chain(*runs)))))
    return [*terms, *chain(*map(_pieces, filter(str.isalpha, tokens)))] if characters else terms


class TfidfClassifier(LinearClassifier):
    settings: Tfidf
    columns: dict[str, int]  # of each n-gram

    def __init__(self, recipe: Recipe) -> None:
        self.settings, self.classes = Tfidf.model_validate(recipe.settings), recipe.classes
        self.weighting = TfidfTransformer(sublinear_tf=True)

    def _terms(self, texts: Sequence[str]) -> list[list[str]]:
        return [_ngrams(text, self.settings.ngrams, self.settings.characters) for text in texts]

    def features(self, texts: Sequence[str], learn: bool = False) -> Any:
        return self.weighting.transform(term_counts(self._terms(texts), self.columns))

    def kept(self, owners: list[int], ngrams: list[list[str]]) -> set[str]:
        """Return the n-grams that two patients have."""
        return shared_terms(zip(owners, ngrams, strict=True))

    def learn_features(self, train: Labelled) -> Any:
        ngrams = self._terms(train.texts)
        self._number(sorted(self.kept(train.owners, ngrams)) or ["."])
        return self.weighting.fit_transform(term_counts(ngrams, self.columns))

    def candidates(self) -> list[tuple[str, float]]:
        """With few labels, single words or their pieces often do better than pairs of words."""
        kinds = {"characters": self.settings.characters, "words": self.settings.ngrams > 1}
        usual = super().candidates()
        others = [(kind, strength) for kind in kinds if kinds[kind] for _, strength in usual]
        return [*others, *usual, *(("l1", strength) for strength in self.settings.l1_strengths)]

    def seen_by(self, penalty: str, x: Any) -> Any:
        """L1 reads presence alone, so that one telling phrase counts the same in a long report."""
        x = csr_array(x, copy=True)
        x.data *= np.isin(self._kinds, _READ_BY[penalty])[x.indices]
        x.eliminate_zeros()
        return x.sign() if penalty == "l1" else normalize(x)

    def _number(self, ngrams: list[str]) -> None:
        self.columns = numbered(ngrams)
        self._kinds = np.array([_PIECE if n[0] == " " else int(" " in n) for n in ngrams])

    def size(self) -> int:
        return self.weights.size + len(self.columns)

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_json(folder / "ngrams.json", list(self.columns))
        np.save(folder / "idf.npy", self.weighting.idf_)

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self._number(read_json(folder / "ngrams.json"))
        self.weighting.idf_ = np.load(folder / "idf.npy")


class HybridClassifier(TfidfClassifier):
    """Words and their pieces beside the report's mean vector. Each half has about unit length."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(replace(recipe, settings={**recipe.settings, **_WORDS_ALONE}))
        pooling = {"pooling": "mean", "standardise": True}
        self.pooled = on_any_embedding(replace(recipe, settings=pooling))

    def features(self, texts: Sequence[str], learn: bool = False) -> Any:
        return self._joined(super().features(texts), self.pooled.features(texts))

    def learn_features(self, train: Labelled) -> Any:
        return self._joined(super().learn_features(train), self.pooled.learn_features(train))

    def candidates(self) -> list[tuple[str, float]]:
        """A poor embedding should not drown the words, so its half may be scaled down."""
        return [(kind, c) for kind in ("l2", "mostly words") for c in self.settings.strengths]

    def seen_by(self, penalty: str, x: Any) -> Any:
        scale = 1.0 if penalty == "l2" else 0.3
        x = csr_array(x, copy=True)
        x.data[x.indices >= len(self.columns)] *= scale
        return x

    def _joined(self, words: Any, vectors: Any) -> Any:
        return hstack([words, csr_array(vectors / vectors.shape[1] ** 0.5)], format="csr")

    def size(self) -> int:
        return super().size() + self.pooled.embedding.size

    def save(self, folder: Path) -> None:
        super().save(folder)
        np.save(folder / "scaling.npy", self.pooled.scaling)
        self.pooled.embedding.save(folder / "embedding")

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self.pooled.scaling = np.load(folder / "scaling.npy")
