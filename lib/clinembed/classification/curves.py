"""Scores against the number of labels, and the sentences behind the evidence model's answers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from clinembed.classification.few_label_jobs import ALL, EVIDENCE
from clinembed.classification.folds import PREDICTIONS
from clinembed.corpus.build import label_matrix, read_documents, read_summary
from clinembed.stats.frames import records
from clinembed.stats.scores import f1, outcomes, weights_at, weights_of

CURVE = "label all_labels labels draw positives hits false_alarms misses f1"
SENTENCES = "id label truth probability sentence"


def learning_curve(dataset: Path, folds: Sequence[Path]) -> pd.DataFrame:
    """One model's outcomes at 0.5, pooled over the folds, for each label, size and draw.

    A size that some fold had too few reports for is left out. Only `f1` is ever weighted.
    """
    reports = read_documents(dataset)
    truth, weights = label_matrix(reports).astype(bool), weights_of(reports)
    stored = pd.concat([pd.read_parquet(f / PREDICTIONS).assign(fold=f.name) for f in folds])
    rows = []
    for (size, draw), part in stored.groupby(["size", "draw"]):
        if part["fold"].nunique() == len(folds):
            known, called = truth[part["row"]], np.stack(list(part["probabilities"])) >= 0.5
            counts = outcomes(known, called).sum(axis=0)
            totals = outcomes(known, called, weights_at(weights, part["row"])).sum(axis=0)
            about = {
                "all_labels": size == ALL,
                "labels": round(part["labels"].mean()),
                "draw": draw,
                "weighted": weights is not None,
            }
            for j, label in enumerate(read_summary(dataset)["labels"]):
                tally = dict(
                    zip(("hits", "false_alarms", "misses"), counts[j].astype(int), strict=True)
                )
                scores = {
                    "label": label,
                    "positives": known[:, j].sum(),
                    "f1": float(f1(totals[j])),
                }
                rows.append(about | tally | scores)
    return records(rows, CURVE)


def evidence_sentences(dataset: Path, folds: Sequence[Path]) -> pd.DataFrame:
    """The strongest sentence of each held-out report for each label. It holds report text."""
    reports, labels = read_documents(dataset), np.array(read_summary(dataset)["labels"])
    found = pd.concat([pd.read_parquet(folder / EVIDENCE) for folder in folds], ignore_index=True)
    spans = zip(reports["text"].iloc[found["row"]], found["start"], found["end"], strict=True)
    return found.assign(
        id=reports["id"].to_numpy()[found["row"]],
        truth=label_matrix(reports)[found["row"], found["label"]].astype(bool),
        label=labels[found["label"]],
        probability=found["report_probability"],
        sentence=[" ".join(text[start:end].split()) for text, start, end in spans],
    )[SENTENCES.split()]
