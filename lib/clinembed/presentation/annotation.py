"""Tables on annotators' answers, and the learning curves."""

import string
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from clinembed.presentation import words
from clinembed.presentation.page import Page
from clinembed.presentation.plots import legend_below
from clinembed.presentation.style import BLUE, GREY, INK, log_scale, panels
from clinembed.sources import answers as kinds
from clinembed.sources.answers import Entry
from clinembed.statistics.annotation import kappas, labels_needed, learning_curves
from clinembed.tasks.annotation.replay import ACTIVE, RANDOM

_STRATEGIES = {RANDOM: ("Drawn at random", GREY, "s"), ACTIVE: ("Most uncertain first", BLUE, "o")}


def _by_label(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    labels = dict.fromkeys(entry.label for entry in entries)
    return {label: [e for e in entries if e.label == label] for label in labels}


def _title(page: Page, label: str) -> str:
    return page.names.label(label) if label in page.params.labels else f"{label} (not declared)"


def show_answers(page: Page, entries: Sequence[Entry], texts: Mapping[str, str]) -> None:
    """Annotators are lettered, since their names would be identifiers too."""
    if not entries:
        page.say("No report has been annotated for this study.")
        return
    people = list(dict.fromkeys(entry.annotator for entry in entries))
    letter = {p: string.ascii_uppercase[n] if n < 26 else str(n + 1) for n, p in enumerate(people)}
    counts, agreement, conflicts = [], [], []
    for label, own in _by_label(entries).items():
        title, decided = _title(page, label), kinds.verdicts(own)
        tally = Counter(decided.values())
        answered = [entry for entry in own if entry.answer in kinds.ANSWERS]
        outcomes = (tally[verdict] for verdict in (*kinds.ANSWERS, kinds.CONFLICT))
        counts.append((title, len(answered), len(decided), *outcomes))
        for first, second, n, same, kappa in kappas(own):
            pair = f"{letter[first]} and {letter[second]}"
            agreement.append((title, pair, n, words.percent(same / n), words.number(kappa, 2)))
        for digest in (d for d, verdict in decided.items() if verdict == kinds.CONFLICT):
            said = [e for e in answered if e.digest == digest]
            views = "; ".join(f"{letter[e.annotator]}: {e.answer}" for e in said)
            conflicts.append((title, said[0].report, views, texts.get(digest)))
    columns = [
        "Label",
        "Answers",
        "Distinct texts",
        "Accepted",
        "Rejected",
        "Ignored",
        "In conflict",
    ]
    page.table(
        pd.DataFrame(counts, columns=columns), "answers", "The answers, with repeats merged."
    )
    if agreement:
        columns = ["Label", "Annotators", "Texts that both judged", "Agreement", "Cohen's kappa"]
        caption = "Agreement before any review. Kappa is undefined where all answers are alike."
        page.table(pd.DataFrame(agreement, columns=columns), "agreement", caption)
    else:
        page.say("No two people have judged the same text, so there is no kappa to give.")
    if conflicts:
        page.table(
            pd.DataFrame(conflicts, columns=["Label", "Report", "Answers", "Text"]),
            "conflicts",
            "Texts that were both accepted and rejected. They stay unlabelled until reviewed.",
            private=True,
        )


def pool_sentence(pool: Mapping[str, Any], report_type: Mapping[str, Any] | None) -> str:
    text = f"The pool holds {pool['drawn']:,} of {pool['eligible']:,} eligible reports."
    if not report_type:
        return f"This study sets no filter on the type of report. {text}"
    (kept, positives), (let_in, negatives) = report_type["positives"], report_type["negatives"]
    return (
        f"The filter keeps {report_type['kept']:,} of {report_type['reports']:,} reports. In "
        f"cross-validation it kept {kept:,} of {positives:,} reports of the right type, and "
        f"{let_in:,} of {negatives:,} others. {text}"
    )


def _curve_plot(curves: pd.DataFrame, goal: float) -> Figure:
    figure, axes = panels(2, 3.3)
    for strategy, (name, colour, marker) in _STRATEGIES.items():
        curve = curves[curves["strategy"] == strategy]
        style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 3, "label": name}
        axes[0].plot(curve["labels"], curve["f1"], **style)
        axes[0].fill_between(
            curve["labels"], curve["low"], curve["high"], color=colour, alpha=0.15, lw=0
        )
        axes[1].plot(curve["labels"], 100 * curve["positives"] / curve["labels"], **style)
    axes[0].axhline(goal, color=INK, linestyle=":", linewidth=1)
    axes[0].set(ylabel="F1 on the test folds", ylim=(0, 1.02))
    axes[1].set(ylabel="Positives among the labels (%)", ylim=(0, None))
    for ax in axes:
        ax.set_xlabel("Reports labelled")
        log_scale(ax, "x")
    legend_below(figure, axes)
    return figure


def show_curves(page: Page, task: str, replayed: pd.DataFrame) -> None:
    curves, margin = learning_curves(replayed), page.params.statistics.margin
    label = page.names.label(page.params.tasks[task].labels[0])
    most = curves[curves["strategy"] == RANDOM].iloc[-1]
    goal = most["f1"] - margin
    page.figure(
        _curve_plot(curves, goal),
        f"{task}_curves",
        f"Learning curves for {label}. Lines pool the folds, and bands span them. The dotted line "
        f"is {margin:g} below the score with the whole pool.",
    )
    shown = curves.pivot(index="labels", columns="strategy", values="f1")[[RANDOM, ACTIVE]]
    shown = shown.iloc[::-1].iloc[:: max(len(shown) // 8, 1)].iloc[::-1].reset_index()
    shown.columns = pd.Index(["Reports labelled", *(name for name, _, _ in _STRATEGIES.values())])
    page.table(shown, f"{task}_curves", f"Pooled F1 for {label}, at some of those sizes.")
    needed = {strategy: labels_needed(curves, strategy, goal) for strategy in _STRATEGIES}
    text = (
        f"With all {most['labels']:,} labels of a pool, TF-IDF reaches F1 {most['f1']:.3f} for "
        f"{label}."
    )
    if most["f1"] < 0.5:
        text += " That is too low to say how many labels are enough."
    else:
        active = needed[ACTIVE]
        text += (
            f" It stays within {margin:g} of that from {needed[RANDOM]:,} labels drawn at random, "
            "and "
            + (f"from {active:,}" if active else "never")
            + " when the most uncertain come first."
        )
        if needed[RANDOM] > 0.6 * most["labels"]:
            text += " The random curve is still rising, so more labels may help."
    page.finding(text)
