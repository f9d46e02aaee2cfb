"""The job that plays annotation through on labels that exist, to draw learning curves."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.annotation.learner import Learner
from clinembed.annotation.tfidf import TfidfLearner
from clinembed.corpus.build import label_matrix, read_documents
from clinembed.corpus.folds import nested_roles
from clinembed.jobs.job import Work
from clinembed.jobs.progress import advance

CURVES = "curves.parquet"
ACTIVE, RANDOM = "active", "random"
EVIDENCE, TFIDF = "evidence", "tfidf"
_STRIDE = 3  # the evidence model is slower to fit, and takes every third of the sizes
_FIRST, _GROWTH = 4, 1.2  # the labels of the first round, and the factor from round to round


def budgets(most: int) -> list[int]:
    sizes = [min(_FIRST, most)]
    while sizes[-1] < most:
        sizes.append(min(max(sizes[-1] + 2, round(sizes[-1] * _GROWTH)), most))
    return sizes


def _rounds(
    learner: Learner | TfidfLearner, truth: NDArray[np.bool_], sizes: Sequence[int], strategy: str
) -> Iterator[dict[int, bool]]:
    """Yield the labels that are known at each size. What the model leaves is drawn at random."""
    labels: dict[int, bool] = {}
    for size in sizes:
        left, n = np.setdiff1d(np.arange(len(truth)), list(labels)), size - len(labels)
        chosen = learner.choose(labels, left, n) if strategy == ACTIVE else left[:0]
        asked = np.concatenate([chosen, np.setdiff1d(left, chosen)])[:n]
        labels |= {int(row): bool(truth[row]) for row in asked}
        yield labels


def replay(work: Work) -> None:
    """Each fold tests in turn, and the other folds are the pool. Store the errors at each size."""
    dataset, keywords = read_documents(work.inputs["dataset"]), work.settings["keywords"]
    truth, texts = label_matrix(dataset)[:, 0].astype(bool), dataset["text"].to_numpy()
    weighted = "weight" in dataset
    weights = dataset["weight"].to_numpy() if weighted else np.ones(len(dataset))
    rounds = [nested_roles(texts, dataset["fold"], f) for f in range(dataset["fold"].max() + 1)]
    sizes, rows = budgets(min(len(r.train) + len(r.validation) for r in rounds)), []
    for fold, roles in enumerate(rounds):
        rng = np.random.default_rng([work.settings["seed"], fold])
        pool = rng.permutation(np.concatenate([roles.train, roles.validation]))
        known, actual, worth = texts[pool].tolist(), truth[roles.test], weights[roles.test]
        learners: list[tuple[str, Any, list[int]]] = [
            (TFIDF, TfidfLearner(known), sizes),
            (EVIDENCE, Learner(known, keywords, work.settings["options"]), sizes[::-_STRIDE][::-1]),
        ]
        for model, learner, steps in learners:
            learner.seed(keywords)
            test = learner.features(texts[roles.test].tolist())
            for strategy in (RANDOM, ACTIVE):
                for labels in _rounds(learner, truth[pool], steps, strategy):
                    said = learner.scores(labels, test) >= 0.5
                    errors = worth @ np.column_stack(
                        [said & actual, said & ~actual, ~said & actual]
                    )
                    rows.append((model, strategy, fold, len(labels), sum(labels.values()), *errors))
        advance((fold + 1) / len(rounds))
    columns = ["model", "strategy", "fold", "labels", "positives", "hits", "alarms", "misses"]
    curves = pd.DataFrame(rows, columns=columns).assign(weighted=weighted)
    curves.to_parquet(work.out / CURVES, index=False)
