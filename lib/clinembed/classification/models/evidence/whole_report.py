"""What a whole report says of each class, which decides where no keyword names the answer."""

import re
import sys
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import log_expit

from clinembed.classification.models.classifier import inner_folds
from clinembed.classification.models.evidence.odds import Floats, Rows
from clinembed.text.quantities import UNITS, quantities

_WORD, _LETTERS = re.compile(r"[^\W_]+"), re.compile("[a-z]{3,}")
_ROUND = (1, 2, 3, 5, 7, 10, 20, 30, 50, 70, 100)
_TELLING, _TREES = 1000, 60
_GIST = 4.0  # the spread of that model's logits over the training reports
_UNSEEN = -4.0  # the logit of a class that no training report has

Flags = NDArray[np.bool_]


def report_terms(folded: str) -> list[str]:
    """Return the words and their pairs, and terms such as "tumor >20mm" for measurements.

    Those say, of the first measurement near each word, which round numbers it exceeds.
    """
    words, first = _WORD.findall(folded), dict[tuple[str, str], float]()
    for value, unit, start, end, role, _ in quantities(folded):
        if unit and role != "smaller":
            near = _LETTERS.findall(folded[max(start - 120, 0) : start])[-8:]
            for word in near + _LETTERS.findall(folded, end, end + 40)[:3]:
                first.setdefault((word[:5], UNITS[unit][0]), value * UNITS[unit][1])
    sizes = (_size_terms(*near, bisect_left(_ROUND, size)) for near, size in first.items())
    runs = {*words, *map(" ".join, pairwise(words))}
    return list(map(sys.intern, runs.union(*sizes, *map(_ends, set(words)))))


@lru_cache(100_000)
def _ends(word: str) -> list[str]:
    """Return a long word's start and end, which it shares with words of like meaning."""
    return [f"{word[:4]}-", f"{word[:6]}-", f"-{word[-4:]}"] if word[5:] and word.isalpha() else []


@lru_cache(50_000)
def _size_terms(word: str, kind: str, exceeded: int) -> list[str]:
    return [f"{word} {'<>'[at < exceeded]}{n}{kind}" for at, n in enumerate(_ROUND)]


def _merits(has: csr_array, classes: Flags) -> Floats:
    """Return how far each term (a column) sets each class (a row) apart from the others."""
    own, sizes, total = classes.T @ has, classes.sum(axis=0)[:, None], has.sum(axis=0)
    gap = own / np.maximum(sizes, 1) - (total - own) / np.maximum(len(classes) - sizes, 1)
    return gap**2 / (total / len(classes) * (1 - total / len(classes)) + 0.02)


def _linear(model: Any, columns: Any, answers: NDArray[Any], n_classes: int) -> Floats:
    """Return a row of weights for each class, with the intercept last."""
    weights = np.zeros((n_classes, columns.shape[1] + 1))
    weights[:, -1] = _UNSEEN
    if len(set(answers)) > 1 and columns.shape[1]:
        model.set_params(class_weight="balanced", random_state=0).fit(columns, answers)
        fitted = np.column_stack([model.coef_, model.intercept_])
        weights[model.classes_] = np.vstack([-fitted, fitted]) if len(fitted) == 1 else fitted
    return weights


def _tfidf(has: csr_array, idf: Floats) -> csr_array:
    return csr_array(has * idf / np.maximum(np.sqrt(has @ idf**2), 1)[:, None])


def _gist(x: csr_array, classes: Flags) -> Floats:
    """Return weights along each class's mean, as a regression has under a very strong penalty."""
    counts = classes.sum(axis=0)
    seen = counts > 0
    means = (classes / np.maximum(counts, 1)).T @ x
    centre = means[seen].mean(axis=0)
    weights = np.column_stack([means - centre, (centre - means) @ centre]) * seen[:, None]
    weights /= (x @ weights[:, :-1].T).std(axis=0).mean() or 1
    weights[~seen, -1] = _UNSEEN
    return weights


class WholeReport(NamedTuple):
    """Several models of the terms that a report has. Labels on held-out reports weigh them."""

    telling: Floats  # on the few terms that set each class apart
    idf: Floats
    spread: Floats  # on all terms, for evidence that is spread out
    single: Flags  # marks the terms that are one word, or a part of one
    gist: Floats  # on those alone, which does best with few labels
    vector: Floats  # on the report's vector, if it has one
    asked: Rows  # the terms that the trees ask about; trees find what holds only in combination
    nodes: Rows  # each one's term, and where to go without it and with it; the roots come first
    leaves: Floats  # each node's share of each class

    @classmethod
    def learn(cls, has: csr_array, vectors: Floats, classes: Flags, single: Flags) -> "WholeReport":
        from sklearn.linear_model import LogisticRegression  # slow, and not needed to predict
        from sklearn.svm import LinearSVC

        answers, n_classes, merits = classes.argmax(axis=1), classes.shape[1], _merits(has, classes)
        telling, by_term = np.zeros((n_classes, has.shape[1] + 1)), has.tocsc()
        for j, merit in enumerate(merits):
            kept = np.argsort(-merit, kind="stable")[:_TELLING]
            scale = merit[kept] / (np.linalg.norm(merit[kept]) or 1)
            regression = LogisticRegression(C=30, solver="liblinear")
            own = _linear(regression, by_term[:, kept] * scale, classes[:, j].astype(int), 2)[1]
            telling[j, np.append(kept, -1)] = own * np.append(scale, 1)
        idf = 1 + np.log((1 + len(answers)) / (1 + has.sum(axis=0)))
        spread = _linear(LinearSVC(tol=0.3), _tfidf(has, idf), answers, n_classes)
        vector = _linear(LogisticRegression(C=10, max_iter=1000), vectors, answers, n_classes)
        asked = np.argsort(-merits.max(axis=0), kind="stable")[: _TELLING * 3 // 2]
        gist = _gist(_tfidf(has, idf * single), classes)
        return cls(
            telling, idf, spread, single, gist, vector, asked, *_grow(by_term[:, asked], classes)
        )

    def scores(self, has: csr_array, vectors: Floats) -> Floats:
        """Return log-odds against the likeliest class, by report, model and class."""
        views = [(has, self.telling, 1), (_tfidf(has, self.idf), self.spread, 4)]
        views += [(vectors, self.vector, 1)] if vectors.shape[1] else []
        scores = [log_expit(times * (x @ w[:, :-1].T + w[:, -1])) for x, w, times in views]
        scores.append(
            _GIST * (_tfidf(has, self.idf * self.single) @ self.gist[:, :-1].T + self.gist[:, -1])
        )
        found, rows = _with_blank(has[:, self.asked]), np.arange(len(vectors))[:, None]
        at, before = np.tile(np.arange(_TREES), (len(vectors), 1)), None
        while before is None or (at != before).any():
            at, before = self.nodes[at, 1 + found[rows, self.nodes[at, 0]]], at
        stacked = np.stack([*scores, 2 * np.log(self.leaves[at].mean(axis=1) + 0.02)], axis=1)
        return stacked - stacked.max(axis=2, keepdims=True)


def _with_blank(has: Any) -> NDArray[np.int8]:
    """Trees need a column, even where no term is known."""
    return np.pad(has.astype(np.int8).toarray(), ((0, 0), (0, 1)))


def _grow(has: Any, classes: Flags) -> tuple[Rows, Floats]:
    """Return a forest's `nodes` and `leaves` as arrays. A leaf leads to itself."""
    from sklearn.ensemble import ExtraTreesClassifier

    forest = ExtraTreesClassifier(
        _TREES, max_features=0.05, class_weight="balanced", random_state=0
    )
    forest.set_params(min_samples_leaf=2 + len(classes) // 1000)
    trees = [t.tree_ for t in forest.fit(_with_blank(has), classes.argmax(axis=1)).estimators_]
    size = max(tree.node_count for tree in trees)
    nodes = np.zeros((size, _TREES, 3), np.int32)
    leaves = np.zeros((size, _TREES, classes.shape[1]), np.float32)
    for number, tree in enumerate(trees):
        own = np.arange(tree.node_count)
        children = np.where(tree.feature < 0, own, [tree.children_left, tree.children_right])
        nodes[own, number] = np.vstack([tree.feature.clip(0), children * _TREES + number]).T
        leaves[own[:, None], number, forest.classes_] = tree.value[:, 0]
    return nodes.reshape(-1, 3), leaves.reshape(-1, classes.shape[1])


def held_out_scores(
    has: csr_array, vectors: Floats, classes: Flags, single: Flags, owners: Sequence[int]
) -> Floats:
    """Score each report by models that saw no report of its owner."""
    scores = np.zeros((len(classes), 4 + bool(vectors.shape[1]), classes.shape[1]))
    for held in inner_folds(classes, owners) if len(set(owners)) > 2 else ():
        inner = WholeReport.learn(has[~held], vectors[~held], classes[~held], single)
        scores[held] = inner.scores(has[held], vectors[held])
    return scores
