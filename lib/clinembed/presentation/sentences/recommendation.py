"""The answer to the study's question, with its evidence."""

from clinembed.presentation import words
from clinembed.presentation.names import Names
from clinembed.presentation.sentences import strata
from clinembed.presentation.sentences.classification import headline_name
from clinembed.results.classification import Result
from clinembed.statistics.comparison import Comparison, cost, is_cheaper


def recommendation(names: Names, comparison: Comparison) -> str:
    advice, best, settings = comparison.recommendation, comparison.best, comparison.settings
    choice, metric = advice.model, headline_name(comparison)

    def name(result: Result) -> str:
        return "keywords with negation" if result.model == "rules" else f"“{names.result(result)}”"

    def figures(result: Result) -> str:
        score = words.interval(comparison.score(result))
        return f"{metric} {score}, at {words.cost(cost(result), result.device)} for 1,000 documents"

    one = len(comparison.labels) == 1
    text = f"For {names.label(comparison.labels[0]) if one else names.task(comparison.task)}, "
    if advice.too_few_labels:
        text += (
            f"there are too few labels to decide. For now use {name(best)}, which scored highest: "
            f"{figures(best)}. "
        )
        if advice.scarce_labels:
            scarce = (f"{names.label(label)} has {n}" for label, n in advice.scarce_labels.items())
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
        cheaper = any(is_cheaper(result, best) for result in comparison.results)
        reason = "no clearly cheaper model will do" if cheaper else "no model is clearly cheaper"
        if comparison.keywords_won_a_tie:
            reason = "needs no training"
        text += f"use {name(best)}: {figures(best)}. It scored highest, and {reason}."
    else:
        gap = words.interval(comparison.against_best[choice].interval, signed=True)
        text += (
            f"use {name(choice)}: {figures(choice)}. The highest score is that of {name(best)}: "
            f"{figures(best)}. The paired difference, {gap}, rules out a loss larger than "
            f"{settings.margin:g}."
        )
    if tied := comparison.ties(choice):
        text += f" It ties with {words.listing(map(name, tied))}: their predictions are identical."
    if choice.model == "rules" and len(comparison.results) > 1:
        outcome = "beats keywords here" if choice is best else "is shown to be worth its cost here"
        text += f" No learned model {outcome}."
    if choice.missed:
        text += " No model reached the operating point on validation data."
    if choice.saw_test_text or best.saw_test_text:
        seen = choice if choice.saw_test_text else best
        text += (
            f" {names.embedding(seen.embedding)} was pre-trained on the text of the test "
            "folds, which may flatter it."
        )
    if choice.unconverged:
        text += " Its training did not converge in every fold."
    if choice.weights is not None:
        text += strata.COMPARISON
    return text
