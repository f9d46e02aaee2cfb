from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

from clinembed.presentation.page import Page
from clinembed.presentation.plots import curves_plot, interval_plot
from clinembed.presentation.readable import readable
from clinembed.presentation.sentences.classification import label_summary
from clinembed.results.classification import Result, predictions, seed_scores
from clinembed.statistics.comparison import Comparison


def _show(page: Page, frame: pd.DataFrame, columns: str, name: str, caption: str) -> None:
    table = readable(page.names, page.named(frame), ["name", *columns.split()], {"name": "Model"})
    page.table(table, name, caption + page.names.footnotes(frame))


def show_labels(page: Page, comparison: Comparison, sizes: Mapping[str, str]) -> None:
    for label in comparison.labels:
        ranking, columns = (
            comparison.only(label).ranking(),
            "f1 precision recall auroc average_precision",
        )
        caption = f"Pooled scores for {page.names.label(label)}."
        _show(page, ranking, columns, f"{comparison.task}_pooled_{label}", caption)


def label_plot(page: Page, comparison: Comparison) -> Figure:
    parts = (
        comparison.only(n).ranking().assign(label=page.names.label(n)) for n in comparison.labels
    )
    return interval_plot(page, page.named(pd.concat(parts, ignore_index=True)), "f1", "label", 3)


def label_sentence(page: Page, comparison: Comparison, label: int) -> str:
    return label_summary(page.names, comparison, comparison.labels[label])


def rarest_label(comparison: Comparison) -> int:
    return int(comparison.truth.sum(axis=0).argmin())


def show_curves(page: Page, comparison: Comparison) -> None:
    figure = curves_plot(page, predictions(comparison.best_of_each()))
    caption = "The best model of each kind: precision against recall, and calibration."
    page.figure(figure, f"{comparison.task}_curves", caption)


def show_by_length(page: Page, comparison: Comparison, sizes: Mapping[str, str]) -> None:
    if bert := comparison.best_of("bert"):
        parts = {"read whole": bert.unread == 0, "cut short": bert.unread > 0}
        caption = "Pooled F1 by whether BERT reads a document whole, and the difference from BERT."
        scores, name = comparison.within(parts, bert), f"{comparison.task}_by_length"
        _show(page, scores, "part documents f1 difference", name, caption)


def show_repeats(page: Page, results: Sequence[Result], task: str) -> None:
    if len(seeds := seed_scores(results)):
        caption = f"Pooled F1 for {page.names.task(task)} over training seeds."
        _show(page, seeds, "seeds mean sd lowest highest", f"{task}_seeds", caption)
