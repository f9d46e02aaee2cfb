"""Tables and figures on the corpus, its labels and its folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from clinembed.corpus.build import label_matrix, read_documents
from clinembed.corpus.folds import text_groups
from clinembed.corpus.labels import CHOSEN, DRAWN, GIVEN
from clinembed.corpus.tokens import tokenize
from clinembed.jobs.job import Job
from clinembed.jobs.stored import Stored
from clinembed.presentation.page import Page
from clinembed.presentation.style import BLUE, log_scale, panels
from clinembed.presentation.words import capital, counted, listing, percent
from clinembed.sources.catalog import SOURCES, sources_named

_STEPS = {
    "repeated": "Copies of an earlier row",
    "superseded": "Later rows with the same identifier",
    "joined": "Joined to the row before",
    "error": "Flagged as errors",
    "description": "Of another description",
    "no_age": "Without an age",
    "age": "Outside the ages",
    "no_date": "Without a date",
    "date": "Outside the dates",
    "empty": "Without any text",
    "other_type": "Of another type, so used for pre-training alone",
    "unlabelled": "Unlabelled, so used for pre-training alone",
    "unsampled": "Outside this study's sample",
}
_UNUSED = {
    "filtered": "on rows that were set aside",
    "unknown": "on ids that no report has",
    "gone": "on texts that are no longer in the corpus",
    "ignore": "that annotators ignored",
    "conflict": "in conflict",
    "overruled": "overruled by a given label",
}


def sources_table(jobs: list[Job]) -> pd.DataFrame:
    used = dict.fromkeys(name for job in jobs for name in sources_named(job.settings))
    rows = [(capital(SOURCES[n].title), SOURCES[n].citation, SOURCES[n].licence) for n in used]
    return pd.DataFrame(rows, columns=["Data", "Credit", "Licence"])


def columns_table(summary: Mapping[str, Any]) -> pd.DataFrame:
    absent = {"id": "none: reports are numbered", "patient": "none: equal texts form the groups"}
    rows = [
        (capital(role.replace("_", " ")), name or absent[role])
        for role, name in summary["columns"].items()
    ]
    return pd.DataFrame(rows, columns=["Role", "Column"])


def flow_table(read: Mapping[str, Any], labelled: Mapping[str, Any] | None) -> pd.DataFrame:
    """Account for every row."""
    rows, left = [("Read from the source", None, read["read"])], read["read"]
    for step, count in (read["set_aside"] | (labelled["set_aside"] if labelled else {})).items():
        left -= count
        rows.append((_STEPS[step], count, left))
    table = pd.DataFrame(rows, columns=["Step", "Set aside", "Remaining"])
    return table.astype({"Set aside": "Int64"})


def replaced_table(summary: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(summary["replaced"].items(), columns=["Token", "Times put in"])


def show_label_sources(page: Page, gathered: Mapping[str, Stored]) -> None:
    """Say where each label comes from, and what became of any that could not be used."""
    rows = []
    for name, stored in gathered.items():
        labels, entry = read_documents(stored.folder), page.params.labels[name]
        counts = [int((labels["origin"] == origin).sum()) for origin in (GIVEN, DRAWN, CHOSEN)]
        keywords = "; ".join(entry.keywords) or None
        rows.append((page.names.label(name), *counts, int(labels["value"].sum()), keywords))
    columns = [
        "Label",
        "Given",
        "Annotated, drawn at random",
        "Annotated, chosen",
        "Positive",
        "Keywords",
    ]
    caption = "The labels of the reports. The keywords serve a baseline; * stands for any letters."
    if rows:
        page.table(pd.DataFrame(rows, columns=columns, dtype=object), "labels", caption)
    for name, stored in gathered.items():
        if unused := [f"{n:,} {_UNUSED[why]}" for why, n in stored.summary.items()]:
            page.say(f"Not used for {page.names.label(name)}: {listing(unused)}.")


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


def show_labels(page: Page, datasets: Mapping[str, Stored]) -> None:
    for task, stored in datasets.items():
        title, summary = page.names.task(task), stored.summary
        table = label_table(page, task, read_documents(stored.folder))
        page.table(table, f"{task}_labels", f"Labels in each fold, for {title}.")
        if summary["by_patient"]:
            removed = listing(f"{n:,}" for n in summary["repeats_removed"])
            page.say(
                "Each patient's reports lie in one fold. Reports that repeat a test text were "
                f"taken out of training and validation: {removed}, round by round."
            )
        if n := summary["partly_labelled"]:
            page.say(
                f"Left out of this task, for lacking one of its labels: {counted(n, 'report')}."
            )
        if n := summary["training_only"]:
            page.say(
                f"Not drawn at random, and so used for training alone: {counted(n, 'report')}."
            )
        if n := summary["chosen_but_tested"]:
            page.finding(
                f"The test folds for {title} hold {counted(n, 'report')} not known to be drawn at "
                "random, so their scores may not hold for the corpus."
            )


def sampling_note(page: Page, summary: Mapping[str, Any]) -> None:
    if not (others := summary["set_aside"].get("unsampled")):
        return
    size, rare = summary["labelled"], summary["kept_every_positive"]
    text = f"This study classifies a random sample: {size:,} of {size + others:,} labelled reports."
    if rare:
        text += (
            f" It keeps every positive for {listing(map(page.names.label, rare))}, so positives "
            "are commoner here than in the corpus, and precision and F1 read higher than they "
            "would on all reports."
        )
    page.finding(text)
