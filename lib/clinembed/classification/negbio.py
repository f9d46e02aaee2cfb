"""The job that gives Open-i's reports NegBio's labels and its test split (Peng et al. 2018)."""

import numpy as np
import pandas as pd

from clinembed.corpus.build import DOCUMENTS, SUMMARY, read_documents
from clinembed.corpus.folds import text_groups
from clinembed.datasets.catalog import SOURCES
from clinembed.datasets.download import fetch
from clinembed.errors import InputError, nearest
from clinembed.files import write_json
from clinembed.jobs.job import Work

TEST, TRAIN = 0, 1  # as folds


def make_split(work: Work) -> None:
    """Reports without text or codes are left out, and so is any that repeats a test text."""
    paths = {role: fetch(SOURCES[n], work.context) for role, n in work.settings["sources"].items()}
    gold, findings = pd.read_csv(paths["labels"], index_col="filename"), work.settings["labels"]
    for finding in set(findings) - set(gold.columns):
        advice = nearest(finding, gold.columns)
        raise InputError(f"few_labels.negbio: NegBio has no finding '{finding}'. {advice}")
    listed = paths["test"].read_text(encoding="utf-8").split()
    reports = read_documents(work.inputs["labelled"])
    reports = reports[reports["labelled"] & reports["id"].isin(gold.index)]
    groups, tested = text_groups(reports["text"]), reports["id"].isin(listed).to_numpy()
    dataset = reports[["id", "text"]].assign(
        group=groups,
        fold=np.where(tested, TEST, TRAIN),
        labels=list(gold.loc[reports["id"], findings].to_numpy(np.int8)),
    )
    repeats = np.isin(groups, groups[tested]) & ~tested
    dataset[~repeats].to_parquet(work.out / DOCUMENTS, index=False)
    counts = {"listed": len(listed), "tested": tested.sum(), "trained": (~tested & ~repeats).sum()}
    write_json(work.out / SUMMARY, {"labels": findings} | {k: int(n) for k, n in counts.items()})
