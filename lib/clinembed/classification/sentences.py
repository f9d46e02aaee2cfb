"""Sentences and tables on the classifiers, and the answer to which one to use."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from clinembed import words
from clinembed.catalogue import NO_EMBEDDING
from clinembed.classification.comparison import Comparison, complexity, cost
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
    if not all(isinstance(threshold, float) for threshold in params.thresholds(first.task)):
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


def fold_table(
    names: Names,
    model: str,
    scores: pd.DataFrame,
    tests: Mapping[str, pd.DataFrame],
    sizes: Mapping[str, str],
) -> pd.DataFrame:
    """Mean (SD) over folds of one model on each embedding, its tests, and then the baselines."""
    metrics, task = list(scores["metric"].unique()), scores["task"].iloc[0]
    scores = scores.assign(name=names.rows(scores, short=True))

    def row(model: str, embedding: str) -> list[str]:
        own = scores[(scores["model"] == model) & (scores["embedding"] == embedding)]
        if own.empty:
            name = names.model(model) if embedding == NO_EMBEDDING else names.embedding(embedding)
            return [name, words.NOT_RUN, *[words.BLANK] * len(metrics)]
        folds = own.pivot_table("value", "fold", "metric")[metrics]
        return [own["name"].iloc[0], sizes.get(embedding, words.BLANK), *folds.apply(words.mean_sd)]

    done = scores.loc[scores["model"] == model, "embedding"]
    rows = [row(model, e) for e in dict.fromkeys([*done, *names.params.used_for(task, model)])]
    for title, test in tests.items():
        p = test.set_index("metric").loc[metrics].map(words.p_value)
        rows += [[title, "", *p["p"]], ["… after Holm", "", *p["p_holm"]]]
    rows += [row(baseline, NO_EMBEDDING) for baseline in names.params.models.baselines]
    return pd.DataFrame(rows, columns=["Embedding", "Size", *(METRICS[m] for m in metrics)])


def _name(names: Names, result: Result) -> str:
    return "keywords with negation" if result.model == "rules" else f"“{names.result(result)}”"


def recommendation(names: Names, comparison: Comparison, unknown: Sequence[str] = ()) -> str:
    """`unknown` lists those of the columns f1, f1_low and f1_high that the labels cannot give."""
    advice, best = comparison.recommendation, comparison.best
    choice, one = advice.model, len(comparison.labels) == 1

    def figures(result: Result) -> str:
        score = comparison.score(result)
        shown = words.interval(score._replace(value=math.nan) if unknown else score)
        time = f"{words.cost(cost(result), result.device)} for 1,000 documents"
        return time if "f1_low" in unknown else f"{headline_name(comparison)} {shown}, at {time}"

    subject = names.label(comparison.labels[0]) if one else names.task(comparison.task)
    verb = "use"
    if advice.too_few_labels or "f1_low" in unknown:
        verb = "there are too few labels to decide. For now use"
    parts = [f"For {subject}, {verb} {_name(names, choice)}: {figures(choice)}."]
    reaching = " of those that reach the target" if comparison.higher_but_missing else ""
    if choice is not best:
        gap = words.interval(comparison.gap(choice, best), signed=True)
        handier = "simpler" if complexity(choice) < complexity(best) else "cheaper"
        reason = "does not tell them apart"
        if comparison.within_margin(choice) and not advice.scarce_labels:
            reason = f"rules out a loss larger than {comparison.settings.margin:g}"
        parts.append(
            f"It is {handier} than {_name(names, best)}, which scored highest{reaching}: "
            f"{figures(best)}. The paired difference, {gap}, {reason}."
        )
    elif len(comparison.results) > 1:
        parts.append(f"It scored highest{reaching}.")
    if tied := [_name(names, result) for result in comparison.ties(choice)]:
        parts.append(f"It ties with {words.listing(tied)}: their predictions are identical.")
    return " ".join(filter(None, [*parts, _doubt(names, comparison), *_caveats(names, comparison)]))


def _doubt(names: Names, comparison: Comparison) -> str:
    advice, settings = comparison.recommendation, comparison.settings
    if advice.scarce_labels:
        scarce = (f"{names.label(label)} has {n}" for label, n in advice.scarce_labels.items())
        return (
            f"A label needs {settings.min_positives} positives for a verdict, and "
            f"{words.listing(scarce)}."
        )
    if not advice.undecided:
        return ""
    rival, *others = advice.undecided
    gap = words.interval(comparison.gap(rival, advice.model), signed=True)
    more = f", or {words.counted(len(others), 'other model')}," if others else ""
    return (
        f"More labels could put {_name(names, rival)}{more} in its place: its difference from "
        f"the choice is {gap}."
    )


def _caveats(names: Names, comparison: Comparison) -> list[str]:
    choice, parts = comparison.recommendation.model, []
    if choice.missed:
        parts.append("No model reached the target on validation data.")
    for seen in [result for result in (choice, comparison.best) if result.saw_test_text][:1]:
        parts.append(
            f"{names.embedding(seen.embedding)} was pre-trained on the text of the test folds, "
            "which may flatter it."
        )
    if choice.unconverged:
        parts.append("Its training did not converge in every fold.")
    return parts


def curves_finding(names: Names, curves: pd.DataFrame) -> str:
    """Sum up the curves of each `name` by `size`, on the labels that can support it."""
    fewest = names.params.statistics.min_positives
    usable = curves[(curves["positives"] >= fewest) & ~curves["f1_open"]]
    labels = list(usable["label"].unique())
    draws = usable.groupby(["size", "name", "draw"])["f1"]
    means = draws.mean()[draws.size() == len(labels)].groupby(["size", "name"]).mean().dropna()
    if means.empty:
        return ""
    subject = names.label(labels[0]) if len(labels) == 1 else f"{len(labels)} findings"
    if len(labels) < curves["label"].nunique():
        subject += " (the others have too few labels)"
    sizes = means.index.unique("size")
    first, last, rule = means.loc[sizes[0]], means.loc[sizes[-1]], names.model("rules")
    text = f"For {subject}, the highest mean F1 with all labels is {last.max():.3f} "
    text += f"({last.idxmax()})."
    if len(sizes) > 1:
        text += f" With {sizes[0]:,} it is {first.max():.3f} ({first.idxmax()})."
    return text + (f" The keyword rule has {last[rule]:.3f}." if rule in last else "")
