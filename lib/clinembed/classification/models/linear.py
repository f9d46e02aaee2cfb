"""Logistic regression, on TF-IDF, pooled word vectors (thesis 4.1.7) or a frozen encoder."""

import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgWarning
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression

from clinembed.classification.models.classifier import (
    Labelled,
    Probabilities,
    Recipe,
    ranking_error,
)
from clinembed.corpus.shared_words import shared_terms
from clinembed.embeddings.sentences import SentenceEncoder, is_static, open_encoder, pooled_words
from clinembed.embeddings.static.vectors import Vectors
from clinembed.files import read_json, write_json
from clinembed.params.models import Linear, Logistic, Tfidf
from clinembed.text.memory import remembered, remembering
from clinembed.text.structure import split_report, wordings
from clinembed.text.tokens import numbered, term_counts, tokenize

_ITERATIONS = 1000
# Newton's method reaches the same optimum as L-BFGS in some ten steps, where correlated vectors
# can keep L-BFGS from converging at all. Its cost grows with the square of the width.
_WIDEST_FOR_NEWTON = 1024
# liblinear penalises the intercept too, which a larger constant feature makes slight.
_L1 = {"solver": "liblinear", "l1_ratio": 1.0, "intercept_scaling": 10.0, "random_state": 0}


def _seen_by(penalty: str, x: Any) -> Any:
    """L1 reads presence alone, so that one telling phrase counts the same in a long report."""
    return x.sign() if penalty == "l1" else x


class _Fit(NamedTuple):
    weights: NDArray[np.float64]
    penalty: str
    strength: float
    converged: bool


class LinearClassifier(ABC):
    """One regression for each label, with its penalty chosen on the validation fold."""

    settings: Linear
    weights: NDArray[np.float64]  # a column for each label; the last row is the intercept
    penalties: list[str]  # "l1" or "l2" for each label

    @abstractmethod
    def features(self, texts: Sequence[str], learn: bool = False) -> Any: ...

    def learn_features(self, train: Labelled) -> Any:
        """Return the training reports' features, taking from them whatever those need."""
        return self.features(train.texts, learn=True)

    def candidates(self) -> list[tuple[str, float]]:
        """List the penalties and strengths that validation chooses among."""
        unpenalised = [np.inf] if self.settings.unpenalised else []
        return [("l2", strength) for strength in [*self.settings.strengths, *unpenalised]]

    @remembering(lasting=True)
    def fit(self, train: Labelled, validation: Labelled | None) -> dict[str, Any]:
        x = self.learn_features(train)
        x_held, held = (self.features(validation.texts), validation) if validation else (x, train)
        fits = [
            self._choose(x, train.labels[:, j], x_held, held.labels[:, j])
            for j in range(train.labels.shape[1])
        ]
        self._keep(fits)
        return {
            "converged": all(fit.converged for fit in fits),
            "strengths": [None if np.isinf(fit.strength) else fit.strength for fit in fits],
            "penalties": self.penalties,
        }

    @remembering(lasting=True)
    def refit(
        self, train: Labelled, strengths: Sequence[float], penalties: Sequence[str] | None = None
    ) -> None:
        """Train with each label's strength given, and its penalty too unless that is L2."""
        x = self.learn_features(train)
        columns = zip(train.labels.T, penalties or ["l2"] * len(strengths), strengths, strict=True)
        self._keep([self._solve(x, *column) for column in columns])

    def _keep(self, fits: list[_Fit]) -> None:
        self.weights = np.column_stack([fit.weights for fit in fits])
        self.penalties = [fit.penalty for fit in fits]

    def _choose(self, x: Any, y: Any, x_held: Any, y_held: Any) -> _Fit:
        def merit(fit: _Fit) -> tuple[float, float]:
            logits = _seen_by(fit.penalty, x_held) @ fit.weights[:-1] + fit.weights[-1]
            losses = np.logaddexp(0, np.where(y_held, -logits, logits))
            balance = np.where(y_held, 1 / y.mean() - 1, 1) if self.settings.class_weights else None
            by_rank = self.settings.select == "average_precision"
            rank = ranking_error(y_held[:, None], logits[:, None]) if by_rank else 0.0
            return rank, np.average(losses, weights=balance)

        return min((self._solve(x, y, *candidate) for candidate in self.candidates()), key=merit)

    def _solve(self, x: Any, y: Any, penalty: str, strength: float) -> _Fit:
        balance = "balanced" if self.settings.class_weights else None
        newton = isinstance(x, np.ndarray) and x.shape[1] <= _WIDEST_FOR_NEWTON
        solver = _L1 if penalty == "l1" else {"solver": "newton-cholesky" if newton else "lbfgs"}
        regression = LogisticRegression(
            C=strength, class_weight=balance, max_iter=_ITERATIONS, **solver
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # returned as a flag instead
            warnings.simplefilter("ignore", LinAlgWarning)  # it then goes on with L-BFGS
            regression.fit(_seen_by(penalty, x), y)
        weights = np.append(regression.coef_[0], regression.intercept_)
        return _Fit(weights, penalty, strength, bool(regression.n_iter_[0] < _ITERATIONS))

    def probabilities(self, texts: Sequence[str]) -> Probabilities:
        x = self.features(texts)
        logits = {kind: _seen_by(kind, x) @ self.weights[:-1] for kind in set(self.penalties)}
        chosen = np.column_stack([logits[kind][:, j] for j, kind in enumerate(self.penalties)])
        return expit(chosen + self.weights[-1])

    def unread(self, texts: Sequence[str]) -> NDArray[np.int64]:
        return np.zeros(len(texts), dtype=np.int64)

    def save(self, folder: Path) -> None:
        np.save(folder / "weights.npy", self.weights)
        if "l1" in self.penalties:
            write_json(folder / "penalties.json", self.penalties)

    def restore(self, folder: Path) -> None:
        self.weights = np.load(folder / "weights.npy")
        listed = folder / "penalties.json"
        self.penalties = read_json(listed) if listed.is_file() else ["l2"] * self.weights.shape[1]


@remembered
def _ngrams(text: str, longest: int) -> list[str]:
    """Return the runs of tokens. Reports share one copy of each, which saves memory."""
    tokens = tokenize(text)
    runs = (zip(*(tokens[at:] for at in range(n)), strict=False) for n in range(2, longest + 1))
    return list(map(sys.intern, chain(tokens, map(" ".join, chain(*runs)))))


class TfidfClassifier(LinearClassifier):
    settings: Tfidf
    columns: dict[str, int]  # of each n-gram

    def __init__(self, recipe: Recipe) -> None:
        self.settings = Tfidf.model_validate(recipe.settings)
        self.weighting = TfidfTransformer(sublinear_tf=True)

    def features(self, texts: Sequence[str], learn: bool = False) -> Any:
        ngrams = [_ngrams(text, self.settings.ngrams) for text in texts]
        return self.weighting.transform(term_counts(ngrams, self.columns))

    def kept(self, owners: list[int], ngrams: list[list[str]]) -> set[str]:
        """Return the n-grams that two patients have."""
        return shared_terms(zip(owners, ngrams, strict=True))

    def learn_features(self, train: Labelled) -> Any:
        ngrams = [_ngrams(text, self.settings.ngrams) for text in train.texts]
        self.columns = numbered(sorted(self.kept(train.owners, ngrams)) or ["."])
        return self.weighting.fit_transform(term_counts(ngrams, self.columns))

    def candidates(self) -> list[tuple[str, float]]:
        return [*super().candidates(), *(("l1", c) for c in self.settings.l1_strengths)]

    def size(self) -> int:
        return self.weights.size + len(self.columns)

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_json(folder / "ngrams.json", list(self.columns))
        np.save(folder / "idf.npy", self.weighting.idf_)

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self.columns = numbered(read_json(folder / "ngrams.json"))
        self.weighting.idf_ = np.load(folder / "idf.npy")


class PooledClassifier(LinearClassifier):
    """It reads one vector for each report, pooled from an embedding."""

    settings: Logistic
    embedding: Vectors | SentenceEncoder

    def __init__(self, recipe: Recipe) -> None:
        self.settings = Logistic.model_validate(recipe.settings)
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
