"""The thesis's hypotheses as this run finds them, and intrinsic rank against extrinsic rank."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from clinembed.presentation import words
from clinembed.presentation.page import Page
from clinembed.presentation.plots import legend_below
from clinembed.presentation.pooled import headline_name
from clinembed.presentation.style import panels
from clinembed.results.similarity import SimilarityResult, spearman
from clinembed.statistics.comparison import Comparison
from clinembed.statistics.hypotheses import CLAIMS, CONTRADICTED, SUPPORTED, Evidence, verdict

_FEWEST_EMBEDDINGS = 4


def _measure(page: Page, item: Evidence) -> str:
    detail = f": {item.detail}" if item.detail else ""
    if item.measure in page.params.tasks:
        several = len(page.params.tasks[item.measure].labels) > 1
        return f"{'Macro F1' if several else 'F1'}: {page.names.task(item.measure)}"
    return {"pairs": "Spearman on term pairs", "cloze": "Top-1 cloze accuracy"}[
        item.measure
    ] + detail


def show_hypotheses(page: Page, evidence: Sequence[Evidence]) -> None:
    groups = {number: [item for item in evidence if item.hypothesis == number] for number in CLAIMS}
    verdicts = {number: verdict(items) for number, items in groups.items()}
    rows = []
    for number, items in groups.items():
        counts = [sum(item.verdict == kind for item in items) for kind in (SUPPORTED, CONTRADICTED)]
        untested = sum(item.difference is None for item in items)
        rows.append(
            (
                f"{number}. {CLAIMS[number]}",
                verdicts[number],
                *counts,
                len(items) - sum(counts) - untested,
                untested,
            )
        )
    page.table(
        pd.DataFrame(
            rows, columns=["Hypothesis", "Verdict", "For", "Against", "Unclear", "No data"]
        ),
        "hypotheses",
        "The thesis's hypotheses in this run, with the number of differences for and against each.",
    )
    details = [
        (
            f"{item.hypothesis}. {item.contrast}",
            _measure(page, item),
            words.interval(item.difference, signed=True) if item.difference else words.BLANK,
            item.verdict if item.difference else "no data",
        )
        for item in evidence
    ]
    page.table(
        pd.DataFrame(details, columns=["Contrast", "Measure", "Difference", "Finding"]),
        "evidence",
        "Every difference behind those verdicts. Each side is a mean over its "
        "embeddings or models. "
        "The intervals of one hypothesis hold together at "
        f"{words.level(page.params.statistics.alpha)}.",
    )
    clauses = (f"“{CLAIMS[number]}” is {verdicts[number]}" for number in CLAIMS)
    text = f"Of the thesis's hypotheses, at this study's sizes: {'; '.join(clauses)}."
    if any(
        page.params.saw_test_text(e, t) for e in page.params.embeddings for t in page.params.tasks
    ):
        text += (
            " Embeddings trained on the reports saw the text of the test folds, which "
            "favours the first."
        )
    page.finding(text)


def show_rank_agreement(
    page: Page, comparison: Comparison, similarity: Sequence[SimilarityResult]
) -> None:
    """Did the embeddings that follow people's ratings best also classify best?"""
    extrinsic = {r.embedding: r.pooled_f1() for r in comparison.results if r.model == "logistic"}
    human = [result for result in similarity if not result.benchmark.model_labelled]
    options = [
        (r, [n for n in r.comparable(page.params.similarity.min_pairs) if n in extrinsic])
        for r in human
    ]
    options = [(result, names) for result, names in options if len(names) >= _FEWEST_EMBEDDINGS]
    task = page.names.task(comparison.task)
    if not options:
        page.say(
            f"Whether intrinsic rank predicts rank for {task} cannot be judged: fewer than "
            f"{_FEWEST_EMBEDDINGS} embeddings share enough pairs that people rated."
        )
        return
    result, names = max(options, key=lambda o: (len(o[1]), o[0].covered_by(o[1]).sum()))
    common = result.covered_by(names)
    x = np.array([spearman(result.seen[name][common], result.ratings[common]) for name in names])
    y = np.array([extrinsic[name] for name in names])

    figure, axes = panels(1, 3.6)
    for name, at, height in zip(names, x, y, strict=True):
        look = page.looks[name]
        axes[0].plot(
            at,
            height,
            look.marker,
            color=look.colour,
            markersize=7,
            label=page.names.embedding(name),
        )
    axes[0].set(
        xlabel=f"Spearman on {result.benchmark.title}, {common.sum():,} common pairs",
        ylabel=f"Pooled {headline_name(comparison)} of logistic regression",
    )
    legend_below(figure, axes)
    page.figure(
        figure,
        f"{comparison.task}_intrinsic",
        f"Intrinsic score against extrinsic score, for {task}.",
    )

    rho = float(spearman(x, y))
    if np.isnan(rho):
        page.say(
            f"For {task}, one of the two scores is the same for all embeddings, so it has no rank."
        )
        return
    test = stats.permutation_test(
        (x,),
        lambda shuffled, axis: spearman(shuffled, y),
        permutation_type="pairings",
        rng=page.params.seed,
    )
    outcome = "did not reliably predict"
    if test.pvalue < page.params.statistics.alpha:
        outcome = "predicted" if rho > 0 else "ran opposite to"
    page.finding(
        f"Rank on {result.benchmark.title} {outcome} rank under logistic regression for "
        f"{task}: over "
        f"{len(names)} static embeddings, Spearman's correlation is {words.number(rho, 2)} "
        f"({words.p_is(test.pvalue)})."
    )
