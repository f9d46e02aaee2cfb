"""What opens the report: the study in brief, what to do next, and its methods for a paper."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from clinembed import __version__
from clinembed.params.corpus import Target
from clinembed.presentation.names import Names
from clinembed.presentation.sentences import strata
from clinembed.presentation.words import capital, counted, level, listing
from clinembed.statistics import clinical
from clinembed.statistics.clinical import Choice

Counts = Mapping[str, Any]
_IN_STRATA = "corrected in strata"


def _subject(names: Names, choice: Choice) -> str:
    several = len(choice.labels) > 1
    return names.task(choice.result.task) if several else names.label(choice.name)


def _corpus(names: Names, counts: Counts) -> str:
    patients = f" of {counted(counts['patients'], 'patient')}" if counts["patients"] else ""
    corpus = names.params.corpus
    source = f" ({names.source('reports')})" if corpus.title or not corpus.own else ""
    return f"{counted(counts['reports'], 'report')}{patients}{source}"


def overview(names: Names, counts: Counts, choices: Sequence[Choice]) -> str:
    subjects = [_subject(names, choice) for choice in choices]
    return (
        f"The study has {_corpus(names, counts)}, of which {counts['labelled']:,} are labelled. "
        f"It has {counted(len(subjects), 'label')}: {listing(subjects)}."
    )


def _labels_with(names: Names, scores: pd.DataFrame, basis: str) -> list[str]:
    return [names.label(label) for label in scores.loc[scores["basis"] == basis, "label"]]


def prevalence_notes(names: Names, scores: pd.DataFrame) -> str:
    """Say what each prevalence rests on."""
    notes = {
        clinical.COUNTED: "is counted from the labels, which nearly all the reports have.",
        clinical.CORRECTED: "is the model's count over all reports, corrected for its errors on "
        "the labelled ones. That holds only if those were drawn at random.",
        _IN_STRATA: "is the model's count over all reports, corrected for its errors on the test "
        "reports of each stratum.",
        clinical.NOT_RANDOM: "is corrected for the model's errors, but the labelled reports are no "
        "random sample: they were chosen, or the model flags them at another rate than the rest. "
        "The prevalence, PPV and NPV may be biased.",
        clinical.SAMPLE_ALONE: "is that of the labelled reports alone.",
    }
    if "weighted" in scores:
        in_strata = scores["weighted"].eq(True) & scores["basis"].eq(clinical.CORRECTED)
        scores = scores.assign(basis=scores["basis"].mask(in_strata, _IN_STRATA))
    parts = []
    for basis, note in notes.items():
        if labels := _labels_with(names, scores, basis):
            which = "" if len(labels) == len(scores) else f" of {listing(labels)}"
            parts.append(f"The prevalence{which} {note}")
    return " ".join(parts)


def next_steps(names: Names, choices: Sequence[Choice], folder: str | None) -> Iterator[str]:
    """`folder` holds the export that combines the models."""
    fewest = names.params.statistics.min_positives
    for choice in choices:
        advice, subject = choice.comparison.recommendation, _subject(names, choice)
        if scarce := advice.scarce_labels:
            counts = listing(f"{names.label(label)} has {n}" for label, n in scarce.items())
            yield (
                f"Label more reports for {subject}. A verdict needs {fewest} positives, and "
                f"{counts}." + ("" if choice.result.weights is None else strata.LARGER_POOL)
            )
        if advice.model.missed:
            yield f"Reconsider the operating point for {subject}, which no model reached."
    if folder:
        yield (
            f"Label every report: `clinembed predict {folder} REPORTS --output labelled.csv "
            "--evidence`. Then read the sentences behind some positives."
        )
        yield (
            "Before using the models at another site or on later reports, label a random sample "
            f"there and run `clinembed validate {folder} SAMPLE`."
        )


def _thresholds(names: Names, choices: Sequence[Choice]) -> str:
    ways: dict[str, list[str]] = {}
    for choice in choices:
        task = choice.result.task
        wish = names.params.thresholds(task)[choice.result.labels.index(choice.labels[0])]
        if names.params.classes(task):
            way = "the likeliest class was taken"
        elif names.params.models.entry(choice.result.model).fixed_threshold is not None:
            way = "any affirmed keyword made a report positive"
        elif isinstance(wish, float):
            way = f"a report was positive from a score of {wish:g}"
        else:
            goal = wish if isinstance(wish, Target) else "the highest F1"
            way = f"the threshold was chosen on the validation fold for {goal}"
        ways.setdefault(way, []).append(_subject(names, choice))
    if len(ways) == 1:
        return f"{capital(next(iter(ways)))}."
    return " ".join(f"For {listing(subjects)}, {way}." for way, subjects in ways.items())


def methods(names: Names, counts: Counts, choices: Sequence[Choice], scores: pd.DataFrame) -> str:
    params, settings = names.params, names.params.statistics
    results = [result for choice in choices for result in choice.comparison.results]
    entries = (params.models.entry(result.model) for result in results)
    models = listing(dict.fromkeys(entry.description or entry.title for entry in entries))
    used = [names.embedding(e) for e in params.embeddings if e in {r.embedding for r in results}]
    fewest, most = scores["tested"].min(), scores["tested"].max()
    tested = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    together = "each patient's reports" if counts["patients"] else "identical reports"
    chosen: dict[str, list[str]] = {}
    for choice in choices:
        chosen.setdefault(names.result(choice.result), []).append(_subject(names, choice))
    bases, intervals = set(scores["basis"]), "intervals"
    if any(choice.result.weights is None for choice in choices):
        intervals = "Clopper-Pearson intervals at the effective sample size"
    parts = [
        f"We analysed {_corpus(names, counts)} with clinembed {__version__}.",
        params.corpus.deidentification is not None
        and "Identifiers were replaced automatically before any model read the text.",
        f"We compared the following models: {models}"
        + (f"; the embeddings were {listing(used)}." if used else "."),
        f"They were evaluated on {tested} labelled reports by nested {settings.folds}-fold "
        f"cross-validation, stratified by label and keeping {together} in one fold. In each round "
        f"one fold tested, one validated and {settings.folds - 2} trained.",
        _thresholds(names, choices),
        "For each label we chose the cheapest model whose paired bootstrap interval "
        f"({settings.resamples:,} resamples) ruled out a loss in F1 of more than "
        f"{settings.margin:g} against the highest-scoring model"
        + (
            f", or with fewer than {settings.min_positives} positives the highest-scoring one"
            if any(choice.comparison.recommendation.scarce_labels for choice in choices)
            else ""
        )
        + (
            ", and preferred keywords to a model with identical predictions"
            if any(choice.comparison.keywords_won_a_tie for choice in choices)
            else ""
        )
        + f": {'; '.join(f'“{model}” for {listing(ls)}' for model, ls in chosen.items())}.",
        "To allow for that choice, it was repeated without each test fold, and the pooled "
        "predictions of the models so chosen gave sensitivity, specificity, positive and negative "
        f"predictive value and F1, with {level(settings.alpha)} {intervals}.",
        bases & {clinical.CORRECTED, clinical.NOT_RANDOM}
        and "Where not all reports were labelled, prevalence was estimated by applying the folds' "
        "models to every report and correcting for their errors on the labelled ones, "
        "stratified by the prediction, with a Jeffreys posterior for each stratum.",
        strata.methods(names, scores),
        bases == {clinical.COUNTED} and "Prevalence was counted from the labels.",
        clinical.NOT_RANDOM in bases and "The labelled reports were not a random sample.",
    ]
    return " ".join(part for part in parts if part and isinstance(part, str))
