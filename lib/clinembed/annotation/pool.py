"""Jobs that narrow the corpus to the reports worth labelling (thesis 4.1.5)."""

import itertools

import numpy as np

from clinembed.annotation.tfidf import TfidfLearner
from clinembed.corpus.build import (
    DOCUMENTS,
    SUMMARY,
    count_documents,
    read_documents,
    read_rows,
    stream_texts,
)
from clinembed.corpus.datasets import KEPT
from clinembed.corpus.folds import make_folds, text_groups
from clinembed.errors import InputError
from clinembed.files import write_json
from clinembed.jobs.job import Work

_FOLDS = 5


def keep_report_type(work: Work) -> None:
    """Keep the reports that score above a cut for a label such as "is a chest CT"."""
    labelled, cut = read_documents(work.inputs["label"]), work.settings["above"]
    values = labelled["value"].to_numpy()
    texts = read_rows(work.inputs["corpus"], labelled["row"])["text"].tolist()
    groups = text_groups(texts)
    if min(len(set(groups[values])), len(set(groups[~values]))) < _FOLDS:
        raise InputError(
            f"corpus.report_type needs {_FOLDS} different reports of each kind, and "
            f"'{work.settings['label']}' has {values.sum()} positive and {(~values).sum()} "
            "negative. Annotate that label first, in the chapter on annotation."
        )
    learner, labels = TfidfLearner(texts), dict(enumerate(values.tolist()))
    stream, parts = stream_texts(work.inputs["corpus"]), []
    while block := list(itertools.islice(stream, 20_000)):
        parts.append(learner.scores(labels, learner.features(block)) > cut)
    kept = np.concatenate(parts)
    kept[labelled["row"]] = values
    np.save(work.out / KEPT, kept)

    folds, passed = make_folds(texts, values, groups, _FOLDS), np.zeros(len(texts), dtype=bool)
    for fold in range(_FOLDS):
        rest = {row: value for row, value in labels.items() if folds[row] != fold}
        passed[folds == fold] = learner.scores(rest)[folds == fold] > cut
    summary = {
        "kept": int(kept.sum()),
        "reports": len(kept),
        "positives": [int(passed[values].sum()), int(values.sum())],
        "negatives": [int(passed[~values].sum()), int((~values).sum())],
    }
    write_json(work.out / SUMMARY, summary)


def draw_pool(work: Work) -> None:
    """Store a seeded sample in random order. A changed filter changes it as little as it can."""
    size = count_documents(work.inputs["corpus"])
    order = np.random.default_rng(work.settings["seed"]).permutation(size)
    if "report_type" in work.inputs:
        order = order[np.load(work.inputs["report_type"] / KEPT)[order]]
    rows = order[: work.settings["size"]]
    pool = read_rows(work.inputs["corpus"], rows)[["id", "text", "digest"]]
    pool.assign(row=rows).to_parquet(work.out / DOCUMENTS, index=False)
    write_json(work.out / SUMMARY, {"eligible": len(order), "drawn": len(rows)})
