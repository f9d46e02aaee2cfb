from collections.abc import Mapping, Sequence

import pandas as pd
import seaborn as sns

from clinembed.presentation.page import Page
from clinembed.presentation.sentences.annotation import STRATEGIES, enough_labels, pool_summary
from clinembed.presentation.style import panels
from clinembed.results.annotation import answer_counts, conflicts
from clinembed.sources.answers import Entry
from clinembed.statistics.annotation import annotator_agreement, learning_curves
from clinembed.tasks.annotation.replay import TFIDF

pool_sentence = pool_summary


def show_answers(page: Page, entries: Sequence[Entry], texts: Mapping[str, str]) -> None:
    if not entries:
        page.say("No report has been annotated for this study.")
    for frame, name, caption in (
        (answer_counts(entries), "answers", "The answers, with repeats merged."),
        (annotator_agreement(entries), "agreement", "Agreement before any review."),
        (conflicts(entries, texts), "conflicts", "Texts that were both accepted and rejected."),
    ):
        if len(frame):
            page.table(frame, name, caption, private=name == "conflicts", worded=False)


def show_curves(page: Page, task: str, replayed: pd.DataFrame) -> None:
    """The notebook's prose speaks of TF-IDF alone."""
    curves = learning_curves(replayed[replayed["model"] == TFIDF])
    label = page.names.label(page.params.tasks[task].labels[0])
    shown, (figure, (ax,)) = curves.replace({"strategy": STRATEGIES}), panels(1, 3.3)
    sns.lineplot(shown, x="labels", y="f1", hue="strategy", marker="o", ax=ax).set_xscale("log")
    page.figure(figure, f"{task}_curves", f"Learning curves for {label}, with the folds pooled.")
    table = shown.pivot(index="labels", columns="strategy", values="f1").reset_index()
    page.table(table, f"{task}_curves", f"Pooled F1 for {label}.")
    page.finding(enough_labels(label, curves, page.params.statistics.margin))
