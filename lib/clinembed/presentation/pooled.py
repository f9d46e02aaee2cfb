"""Results on the held-out predictions of all folds together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from clinembed.presentation import words
from clinembed.presentation.folds import footnotes, marked
from clinembed.presentation.names import METRICS, MODELS
from clinembed.presentation.page import Page
from clinembed.presentation.plots import interval_plot, legend_below
from clinembed.presentation.sizes import model_settings
from clinembed.presentation.style import GREY, panels
from clinembed.results.classification import Result, ranking_scores
from clinembed.results.scores import classification_scores
from clinembed.statistics.bootstrap import GroupBootstrap
from clinembed.statistics.comparison import Comparison

NEURAL = ("bilstm", "bert", "longformer")
_DASHES = {"tfidf": "-", "logistic": ":", "bilstm": "-", "bert": "--", "longformer": "-."}


def headline_name(comparison: Comparison) -> str:
    return METRICS[comparison.best.headline].replace("Macro", "macro")


def best_of_each(comparison: Comparison) -> list[Result]:
    return [best for model in MODELS if (best := comparison.best_of(model))]


def _ranked_on(comparison: Comparison, label: int) -> list[Result]:
    return sorted(comparison.ranked, key=lambda result: -comparison.score(result, label).value)


def show_labels(page: Page, comparison: Comparison, sizes: Mapping[str, str]) -> None:
    """A table for each label, of every model on the pooled predictions."""
    for j, label in enumerate(comparison.labels):
        truth, rows = comparison.truth[:, j], []
        for result in _ranked_on(comparison, j):
            repeats = zip(result.predicted[:, :, j], result.probabilities[:, :, j], strict=True)
            scores = pd.DataFrame(
                classification_scores(truth, y) | ranking_scores(truth, p) for y, p in repeats
            ).mean()
            shown = {
                METRICS[m]: scores[m] for m in ("precision", "recall", "auroc", "average_precision")
            }
            f1 = words.interval(comparison.score(result, j))
            rows.append(
                {"Model": marked(page, result), "Size": sizes.get(result.embedding), "F1": f1}
                | shown
            )
        page.table(
            pd.DataFrame(rows, dtype=object),
            f"{comparison.task}_pooled_{label}",
            f"{words.capital(page.names.label(label))}, with {truth.sum():,} positives among "
            f"{len(truth):,}: "
            "scores on the pooled held-out predictions, with "
            f"{words.level(comparison.settings.alpha)} "
            f"intervals from resampling groups.{footnotes(page, comparison.results)}",
        )


def label_plot(page: Page, comparison: Comparison) -> Figure:
    estimates = {
        f"F1, {page.names.label(label)}": [comparison.score(r, j) for r in comparison.results]
        for j, label in enumerate(comparison.labels)
    }
    names = [marked(page, result) for result in comparison.results]
    return interval_plot(names, [page.look(r) for r in comparison.results], estimates, columns=3)


def label_sentence(page: Page, comparison: Comparison, label: int) -> str:
    """The best learned model on one label, beside the two baselines."""
    ranked = _ranked_on(comparison, label)
    neural = [result for result in ranked if result.model in NEURAL]
    shown = [*(neural or ranked)[:1]]
    shown += [
        r for model in ("rules", "tfidf") if (r := comparison.best_of(model)) and r not in shown
    ]
    scores = [words.interval(comparison.score(result, label)) for result in shown]
    kind = f"of {len(neural)} neural models" if neural else "model"
    text = (
        f"For {page.names.label(comparison.labels[label])} ({comparison.truth[:, label].sum():,} "
        f"positives), the best {kind} is {page.names.result(shown[0])}, with a pooled F1 of "
        f"{scores[0]}."
    )
    for result, score in list(zip(shown, scores, strict=True))[1:]:
        text += f" {page.names.result(result)} score{'s' * (result.model == 'tfidf')} {score}."
    return text


def rarest_label(comparison: Comparison) -> int:
    return int(comparison.truth.sum(axis=0).argmin())


def curves(page: Page, comparison: Comparison) -> Figure:
    """Precision against recall, and calibration, for the best model of each architecture."""
    figure, axes = panels(2 * len(comparison.labels), 3.2, columns=2)
    for j, label in enumerate(comparison.labels):
        left, right, truth = axes[2 * j], axes[2 * j + 1], comparison.truth[:, j]
        right.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
        for result in best_of_each(comparison):
            look, name, p = (
                page.look(result),
                page.names.result(result),
                result.probabilities[0, :, j],
            )
            if result.model == "rules":
                scores = classification_scores(truth, result.predicted[0, :, j])
                left.plot(
                    scores["recall"],
                    scores["precision"],
                    look.marker,
                    color=look.colour,
                    label=name,
                    zorder=3,
                )
                continue
            style: dict[str, Any] = {
                "color": look.colour,
                "linestyle": _DASHES[result.model],
                "linewidth": 1.3,
            }
            precision, recall, _ = precision_recall_curve(truth, p)
            left.step(recall, precision, where="post", label=name, **style)
            bins = pd.DataFrame({"p": p, "y": truth}).groupby(np.minimum(p * 5, 4).astype(int))
            means = bins.mean()[bins.size() >= 5]
            right.plot(means["p"], means["y"], marker=look.marker, markersize=4, **style)
        title, limits = words.capital(page.names.label(label)), (-0.03, 1.03)
        left.set(title=title, xlabel="Recall", ylabel="Precision", xlim=limits, ylim=limits)
        right.set(
            title=title,
            xlabel="Predicted probability",
            ylabel="Share that is positive",
            xlim=limits,
            ylim=limits,
        )
    legend_below(figure, axes, columns=2)
    return figure


def show_curves(page: Page, comparison: Comparison) -> None:
    page.figure(
        curves(page, comparison),
        f"{comparison.task}_curves",
        "The best model of each architecture, on pooled held-out predictions. Left: precision "
        "against recall. Right: calibration, in five bins; a bin of under five reports "
        "is not drawn.",
    )


def show_by_length(page: Page, comparison: Comparison, sizes: Mapping[str, str]) -> None:
    """Split the documents by whether BERT could read them to the end."""
    bert, settings = comparison.best_of("bert"), comparison.settings
    if bert is None:
        return
    longformer = next(
        (r for r in comparison.results if (r.model, r.embedding) == ("longformer", bert.embedding)),
        None,
    )
    table: dict[str, list[str]] = {"Model": [marked(page, result) for result in comparison.results]}
    table["Size"] = [sizes.get(result.embedding, words.BLANK) for result in comparison.results]
    gaps = []
    for title, rows in (
        ("that BERT reads whole", bert.unread == 0),
        ("that BERT cuts short", bert.unread > 0),
    ):
        heading = f"{rows.sum():,} documents {title}"
        if not rows.any() or not comparison.truth[rows].any(axis=0).all():
            table[heading] = [words.TOO_FEW] * len(comparison.results)
            continue
        predictions = [result.predicted[:, rows] for result in comparison.results]
        bootstrap = GroupBootstrap(
            comparison.truth[rows],
            predictions,
            bert.dataset["group"][rows],
            settings.resamples,
            page.params.seed,
        )
        table[heading] = [
            words.interval(bootstrap.score(i, settings.alpha)) for i in range(len(predictions))
        ]
        if longformer:
            place = comparison.results.index
            gap = bootstrap.difference(place(longformer), place(bert), settings.alpha)
            gaps.append(f"{words.interval(gap.interval, signed=True)} on the {heading}")
    page.table(
        pd.DataFrame(table),
        f"{comparison.task}_by_length",
        f"Pooled {headline_name(comparison)} by length, with "
        f"{words.level(settings.alpha)} intervals."
        + "".join(
            f" {MODELS[r.model]}: {model_settings(page.params, r.task, r.model)}"
            for r in filter(None, (bert, longformer))
        )
        + footnotes(page, comparison.results),
    )
    if gaps:
        page.finding(
            f"For {page.names.task(comparison.task)}, the Longformer's {headline_name(comparison)} "
            f"minus BERT's is {words.listing(gaps)}."
        )


def show_repeats(page: Page, results: Sequence[Result], task: str) -> None:
    repeated = [result for result in results if len(result.predicted) > 1]
    if not repeated:
        return
    rows = []
    for result in repeated:
        scores = [classification_scores(result.truth, y)[result.headline] for y in result.predicted]
        rows.append(
            (marked(page, result), len(scores), words.mean_sd(scores), min(scores), max(scores))
        )
    page.table(
        pd.DataFrame(rows, columns=["Model", "Seeds", "Mean (SD)", "Lowest", "Highest"]),
        f"{task}_seeds",
        f"Pooled {METRICS[repeated[0].headline]} for {page.names.task(task)} over training seeds, "
        "on the same folds.",
    )
