"""Logistic regression on pooled word vectors (thesis 4.1.7), or on a frozen encoder's sentences."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer

from clinembed.classification.models.classifier import Recipe
from clinembed.classification.models.linear import LinearClassifier
from clinembed.embeddings.sentences import SentenceEncoder, is_static, open_encoder, pooled_words
from clinembed.embeddings.static.vectors import Vectors
from clinembed.params.models import Logistic
from clinembed.text.structure import split_report, wordings


class PooledClassifier(LinearClassifier):
    """It reads one vector for each report, pooled from an embedding."""

    settings: Logistic
    embedding: Vectors | SentenceEncoder

    def __init__(self, recipe: Recipe) -> None:
        self.settings, self.classes = Logistic.model_validate(recipe.settings), recipe.classes
        self.scaling = np.array([[0.0], [1.0]])  # a row of means and a row of deviations

    @abstractmethod
    def pooled(self, texts: Sequence[str]) -> NDArray[np.float64]: ...

    def features(self, texts: Sequence[str], learn: bool = False) -> Any:
        pooled = self.pooled(texts)
        if learn and self.settings.standardise:
            self.scaling = np.stack([pooled.mean(axis=0), np.maximum(pooled.std(axis=0), 1e-8)])
        return (pooled - self.scaling[0]) / self.scaling[1]

    def size(self) -> int:
        return self.weights.size + self.embedding.size

    def save(self, folder: Path) -> None:
        super().save(folder)
        np.save(folder / "scaling.npy", self.scaling)
        self.embedding.save(folder / "embedding")

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self.scaling = np.load(folder / "scaling.npy")


class VectorClassifier(PooledClassifier):
    embedding: Vectors

    def __init__(self, recipe: Recipe) -> None:
        assert recipe.embedding
        super().__init__(recipe)
        self.embedding = Vectors.for_model(recipe.embedding)
        pooling = self.settings.pooling
        self.average = pooling == "mean" or (pooling == "auto" and recipe.n_labels > 1)

    def pooled(self, texts: Sequence[str]) -> NDArray[np.float64]:
        return pooled_words(self.embedding, texts, self.average)


class SentenceMeanClassifier(PooledClassifier):
    """A report is the mean of its sentences' vectors, or their sum if `pooling` says so."""

    embedding: SentenceEncoder

    def __init__(self, recipe: Recipe) -> None:
        assert recipe.embedding
        super().__init__(recipe)
        self.embedding = open_encoder(recipe.embedding, recipe.device, recipe.sentences)
        self.headings = next(iter(recipe.label_options), {}).get("headings")

    def pooled(self, texts: Sequence[str]) -> NDArray[np.float64]:
        split = [wordings(text, split_report(text, self.headings)) for text in texts]
        if not any(split):
            return np.zeros((len(texts), self.embedding.dimensions))
        counter = CountVectorizer(analyzer=list)
        counts = counter.fit_transform(split)
        sums = counts @ self.embedding.encode(list(counter.get_feature_names_out())).astype(float)
        if self.settings.pooling == "sum":
            return sums
        return sums / np.maximum(np.asarray(counts.sum(axis=1)), 1)


def on_any_embedding(recipe: Recipe) -> PooledClassifier:
    assert recipe.embedding
    return (VectorClassifier if is_static(recipe.embedding) else SentenceMeanClassifier)(recipe)
