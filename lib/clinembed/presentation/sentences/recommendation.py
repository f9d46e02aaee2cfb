"""The answer to the study's question, with its evidence."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from clinembed.presentation import words
from clinembed.presentation.folds import footnotes, marked
from clinembed.presentation.page import Page
from clinembed.presentation.plots import draw_intervals
from clinembed.presentation.pooled import headline_name
from clinembed.presentation.style import GREY, log_scale, name_rows, panels, rows_height
from clinembed.results.classification import Result
from clinembed.statistics.comparison import Comparison, cost


def _standing(comparison: Comparison, result: Result) -> str:
    if result is comparison.best:
        return "best"
    if comparison.within_margin(result):
        return "within margin"
    return "worse" if comparison.is_worse(result) else "undecided"


def show_ranking(page: Page, comparison: Comparison, sizes: Mapping[str, str]) -> None:
    rows = []
    for result in comparison.ranked:
        gap = comparison.against_best.get(result)
        rows.append(
            {
                "Model": marked(page, result),
                "Size": sizes.get(result.embedding, words.BLANK),
                words.capital(headline_name(comparison)): words.interval(comparison.score(result)),
                "Minus the best": words.interval(gap.interval, signed=True) if gap else words.BLANK,
                "p": words.p_value(gap.p) if gap else words.BLANK,
                "Standing": _standing(comparison, result),
                "Time": words.seconds(cost(result)),
            }
        )
    settings = comparison.settings
    page.table(
        pd.DataFrame(rows),
        f"{comparison.task}_ranking",
        f"Every model for {page.names.task(comparison.task)}, on pooled held-out predictions, with "
        f"{words.level(settings.alpha)} intervals. p is from swapping predictions, after Holm's "
        f"correction. The margin is {settings.margin:g}. Time is processor time for 1,000 "
        f"documents.{footnotes(page, comparison.results)}",
    )


def score_and_cost(page: Page, comparison: Comparison) -> Figure:
    ranked = comparison.ranked
    figure, (score, time, size) = panels(
        3, rows_height(len(ranked)), sharey=True, width_ratios=[2, 1, 1]
    )
    looks = [page.look(result) for result in ranked]
    top = comparison.score(comparison.best).value
    score.axvspan(top - comparison.settings.margin, top, color=GREY, alpha=0.18, linewidth=0)
    draw_intervals(score, looks, [comparison.score(result) for result in ranked])
    for row, (result, look) in enumerate(zip(ranked, looks, strict=True)):
        time.plot(cost(result), row, look.marker, color=look.colour)
        if parameters := result.typical("parameters"):
            size.plot(parameters / 1e6, row, look.marker, color=look.colour)
    score.set_xlabel(f"Pooled {headline_name(comparison)}")
    for ax, label in ((time, "Seconds for\n1,000 documents"), (size, "Parameters\n(millions)")):
        ax.set_xlabel(label)
        if ax.lines:
            log_scale(ax, "x")
    name_rows(score, [marked(page, result) for result in ranked])
    score.get_yticklabels()[ranked.index(comparison.recommendation.model)].set_fontweight("bold")
    return figure


def recommendation(page: Page, comparison: Comparison) -> str:
    advice, best, settings = comparison.recommendation, comparison.best, comparison.settings
    choice, metric = advice.model, headline_name(comparison)

    def name(result: Result) -> str:
        return "keywords with negation" if result.model == "rules" else page.names.result(result)

    def figures(result: Result) -> str:
        score = words.interval(comparison.score(result))
        return f"{metric} {score}, at {words.seconds(cost(result))} for 1,000 documents"

    text = f"For {page.names.task(comparison.task)}, "
    if advice.too_few_labels:
        text += (
            f"there are too few labels to decide. For now use {name(best)}, which scored highest: "
            f"{figures(best)}. "
        )
        if advice.scarce_labels:
            scarce = (
                f"{page.names.label(label)} has {n}" for label, n in advice.scarce_labels.items()
            )
            text += (
                f"A label needs {settings.min_positives} positives for a verdict, and "
                f"{words.listing(scarce)}."
            )
        else:
            rival = advice.undecided[0]
            gap = words.interval(comparison.against_best[rival].interval, signed=True)
            text += (
                f"A cheaper choice, {name(rival)}, is not shown to be worse, nor to lose less "
                f"than {settings.margin:g}: the difference is {gap}."
            )
    elif choice is best:
        cheaper = any(cost(result) < cost(best) for result in comparison.results)
        reason = "every cheaper model is worse" if cheaper else "no model is cheaper"
        text += f"use {name(best)}: {figures(best)}. It scored highest, and {reason}."
    else:
        gap = words.interval(comparison.against_best[choice].interval, signed=True)
        text += (
            f"use {name(choice)}: {figures(choice)}. The highest score is that of {name(best)}: "
            f"{figures(best)}. The paired difference, {gap}, rules out a loss larger than "
            f"{settings.margin:g}."
        )
    if choice.model == "rules":
        outcome = "beats keywords here" if choice is best else "is shown to be worth its cost here"
        text += f" No embedding {outcome}."
    if choice.saw_test_text or best.saw_test_text:
        seen = choice if choice.saw_test_text else best
        text += (
            f" {page.names.embedding(seen.embedding)} was pre-trained on the text of the test "
            "folds, which may flatter it."
        )
    if choice.unconverged:
        text += " Its training did not converge in every fold."
    return text
