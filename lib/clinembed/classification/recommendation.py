"""The answer to the study's question, with its evidence."""

import math
from collections.abc import Sequence

from clinembed import words
from clinembed.classification.comparison import Comparison, complexity, cost
from clinembed.classification.results import Result
from clinembed.classification.sentences import headline_name
from clinembed.page.names import Names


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
