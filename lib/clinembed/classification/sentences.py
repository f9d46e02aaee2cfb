"""On the classifiers."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from clinembed import words
from clinembed.classification.comparison import Comparison
from clinembed.classification.results import Result
from clinembed.page.names import METRICS, Names
from clinembed.page.settings import model_settings


def headline_name(comparison: Comparison) -> str:
    return METRICS[comparison.best.headline].replace("Macro", "macro")


def fold_caption(names: Names, family: Sequence[Result], scores: pd.DataFrame) -> str:
    """Say what the table of one model's folds holds."""
    first, params = family[0], names.params
    text = (
        f"{names.model(first.model)} for {names.task(first.task)}: mean (SD) over "
        f"{params.statistics.folds} folds of {len(first.truth):,} documents. "
        f"{model_settings(params, first.task, first.model)}"
    )
    if len(family) > 1:
        text += " The tests compare the embeddings; Holm's correction is for the scores in a row."
    if not all(isinstance(wish, float) for wish in params.thresholds(first.task)):
        text += " Thresholds are chosen on the validation fold."
    if len(first.labels) > 1:
        ceiling = np.average(first.truth.any(axis=1), weights=first.weights)
        text += f" Precision and recall are micro-averaged. Row-wise F1 cannot pass {ceiling:.3f}."
    return text + names.footnotes(scores)


def family_summary(
    names: Names, family: Sequence[Result], tests: Mapping[str, pd.DataFrame]
) -> str:
    """The range of one model's scores over the embeddings, and what the first test finds."""
    metric = family[0].headline
    folds = {
        r: r.by_fold[(r.by_fold["metric"] == metric) & (r.by_fold["label"] == "all")]
        for r in family
    }
    means = {result: round(rows["value"].mean(), 3) for result, rows in folds.items()}
    worst, best = min(family, key=means.__getitem__), max(family, key=means.__getitem__)
    low, high = names.rows(
        pd.DataFrame([worst.about(), best.about()])[["model", "embedding"]], True
    )
    subject = f"Mean {METRICS[metric].replace('Macro', 'macro')}"
    if means[best] == means[worst]:
        which = high if len(family) == 1 else "every embedding"
        text = f"{subject} is {means[best]:.3f} with {which}."
    else:
        text = (
            f"{subject} runs from {means[worst]:.3f} with {low} to {means[best]:.3f} with {high}."
        )
    for title, test in list(tests.items())[:1]:
        for p in test.loc[test["metric"] == metric, "p"]:
            differ = p < names.params.statistics.alpha
            found = "finds a difference" if differ else "cannot tell them apart"
            text += f" The {title.removesuffix(' p')} test {found} ({words.p_is(p)}, uncorrected)."
    for result in family:
        if cut := int((result.unread > 0).sum()):
            documents = words.counted(cut, "document")
            text += f" {names.result(result)} could not read to the end of {documents}."
    return text


def label_summary(names: Names, comparison: Comparison, label: str) -> str:
    """The best model on one label that is no baseline, beside the baselines."""
    narrowed, baselines = comparison.only(label), names.params.models.baselines
    rivals = [result for result in narrowed.ranked if result.model not in baselines]
    best = (rivals or narrowed.ranked)[0]
    kind = f"of the {len(rivals)} models beyond the baselines" if len(rivals) > 1 else "model"
    if len(rivals) == 1:
        kind = "model beyond the baselines"
    text = (
        f"For {names.label(label)} ({narrowed.truth.sum():,} positives), the best {kind} is "
        f"{names.result(best)}, with a pooled F1 of {words.interval(narrowed.score(best))}."
    )
    for result in narrowed.results:
        if result.model in baselines and result is not best:
            text += f" {names.result(result)}: {words.interval(narrowed.score(result))}."
    return text


def ranking_caption(names: Names, subject: str, ranking: pd.DataFrame) -> str:
    settings = names.params.statistics
    return (
        f"Every model for {subject}, on pooled held-out predictions, with "
        f"{words.level(settings.alpha)} intervals. p is from swapping predictions, after Holm's "
        f"correction. The margin is {settings.margin:g}. Time is for 1,000 documents, on a "
        f"processor unless a GPU is named.{names.footnotes(ranking)}"
    )


def hypotheses_summary(names: Names, verdicts: pd.DataFrame) -> str:
    params = names.params
    clauses = (f"“{row.claim}” is {row.verdict}" for row in verdicts.itertuples())
    text = f"Of the thesis's hypotheses, at this study's sizes: {'; '.join(clauses)}."
    if any(params.saw_test_text(e, task) for e in params.embeddings for task in params.tasks):
        text += (
            " Embeddings trained on the reports saw the text of the test folds, which "
            "favours the first."
        )
    return text


def rank_agreement(names: Names, task: str, points: pd.DataFrame, rho: float, p: float) -> str:
    """Did the embeddings that follow people's ratings best also classify best?"""
    if pd.isna(rho):
        return f"For {names.task(task)}, one of the two scores is the same for all embeddings."
    outcome = "did not reliably predict"
    if p < names.params.statistics.alpha:
        outcome = "predicted" if rho > 0 else "ran opposite to"
    return (
        f"Rank on {points['title'].iloc[0]} {outcome} rank under logistic regression for "
        f"{names.task(task)}: over {len(points)} embeddings, Spearman's correlation is "
        f"{words.number(rho, 2)} ({words.p_is(p)})."
    )
