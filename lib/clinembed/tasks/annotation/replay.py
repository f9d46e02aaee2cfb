"""The job that plays annotation through on labels that exist, to draw learning curves."""

import numpy as np
import pandas as pd

from clinembed.corpus.build import label_matrix, read_documents
from clinembed.corpus.folds import nested_roles
from clinembed.jobs.job import Work
from clinembed.jobs.progress import advance
from clinembed.tasks.annotation.learner import Learner

CURVES = "curves.parquet"
ACTIVE, RANDOM = "active", "random"
_FIRST, _GROWTH = 4, 1.2  # the labels of the first round, and the factor from round to round


def budgets(most: int) -> list[int]:
    sizes = [min(_FIRST, most)]
    while sizes[-1] < most:
        sizes.append(min(max(sizes[-1] + 2, round(sizes[-1] * _GROWTH)), most))
    return sizes


def replay(work: Work) -> None:
    """Each fold tests in turn, and the other folds are the pool. Store the errors at each size."""
    dataset = read_documents(work.inputs["dataset"])
    truth, texts = label_matrix(dataset)[:, 0].astype(bool), dataset["text"].to_numpy()
    rounds = [nested_roles(texts, dataset["fold"], f) for f in range(dataset["fold"].max() + 1)]
    sizes, rows = budgets(min(len(r.train) + len(r.validation) for r in rounds)), []
    for fold, roles in enumerate(rounds):
        rng = np.random.default_rng([work.settings["seed"], fold])
        pool = rng.permutation(np.concatenate([roles.train, roles.validation]))
        learner = Learner(texts[pool].tolist())
        learner.seed(work.settings["keywords"])
        test, actual = learner.features(texts[roles.test].tolist()), truth[roles.test]
        for strategy in (RANDOM, ACTIVE):
            labels: dict[int, bool] = {}
            for size in sizes:
                left, n = np.setdiff1d(np.arange(len(pool)), list(labels)), size - len(labels)
                asked = learner.choose(labels, left, n)[0] if strategy == ACTIVE else left[:n]
                labels |= {int(row): bool(truth[pool[row]]) for row in asked}
                said = learner.scores(labels, test) >= 0.5
                errors = ((said & actual).sum(), (said & ~actual).sum(), (~said & actual).sum())
                rows.append((strategy, fold, size, sum(labels.values()), *errors))
        advance((fold + 1) / len(rounds))
    columns = ["strategy", "fold", "labels", "positives", "hits", "alarms", "misses"]
    pd.DataFrame(rows, columns=columns).to_parquet(work.out / CURVES, index=False)
