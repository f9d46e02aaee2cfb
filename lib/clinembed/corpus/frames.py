"""Frames on the corpus, its labels and its folds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from clinembed.corpus.build import label_matrix, read_documents
from clinembed.corpus.labels import CHOSEN, DRAWN, GIVEN
from clinembed.datasets.catalog import SOURCES, sources_named
from clinembed.jobs.job import Job
from clinembed.jobs.store import Stored
from clinembed.params.schema import Params

_STEPS = {
    "headers": "Further headers",
    "totals": "Rows of totals",
    "repeated": "Copies of an earlier row",
    "superseded": "Later rows with the same identifier",
    "replaced": "Earlier rows with the same identifier",
    "outdated": "Versions that another replaced",
    "cancelled": "Cancelled",
    "joined": "Joined to another row of the report",
    "error": "Flagged as errors",
    "description": "Of another description",
    "no_age": "Without an age",
    "age": "Outside the ages",
    "no_date": "Without a date",
    "date": "Outside the dates",
    "unread": "Only a link, a scan or an attachment without text",
    "stub": "Stubs, such as “see attached”",
    "language": "Not in English, or a declared language",
    "empty": "Without any text",
    "other_type": "Of another type",
    "unlabelled": "Unlabelled",
    "unsampled": "Outside this study's sample",
}


def open_data(jobs: Iterable[Job]) -> pd.DataFrame:
    used = [SOURCES[n] for n in dict.fromkeys(n for j in jobs for n in sources_named(j.settings))]
    rows = [
        (source.title[0].upper() + source.title[1:], source.citation, source.licence)
        for source in used
    ]
    return pd.DataFrame(rows, columns=["data", "credit", "licence"])


def column_roles(summary: Mapping[str, Any]) -> pd.DataFrame:
    absent = {"id": "none: reports are numbered", "patient": "none: equal texts form the groups"}
    rows = [(role.replace("_", " "), n or absent[role]) for role, n in summary["columns"].items()]
    return pd.DataFrame(rows, columns=["role", "column"])


def flow(read: Mapping[str, Any], labelled: Mapping[str, Any] | None) -> pd.DataFrame:
    """Account for every row."""
    rows, left = [("Read from the source", None, read["read"])], read["read"]
    for step, count in (read["set_aside"] | (labelled["set_aside"] if labelled else {})).items():
        left -= count
        rows.append((_STEPS[step], count, left))
    table = pd.DataFrame(rows, columns=["step", "set_aside", "remaining"])
    return table.astype({"set_aside": "Int64"})


def label_sources(params: Params, gathered: Mapping[str, Stored]) -> pd.DataFrame:
    rows = []
    for name, stored in gathered.items():
        labels = read_documents(stored.folder)
        counts = [int((labels["origin"] == origin).sum()) for origin in (GIVEN, DRAWN, CHOSEN)]
        keywords = "; ".join(params.labels[name].keywords) or None
        rows.append((name, *counts, int(labels["value"].sum()), keywords))
    origins = ["given", "annotated_at_random", "annotated_by_choice"]
    return pd.DataFrame(rows, columns=["label", *origins, "positive", "keywords"])


def label_counts(stored: Stored, titles: Sequence[str]) -> pd.DataFrame:
    """Count each combination of labels in each fold, or each label where those are too many."""
    dataset = read_documents(stored.folder)
    labels = label_matrix(dataset).astype(bool)
    kinds: list[tuple[str, Any]] = list(zip(titles, labels.T, strict=True))
    if 1 < len(titles) <= 3:
        kinds = []
        patterns = [pattern for pattern in np.unique(labels, axis=0) if pattern.any()]
        for pattern in sorted(patterns, key=lambda p: (p.sum(), list(~p))):
            present = [title for title, flag in zip(titles, pattern, strict=True) if flag]
            name = " + ".join(present) if len(present) > 1 else f"{present[0]} alone"
            kinds.append((name, (labels == pattern).all(axis=1)))
    kinds.append(("none" if len(titles) > 1 else "negative", ~labels.any(axis=1)))
    kinds.append(("all documents", np.ones(len(labels), dtype=bool)))
    folds, n = dataset["fold"].to_numpy(), dataset["fold"].max() + 1
    rows = [
        (k[:1].upper() + k[1:], *np.bincount(folds[has], minlength=n), has.sum(), has.mean())
        for k, has in kinds
    ]
    columns = ["labels", *(f"fold_{i + 1}" for i in range(n)), "total", "share"]
    return pd.DataFrame(rows, columns=columns)
