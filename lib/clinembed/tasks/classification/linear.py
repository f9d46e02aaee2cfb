"""Logistic regression, on pooled word vectors (thesis 4.1.7) or on TF-IDF."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgWarning
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from clinembed.corpus.tokens import tokenize
from clinembed.embeddings.static.vectors import Vectors
from clinembed.files import read_json, write_json
from clinembed.params.models import Linear, Logistic, Tfidf
from clinembed.tasks.classification.classifier import (
    Labelled,
    Probabilities,
    Recipe,
    ranking_error,
)

_ITERATIONS = 1000
# Newton's method reaches the same optimum as L-BFGS in some ten steps, where correlated vectors
# can keep L-BFGS from converging at all. Its cost grows with the square of the width.
_WIDEST_FOR_NEWTON = 1024


class LinearClassifier(ABC):
    """One regression for each label, with its penalty chosen on the validation fold."""

    settings: Linear
    weights: NDArray[np.float64]  # a column for each label; the last row is the intercept

    @abstractmethod
    def features(self, texts: Sequence[str], learn: bool = False) -> Any: ...

    def fit(self, train: Labelled, validation: Labelled | None) -> dict[str, Any]:
        x = self.features(train.texts, learn=True)
        x_held, held = (self.features(validation.texts), validation) if validation else (x, train)
        fits = [
            self._choose(x, train.labels[:, j], x_held, held.labels[:, j])
            for j in range(train.labels.shape[1])
        ]
        self.weights = np.column_stack([weights for weights, _, _ in fits])
        return {
            "converged": all(converged for _, _, converged in fits),
            "strengths": [None if np.isinf(strength) else strength for _, strength, _ in fits],
        }

    def refit(self, train: Labelled, strengths: Sequence[float]) -> None:
        """Train with each label's penalty given."""
        x = self.features(train.texts, learn=True)
        columns = zip(train.labels.T, strengths, strict=True)
        self.weights = np.column_stack([self._solve(x, y, c)[0] for y, c in columns])

    def _choose(self, x: Any, y: Any, x_held: Any, y_held: Any) -> tuple[Any, float, bool]:
        candidates = []
        for strength in [*self.settings.strengths, *([np.inf] * self.settings.unpenalised)]:
            weights, converged = self._solve(x, y, strength)
            logits = x_held @ weights[:-1] + weights[-1]
            losses = np.logaddexp(0, np.where(y_held, -logits, logits))
            balance = np.where(y_held, 1 / y.mean() - 1, 1) if self.settings.class_weights else None
            by_rank = self.settings.select == "average_precision"
            rank = ranking_error(y_held[:, None], logits[:, None]) if by_rank else 0.0
            merit = (rank, np.average(losses, weights=balance))
            candidates.append((merit, weights, strength, converged))
        return min(candidates, key=lambda candidate: candidate[0])[1:]

    def _solve(self, x: Any, y: Any, strength: float) -> tuple[NDArray[np.float64], bool]:
        balance = "balanced" if self.settings.class_weights else None
        newton = isinstance(x, np.ndarray) and x.shape[1] <= _WIDEST_FOR_NEWTON
        regression = LogisticRegression(
            C=strength,
            class_weight=balance,
            solver="newton-cholesky" if newton else "lbfgs",
            max_iter=_ITERATIONS,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # returned as a flag instead
            warnings.simplefilter("ignore", LinAlgWarning)  # it then goes on with L-BFGS
            regression.fit(x, y)
        weights = np.append(regression.coef_[0], regression.intercept_)
        return weights, bool(regression.n_iter_[0] < _ITERATIONS)

    def probabilities(self, texts: Sequence[str]) -> Probabilities:
        return expit(self.features(texts) @ self.weights[:-1] + self.weights[-1])

    def unread(self, texts: Sequence[str]) -> NDArray[np.int64]:
        return np.zeros(len(texts), dtype=np.int64)

    def save(self, folder: Path) -> None:
        np.save(folder / "weights.npy", self.weights)

    def restore(self, folder: Path) -> None:
        self.weights = np.load(folder / "weights.npy")


class TfidfClassifier(LinearClassifier):
    settings: Tfidf

    def __init__(self, recipe: Recipe) -> None:
        self.settings = Tfidf.model_validate(recipe.settings)
        self.vectoriser = TfidfVectorizer(
            tokenizer=tokenize,
            token_pattern=None,
            ngram_range=(1, self.settings.ngrams),
            sublinear_tf=True,
        )

    def features(self, texts: Sequence[str], learn: bool = False) -> Any:
        return self.vectoriser.fit_transform(texts) if learn else self.vectoriser.transform(texts)

    def size(self) -> int:
        return self.weights.size + len(self.vectoriser.idf_)

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_json(folder / "ngrams.json", self.vectoriser.get_feature_names_out().tolist())
        np.save(folder / "idf.npy", self.vectoriser.idf_)

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self.vectoriser.set_params(vocabulary=read_json(folder / "ngrams.json"))
        self.vectoriser.idf_ = np.load(folder / "idf.npy")


def report_vectors(vectors: Vectors, texts: Sequence[str], average: bool) -> NDArray[np.float64]:
    """Return the mean, or else the sum, of each text's word vectors."""
    counter = CountVectorizer(analyzer=tokenize)
    counts = counter.fit_transform([*texts, "."])[
        :-1
    ]  # the last keeps the vocabulary from being empty
    table = vectors.table(counter.get_feature_names_out().tolist())
    pooled = counts @ table.astype(np.float64)
    return pooled / np.maximum(np.asarray(counts.sum(axis=1)), 1) if average else pooled


class VectorClassifier(LinearClassifier):
    settings: Logistic

    def __init__(self, recipe: Recipe) -> None:
        assert recipe.embedding
        self.settings = Logistic.model_validate(recipe.settings)
        self.vectors = Vectors.load(recipe.embedding)
        pooling = self.settings.pooling
        self.average = pooling == "mean" or (pooling == "auto" and recipe.n_labels > 1)
        self.scaling = np.array([[0.0], [1.0]])  # a row of means and a row of deviations

    def features(self, texts: Sequence[str], learn: bool = False) -> Any:
        pooled = report_vectors(self.vectors, texts, self.average)
        if learn and self.settings.standardise:
            self.scaling = np.stack([pooled.mean(axis=0), np.maximum(pooled.std(axis=0), 1e-8)])
        return (pooled - self.scaling[0]) / self.scaling[1]

    def size(self) -> int:
        return self.weights.size + self.vectors.size

    def save(self, folder: Path) -> None:
        super().save(folder)
        np.save(folder / "scaling.npy", self.scaling)
        self.vectors.save(folder / "embedding")

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self.scaling = np.load(folder / "scaling.npy")
