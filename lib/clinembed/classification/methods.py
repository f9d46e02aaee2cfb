"""The methods paragraph, for a paper."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from clinembed import __version__
from clinembed.classification.choice import CORRECTED, COUNTED, NOT_RANDOM, Choice
from clinembed.classification.comparison import TOLD_APART
from clinembed.classification.first_page import corpus_in_brief, subject_of, weighting_methods
from clinembed.corpus.sentences import enrichment
from clinembed.page.names import Names
from clinembed.params.corpus import Target
from clinembed.stats.operating_point import CONFIDENCE
from clinembed.words import capital, counted, level, listing, number, percent

if TYPE_CHECKING:
    from clinembed.study.study import Study


def methods(names: Names, study: "Study") -> str:
    params, settings = names.params, names.params.statistics
    counts, choices, scores = (
        study.findings.counts(),
        study.findings.choices(),
        study.findings.label_scores(),
    )
    opening = f"We analysed {corpus_in_brief(names, counts)} with clinembed {__version__}."
    if params.corpus.deidentification is not None:
        opening += " Identifiers were replaced automatically before any model read the text."
    further = " ".join(filter(None, [study.values.methods(), *_further(names)]))
    if not choices:
        return f"{opening} {further}"
    results = [result for choice in choices for result in choice.comparison.results]
    entries = (params.models.entry(result.model) for result in results)
    models = listing(dict.fromkeys(entry.description or entry.title for entry in entries))
    used = [names.embedding(e) for e in params.embeddings if e in {r.embedding for r in results}]
    fewest, most = scores["tested"].min(), scores["tested"].max()
    tested = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    together = "each patient's reports" if counts["patients"] else "identical reports"
    bases, intervals = set(scores["basis"]), "intervals"
    if "weighted" not in scores or not scores["weighted"].all():
        intervals = "Clopper-Pearson intervals at the effective sample size"
    parts = [
        opening,
        *_agreement(names, study.annotation.agreement(), set(scores["label"])),
        enrichment(names, study.jobs.result(study.corpus.plan.labelled).summary),
        f"We compared the following models: {models}"
        + (f"; the embeddings were {listing(used)}." if used else "."),
        f"They were evaluated on {tested} labelled reports by nested {settings.folds}-fold "
        f"cross-validation, stratified by label and keeping {together} in one fold. In each round "
        f"one fold tested, one validated and {settings.folds - 2} trained.",
        any(params.classes(result.task) for result in results)
        and "Classes need no threshold, so the regressions and the evidence model then also "
        "trained on the validation fold.",
        _thresholds(names, choices),
        *_selection(names, choices),
        "To allow for that choice, it was repeated without each test fold, and the pooled "
        "predictions of the models so chosen gave sensitivity, specificity, positive and negative "
        f"predictive value and F1, with {level(settings.alpha)} {intervals}.",
        bases & {CORRECTED, NOT_RANDOM}
        and "Where not all reports were labelled, prevalence was estimated by applying the folds' "
        "models to every report and correcting for their errors on the labelled ones, "
        "stratified by the prediction, with a Jeffreys posterior for each stratum at its "
        "effective sample size.",
        *weighting_methods(names, scores, study.findings.strata()),
        bases == {COUNTED} and "Prevalence was counted from the labels.",
        NOT_RANDOM in bases
        and "The labelled reports were not a random sample. Where the model flagged them at "
        "another rate than the rest, they were weighted to the rate of all reports.",
        further,
    ]
    return " ".join(part for part in parts if part and isinstance(part, str))


def _further(names: Names) -> Iterator[str]:
    labels = names.params.labels
    for name, finding in {
        e.class_of or n: e.only_if for n, e in labels.items() if e.only_if
    }.items():
        yield (
            f"{capital(names.label(name))} was learned from the reports with "
            f"{names.label(finding)}, and was predicted only where that was, so its scores include "
            "that model's errors."
        )
    if any(label.ordered for label in labels.values()):
        yield "Kappa for ordered classes had quadratic weights and a bootstrap interval."
    yield (
        "A report counted as coded unread if the model's confidence reached the lowest cut that "
        f"gave an accuracy of {percent(names.params.statistics.unread_accuracy)} on the other "
        "folds."
    )


def _agreement(names: Names, pairs: pd.DataFrame, labels: set[str]) -> Iterator[str]:
    for label, own in pairs[pairs["label"].isin(labels)].groupby("label", sort=False):
        figures = (
            f"{percent(pair.share_agreed)} of {counted(pair.texts_that_both_judged, 'report')}"
            + ("" if pd.isna(pair.kappa) else f" (Cohen's kappa {number(pair.kappa, 2)})")
            for pair in own.itertuples()
        )
        who = "two annotators" if len(own) == 1 else "pairs of annotators"
        yield f"For {names.label(str(label))}, {who} agreed on {listing(figures)} before review."


def _thresholds(names: Names, choices: Sequence[Choice]) -> str:
    ways: dict[str, list[str]] = {}
    for choice in choices:
        task = choice.result.task
        threshold = names.params.thresholds(task)[choice.result.labels.index(choice.labels[0])]
        if names.params.classes(task):
            way = "the likeliest class was taken"
        elif isinstance(threshold, Target):
            way = (
                "a learned model's threshold was set on the validation predictions outside the "
                f"test fold, to give {threshold} with {CONFIDENCE:.0%} confidence or as near as "
                "possible"
            )
        elif threshold == "validation":
            way = "a learned model's threshold was chosen on the validation fold for the highest F1"
        else:
            way = f"a report was positive from a learned model's score of {threshold:g}"
        ways.setdefault(way, []).append(subject_of(names, choice))
    if len(ways) == 1:
        return f"{capital(next(iter(ways)))}."
    return " ".join(f"For {listing(subjects)}, {way}." for way, subjects in ways.items())


def _selection(names: Names, choices: Sequence[Choice]) -> Iterator[str]:
    settings, chosen = names.params.statistics, dict[str, list[str]]()
    for choice in choices:
        chosen.setdefault(names.result(choice.result), []).append(subject_of(names, choice))
    thresholds = (
        threshold for choice in choices for threshold in names.params.thresholds(choice.result.task)
    )
    if any(isinstance(threshold, Target) for threshold in thresholds):
        yield "A model that missed its target on validation data was chosen only if all did."
    yield (
        "For each label we chose the simplest model (keywords, then models of words, models with "
        "an embedding, and neural models) among those that could not be told from the "
        f"highest-scoring one: a paired permutation test gave p ≥ {TOLD_APART:g} or, with at least "
        f"{settings.min_positives} positives, a paired bootstrap interval ({settings.resamples:,} "
        f"resamples) ruled out a loss in F1 of more than {settings.margin:g}. Of equally simple "
        "models we took the higher score, unless one within that margin took under half the time."
    )
    picks = (f"“{model}” for {listing(subjects)}" for model, subjects in chosen.items())
    yield f"That gave {'; '.join(picks)}."
