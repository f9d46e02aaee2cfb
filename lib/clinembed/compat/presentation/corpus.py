from collections.abc import Mapping
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from clinembed.corpus.folds import text_groups
from clinembed.corpus.tokens import tokenize
from clinembed.jobs.job import Job
from clinembed.jobs.stored import Stored
from clinembed.presentation.page import Page
from clinembed.presentation.sentences import corpus as sentences
from clinembed.presentation.style import panels
from clinembed.results import corpus


def _headed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=lambda column: column.replace("_", " ").capitalize())


def sources_table(jobs: list[Job]) -> pd.DataFrame:
    return _headed(corpus.open_data(jobs))


def columns_table(summary: Mapping[str, Any]) -> pd.DataFrame:
    return _headed(corpus.column_roles(summary))


def flow_table(read: Mapping[str, Any], labelled: Mapping[str, Any] | None) -> pd.DataFrame:
    return _headed(corpus.flow(read, labelled))


def replaced_table(summary: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(summary["replaced"].items(), columns=["Token", "Times put in"])


def sampling_note(page: Page, summary: Mapping[str, Any]) -> None:
    page.finding(sentences.sampling(page.names, summary))


def show_label_sources(page: Page, gathered: Mapping[str, Stored]) -> None:
    if gathered:
        sources = corpus.label_sources(page.params, gathered)
        page.table(sources, "labels", "The labels of the reports.", worded=False)
    for name, stored in gathered.items():
        page.say(sentences.unused_labels(page.names, name, stored.summary))


def show_labels(page: Page, datasets: Mapping[str, Stored]) -> None:
    for task, stored in datasets.items():
        counts = corpus.label_counts(stored, list(map(page.names.label, stored.summary["labels"])))
        caption = f"Labels in each fold, for {page.names.task(task)}."
        page.table(counts, f"{task}_labels", caption, worded=False)
        page.say(sentences.left_out_of_folds(stored.summary))
        page.finding(sentences.no_random_sample(page.names, task, stored.summary))


def length_and_repeats(reports: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(2, 2.6)
    sns.histplot(reports["text"].map(tokenize).map(len), bins=40, ax=left)
    sns.scatterplot(pd.Series(text_groups(reports["text"])).value_counts().value_counts(), ax=right)
    left.set(xlabel="Tokens in a report", ylabel="Reports")
    right.set(xlabel="Times that a text occurs", ylabel="Distinct texts", yscale="log")
    return figure
