"""Classes and numbers on TCGA's pathology reports: the figures in docs/benchmarks.md.

python benchmarks/registry.py OUTPUT [--data-dir DIR] [--nodes FILE]

OUTPUT is the folder of a run of `pathology`, whose stored folds are used. FILE has a row for each
patient, with `patient_id` and `positive_nodes` from TCGA's clinical tables.
"""

import argparse
import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import f1_score

from clinembed import EvidenceClassifier, ValueExtractor, make_folds, open_study


def held_out(
    model: Any, texts: Any, truth: Any, folds: Any, size: int | None = None, seed: int = 0
) -> Any:
    """Predict each fold from all the others, or from `size` of their reports."""
    predicted = np.empty(len(texts), dtype=truth.dtype)
    for fold in np.unique(folds):
        train = np.random.default_rng([seed, fold]).permutation(np.flatnonzero(folds != fold))[
            :size
        ]
        predicted[folds == fold] = (
            clone(model).fit(texts[train], truth[train]).predict(texts[folds == fold])
        )
    return predicted


def seconds_to_fit(model: Any, texts: Any, truth: Any) -> float:
    start = time.process_time()
    clone(model).fit(np.resize(texts, 1000), np.resize(truth, 1000))
    return time.process_time() - start


def classes(study: Any, task: str) -> tuple[Any, Any, Any, Any]:
    reports = study.folds(task).query("role == 'test'")
    labels, names = study.params.task(task).labels, study.params.classes(task)
    truth = np.array(names)[
        reports[[f"truth_{label}" for label in labels]].to_numpy().argmax(axis=1)
    ]
    keywords = {
        name: study.params.labels[n].keywords for name, n in zip(names, labels, strict=True)
    }
    return (
        EvidenceClassifier(keywords),
        reports["text"].to_numpy(),
        truth,
        reports["fold"].to_numpy(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("--data-dir")
    parser.add_argument("--nodes")
    args = parser.parse_args()
    study: Any = open_study("pathology", args.output, args.data_dir)
    for task in study.tasks():
        print(task, study.ranking(task)[["model", "f1", "f1_low", "f1_high"]].round(3), sep="\n")
        print(
            f"A fit on 1,000 reports: {seconds_to_fit(*classes(study, task)[:3]):.1f} s", flush=True
        )
    print(study.unread_scores().round(3).to_string())
    given = classes(study, "t_stage")
    scores = [f1_score(given[2], held_out(*given, 200, seed), average="macro") for seed in range(3)]
    print(f"T stage from 200 labels: {np.mean(scores):.3f}, in draws of {np.round(scores, 3)}")
    if args.nodes:
        reports = study.corpus.reports().merge(
            pd.read_csv(args.nodes), left_on="id", right_on="patient_id"
        )
        texts, truth = reports["text"].to_numpy(), reports["positive_nodes"].to_numpy(float)
        model, folds = ValueExtractor(["node*"]), make_folds(texts, truth > 0)
        for size in (100, 200, None):
            exact = (held_out(model, texts, truth, folds, size) == truth).mean()
            print(
                f"Positive nodes from {size or 'all'} labels: {exact:.3f} exactly right", flush=True
            )
        print(f"A fit on 1,000 reports: {seconds_to_fit(model, texts, truth):.1f} s")


if __name__ == "__main__":
    main()
