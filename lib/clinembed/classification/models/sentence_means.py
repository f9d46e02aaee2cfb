"""Logistic regression on a frozen encoder: a report is the mean of its sentences' vectors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer

from clinembed.classification.models.classifier import Recipe
from clinembed.classification.models.linear import PooledClassifier, VectorClassifier
from clinembed.embeddings.sentences import SentenceEncoder, is_static, open_encoder, wordings
from clinembed.text.structure import split_report


class SentenceMeanClassifier(PooledClassifier):
    """It sums the sentences only where `pooling` is "sum"."""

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
