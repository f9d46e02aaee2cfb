"""The arithmetic of the evidence model: a report's odds are the sum of its sentences' odds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # which loads its optimisers only when they are used
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]

_ITERATIONS = 1000
_TOLERANCE = 1e-5

SENTENCES_ALONE = np.array([1.0, 0.0, 0.0])
_BLEND_SPREADS = np.array([0.3, 0.3, 1.0])
_BLEND_BOUNDS = [(0.05, None), (0, None), (None, None)]  # more evidence never lowers the odds


def log_losses(logits: Floats, labels: NDArray[Any]) -> Floats:
    return np.logaddexp(0, logits) - labels * logits


@dataclass(frozen=True)
class Design:
    """One label's view of the sentences. Every report has one, and a report's are adjacent.

    The weights follow the columns of `context`, `words` and `vectors`, in that order.
    """

    owner: Rows  # each sentence's report
    wording: Rows  # each sentence's row of `words` and `vectors`, which repeats share
    prior: Floats  # each sentence's logit before any learning
    context: Any  # a row for each sentence
    words: Any
    vectors: NDArray[np.float32]

    @cached_property
    def firsts(self) -> Rows:
        return np.flatnonzero(np.diff(self.owner, prepend=-1))

    @cached_property
    def _lengths(self) -> Rows:
        return np.diff(self.firsts, append=len(self.owner))

    @cached_property
    def _transposed(self) -> tuple[Any, Any]:
        return csr_array(self.context.T), self.words.T

    def only(self, reports: NDArray[np.bool_]) -> "Design":
        kept = reports[self.owner]
        owner = np.cumsum(reports)[self.owner[kept]] - 1
        rows, wording = np.unique(self.wording[kept], return_inverse=True)
        shared = self.words[rows], self.vectors[rows]
        return Design(owner, wording, self.prior[kept], self.context[kept], *shared)

    def logits(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the sentences' logits and the reports'."""
        first_word = self.context.shape[1]
        context, rest = weights[:first_word], weights[first_word:]
        words, vectors = rest[: self.words.shape[1]], rest[self.words.shape[1] :]
        worded = self.words @ words
        if len(vectors):
            worded += self.vectors @ vectors.astype(self.vectors.dtype)
        sentences = self.context @ context
        sentences += self.prior
        sentences += worded.take(self.wording)
        highest = np.maximum.reduceat(sentences, self.firsts)
        relative = highest.repeat(self._lengths)
        np.exp(np.subtract(sentences, relative, out=relative), out=relative)
        odds = np.add.reduceat(relative, self.firsts)
        return sentences, highest + np.log(odds)

    def loss(self, weights: Floats, labels: NDArray[Any]) -> tuple[float, Floats]:
        """Return the log loss summed over the reports, and its gradient."""
        sentences, reports = self.logits(weights)
        sentences -= reports.repeat(self._lengths)
        blame = np.exp(sentences, out=sentences)
        blame *= (expit(reports) - labels).repeat(self._lengths)
        worded = np.bincount(self.wording, blame, self.words.shape[0])
        context, words = self._transposed
        gradient = context @ blame, words @ worded, worded.astype(self.vectors.dtype) @ self.vectors
        return float(log_losses(reports, labels).sum()), np.concatenate(gradient)


def fit_weights(
    design: Any, labels: NDArray[Any], spreads: Floats, knees: Floats
) -> tuple[Floats, bool]:
    """Return the weights that minimise `design.loss` plus a penalty, and whether they converged.

    A weight is measured in its own spread. Its penalty (pseudo-Huber) is half its square up to
    about its knee, and grows only linearly from there, so a few weights can be large.
    """

    squares = knees**2

    def objective(units: Floats) -> tuple[float, Floats]:
        loss, gradient = design.loss(units * spreads, labels)
        bend = np.sqrt(1 + (units / knees) ** 2)
        return loss + squares @ (bend - 1), gradient * spreads + units / bend

    options = {"maxiter": _ITERATIONS, "ftol": _TOLERANCE, "maxcor": 5}
    found = scipy.optimize.minimize(
        objective, np.zeros(len(spreads)), jac=True, method="L-BFGS-B", options=options
    )
    return found.x * spreads, bool(found.nit < _ITERATIONS)


def fit_blend(sentences: Floats, whole: Floats, labels: NDArray[Any]) -> Floats:
    """Weigh the held-out logits of sentences and of whole reports, and add an intercept."""
    columns = np.column_stack([sentences, whole, np.ones(len(labels))])

    def objective(blend: Floats) -> tuple[float, Floats]:
        logits, units = columns @ blend, (blend - SENTENCES_ALONE) / _BLEND_SPREADS
        gradient = columns.T @ (expit(logits) - labels) + units / _BLEND_SPREADS
        return log_losses(logits, labels).sum() + units @ units / 2, gradient

    return scipy.optimize.minimize(objective, SENTENCES_ALONE, jac=True, bounds=_BLEND_BOUNDS).x
