"""Tables and figures on the corpus, its labels and its folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from clinembed.corpus.build import label_matrix
from clinembed.corpus.folds import text_groups
from clinembed.corpus.tokens import tokenize
from clinembed.jobs.job import Job
from clinembed.presentation.page import Page
from clinembed.presentation.style import BLUE, log_scale, panels
from clinembed.presentation.words import capital, listing, percent
from clinembed.sources.catalog import SOURCES, sources_named


def sources_table(jobs: list[Job]) -> pd.DataFrame:
    used = dict.fromkeys(name for job in jobs for name in sources_named(job.settings))
    rows = [(capital(SOURCES[n].title), SOURCES[n].citation, SOURCES[n].licence) for n in used]
    return pd.DataFrame(rows, columns=["Data", "Credit", "Licence"])


def flow_table(
    read: Mapping[str, int], reports: pd.DataFrame, labelled: pd.DataFrame
) -> pd.DataFrame:
    """Account for every report."""
    with_labels = int(reports["labelled"].sum())
    rows = [
        ("Read from the source", None, read["read"]),
        ("Without any text", read["empty"], len(reports)),
        ("Never coded, so used for pre-training alone", len(reports) - with_labels, with_labels),
    ]
    if len(labelled) < with_labels:
        rows.append(("Outside this study's sample", with_labels - len(labelled), len(labelled)))
    table = pd.DataFrame(rows, columns=["Step", "Set aside", "Remaining"])
    return table.astype({"Set aside": "Int64"})


def length_and_repeats(reports: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(2, 2.6)
    left.hist([len(tokenize(text)) for text in reports["text"]], bins=40, color=BLUE)
    left.set(xlabel="Tokens in a report", ylabel="Reports")
    copies, texts = np.unique(np.bincount(text_groups(reports["text"])), return_counts=True)
    right.plot(copies, texts, "o", color=BLUE, markersize=4)
    right.set(xlabel="Times that a text occurs", ylabel="Distinct texts")
    log_scale(right, "y")
    return figure


def label_table(page: Page, task: str, dataset: pd.DataFrame) -> pd.DataFrame:
    """Count each combination of labels in each fold, or each label where those are too many."""
    titles = [page.names.label(label) for label in page.params.tasks[task].labels]
    labels = label_matrix(dataset).astype(bool)
    kinds: dict[str, Any]
    if len(titles) == 1:
        kinds = {capital(titles[0]): labels[:, 0], "Negative": ~labels[:, 0]}
    elif len(titles) <= 3:
        kinds = {}
        for pattern in sorted(
            np.unique(labels, axis=0), key=lambda p: (not p.any(), p.sum(), list(~p))
        ):
            present = [title for title, flag in zip(titles, pattern, strict=True) if flag]
            name = " + ".join(present) + " alone" * (len(present) == 1) if present else "none"
            kinds[capital(name)] = (labels == pattern).all(axis=1)
    else:
        kinds = dict(zip(map(capital, titles), labels.T, strict=True)) | {
            "None": ~labels.any(axis=1)
        }
    kinds["All documents"] = np.ones(len(labels), dtype=bool)
    folds = dataset["fold"].to_numpy()
    rows = [
        (
            name,
            *np.bincount(folds[rows], minlength=folds.max() + 1),
            rows.sum(),
            percent(rows.mean()),
        )
        for name, rows in kinds.items()
    ]
    columns = ["Labels", *(f"Fold {i + 1}" for i in range(folds.max() + 1)), "Total", "Share"]
    return pd.DataFrame(rows, columns=columns)


def show_labels(page: Page, datasets: Mapping[str, pd.DataFrame]) -> None:
    for task, dataset in datasets.items():
        caption = f"Labels in each fold, for {page.names.task(task)}."
        page.table(label_table(page, task, dataset), f"{task}_labels", caption)


def sampling_note(page: Page, labelled: int, available: int, rare: list[str]) -> None:
    if labelled < available:
        text = (
            f"This study classifies a random sample: {labelled:,} of {available:,} "
            "labelled reports."
        )
        if rare:
            text += (
                f" It keeps every positive for {listing(map(page.names.label, rare))}, "
                "so positives "
                "are commoner here than in the corpus, and precision and F1 read higher than they "
                "would on all reports."
            )
        page.finding(text)
