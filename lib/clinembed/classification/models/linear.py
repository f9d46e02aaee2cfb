"""Logistic regression, with its penalty chosen on reports that it did not train on."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgWarning
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from clinembed.classification.models.classifier import (
    Labelled,
    Probabilities,
    inner_folds,
    ranking_error,
)
from clinembed.files import read_json, write_json
from clinembed.params.models import Linear
from clinembed.stats.scores import f1, outcomes
from clinembed.text.memory import remembering

_ITERATIONS = 1000
# Newton's method reaches the same optimum as L-BFGS in some ten steps, where correlated vectors
# can keep L-BFGS from converging at all. Its cost grows with the square of the width.
_WIDEST_FOR_NEWTON = 1024
# liblinear penalises the intercept too, which a larger constant feature makes slight.
_L1 = {"solver": "liblinear", "l1_ratio": 1.0, "intercept_scaling": 10.0, "random_state": 0}
_UNSEEN = -30.0  # the logit of an answer that no training report has


class _Fit(NamedTuple):
    weights: NDArray[np.float64]
    penalty: str
    strength: float
    converged: bool


class LinearClassifier(ABC):
    """One regression for each label, or a multinomial one for all the classes of a label."""

    settings: Linear
    classes = False
    weights: NDArray[np.float64]  # a column for each label; the last row is the intercept
    penalties: list[str]  # for each label, a first part of one of the `candidates`

    @abstractmethod
    def features(self, texts: Sequence[str], learn: bool = False) -> Any: ...

    def learn_features(self, train: Labelled) -> Any:
        """Return the training reports' features, taking from them whatever those need."""
        return self.features(train.texts, learn=True)

    def seen_by(self, penalty: str, x: Any) -> Any:
        """Return the features as a regression with this penalty reads them."""
        return x

    def candidates(self) -> list[tuple[str, float]]:
        """List the penalties and strengths to choose among."""
        unpenalised = [np.inf] if self.settings.unpenalised else []
        return [("l2", strength) for strength in [*self.settings.strengths, *unpenalised]]

    @remembering(lasting=True)
    def fit(self, train: Labelled, validation: Labelled | None) -> dict[str, Any]:
        """Choose on `validation`, or else by cross-validation within `train`.

        Classes need no threshold, so once chosen their model learns from `validation` too.
        """
        x = self.learn_features(train)
        x_held = self.features(validation.texts) if validation else None
        fits = []
        for part in self._parts(train):
            y = train.labels[:, part]
            if validation:
                trials = [(x, y, x_held, validation.labels[:, part])]
            else:
                trials = [(x[~at], y[~at], x[at], y[at]) for at in inner_folds(y, train.owners)]
            chosen = self._choose(trials)
            fits.append(chosen if validation else self._solve(x, y, *chosen[1:3]))
        self._keep(fits)
        strengths = [fit.strength for fit in fits for _ in fit.weights.T]
        if self.classes and validation:
            self.refit(train.joined(validation), strengths, self.penalties)
        return {
            "converged": all(fit.converged for fit in fits),
            "strengths": [None if np.isinf(strength) else strength for strength in strengths],
            "penalties": self.penalties,
        }

    @remembering(lasting=True)
    def refit(
        self, train: Labelled, strengths: Sequence[float], penalties: Sequence[str] | None = None
    ) -> None:
        """Train with each label's strength given, and its penalty too unless that is L2."""
        x, kinds = self.learn_features(train), penalties or ["l2"] * len(strengths)
        parts = enumerate(self._parts(train))
        self._keep([self._solve(x, train.labels[:, p], kinds[j], strengths[j]) for j, p in parts])

    def _parts(self, train: Labelled) -> list[list[int]]:
        """Group the columns that are fitted together."""
        columns = list(range(train.labels.shape[1]))
        return [columns] if self.classes else [[j] for j in columns]

    def _keep(self, fits: list[_Fit]) -> None:
        self.weights = np.hstack([fit.weights for fit in fits])
        self.penalties = [fit.penalty for fit in fits for _ in fit.weights.T]

    def _choose(self, trials: list[tuple[Any, Any, Any, Any]]) -> _Fit:
        """A trial is features and labels to train on, and then those to score."""
        truth, scored = np.vstack([trial[3] for trial in trials]).astype(bool), []
        for penalty, strength in self.candidates():
            fits = [self._solve(x, y, penalty, strength) for x, y, _, _ in trials]
            logits = [
                self.seen_by(penalty, trial[2]) @ fit.weights[:-1] + fit.weights[-1]
                for fit, trial in zip(fits, trials, strict=True)
            ]
            share = np.mean([trial[1].mean() for trial in trials])
            scored.append((self._error(truth, np.vstack(logits), float(share)), fits[0]))
        return min(scored, key=lambda pair: pair[0])[1]

    def _error(self, truth: Any, logits: Any, share: float) -> tuple[float, ...]:
        """For classes, the loss would prefer weak penalties, under which large classes win."""
        if self.classes:
            called = np.eye(truth.shape[1], dtype=bool)[logits.argmax(axis=1)]
            return (-float(f1(outcomes(truth, called).sum(axis=0)).mean()),)
        losses = np.logaddexp(0, np.where(truth, -logits, logits))
        balance = np.where(truth, 1 / share - 1, 1) if self.settings.class_weights else None
        by_rank = self.settings.select == "average_precision"
        return ranking_error(truth, logits) if by_rank else 0.0, np.average(losses, weights=balance)

    def _solve(self, x: Any, y: Any, penalty: str, strength: float) -> _Fit:
        """`y` has one column, or one for each class."""
        if penalty == "l1" and y.shape[1] > 1:  # liblinear takes one class at a time
            fits = [self._solve(x, column[:, None], penalty, strength) for column in y.T]
            weights = np.hstack([fit.weights for fit in fits])
            return _Fit(weights, penalty, strength, all(fit.converged for fit in fits))
        answers = y.argmax(axis=1) if y.shape[1] > 1 else y[:, 0]
        weights = np.zeros((x.shape[1] + 1, y.shape[1]))
        weights[-1] = np.where(y.any(axis=0), -_UNSEEN, _UNSEEN)
        if len(set(answers)) < 2:
            return _Fit(weights, penalty, strength, True)

        x = self.seen_by(penalty, x)
        dense = isinstance(x, np.ndarray)
        used = np.arange(x.shape[1]) if dense else np.union1d(x.indices, [0])
        newton = dense and x.shape[1] * y.shape[1] <= _WIDEST_FOR_NEWTON
        solver = _L1 if penalty == "l1" else {"solver": "newton-cholesky" if newton else "lbfgs"}
        balance = "balanced" if self.settings.class_weights else None
        regression = LogisticRegression(
            C=strength, class_weight=balance, max_iter=_ITERATIONS, **solver
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # returned as a flag instead
            warnings.simplefilter("ignore", LinAlgWarning)  # it then goes on with L-BFGS
            warnings.filterwarnings("ignore", "The number of unique classes")  # with few labels
            regression.fit(x[:, used], answers)
        fitted = np.column_stack([regression.coef_, regression.intercept_]).T
        if y.shape[1] > 1 and fitted.shape[1] == 1:
            fitted = fitted * [-0.5, 0.5]
        weights[np.ix_([*used, -1], regression.classes_ if y.shape[1] > 1 else [0])] = fitted
        return _Fit(weights, penalty, strength, bool(regression.n_iter_[0] < _ITERATIONS))

    def probabilities(self, texts: Sequence[str]) -> Probabilities:
        x = self.features(texts)
        each = {kind: self.seen_by(kind, x) @ self.weights[:-1] for kind in set(self.penalties)}
        logits = np.column_stack([each[kind][:, j] for j, kind in enumerate(self.penalties)])
        logits += self.weights[-1]
        return softmax(logits, axis=1) if self.classes else expit(logits)

    def unread(self, texts: Sequence[str]) -> NDArray[np.int64]:
        return np.zeros(len(texts), dtype=np.int64)

    def save(self, folder: Path) -> None:
        np.save(folder / ("multinomial.npy" if self.classes else "weights.npy"), self.weights)
        if set(self.penalties) != {"l2"}:
            write_json(folder / "penalties.json", self.penalties)

    def restore(self, folder: Path) -> None:
        self.classes = (folder / "multinomial.npy").is_file()
        self.weights = np.load(folder / ("multinomial.npy" if self.classes else "weights.npy"))
        listed = folder / "penalties.json"
        self.penalties = read_json(listed) if listed.is_file() else ["l2"] * self.weights.shape[1]
