"""What opens the report: the study in brief, what its figures rest on, and what to do next."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from clinembed.classification import choice as clinical
from clinembed.classification import sampling_sentences as strata
from clinembed.classification.choice import Choice
from clinembed.page.names import Names
from clinembed.params.corpus import Target
from clinembed.stats.operating_point import reports_needed, target_of
from clinembed.words import counted, estimate, listing

Counts = Mapping[str, Any]


def subject_of(names: Names, choice: Choice) -> str:
    several = len(choice.labels) > 1
    return names.task(choice.result.task) if several else names.label(choice.name)


def corpus_in_brief(names: Names, counts: Counts) -> str:
    patients = f" of {counted(counts['patients'], 'patient')}" if counts["patients"] else ""
    corpus = names.params.corpus
    source = f" ({names.source('reports')})" if corpus.title or not corpus.own else ""
    return f"{counted(counts['reports'], 'report')}{patients}{source}"


def overview(names: Names, counts: Counts, choices: Sequence[Choice]) -> str:
    subjects = [subject_of(names, choice) for choice in choices]
    return (
        f"The study has {corpus_in_brief(names, counts)}, of which {counts['labelled']:,} are "
        f"labelled. It has {counted(len(subjects), 'label')}: {listing(subjects)}."
    )


def _labels_with(names: Names, scores: pd.DataFrame, basis: str) -> list[str]:
    return [names.label(label) for label in scores.loc[scores["basis"] == basis, "label"]]


def prevalence_notes(names: Names, scores: pd.DataFrame) -> str:
    """Say what each prevalence rests on."""
    notes = {
        clinical.COUNTED: "is counted from the labels, which nearly all the reports have.",
        clinical.CORRECTED: "is the model's count over all reports, corrected for its errors on "
        "the tested ones.",
        clinical.NOT_RANDOM: "is corrected for the model's errors, and the scores are weighted to "
        "the rate at which it flags all reports. The labelled reports are no random sample, so "
        "some bias may remain.",
        clinical.SAMPLE_ALONE: "is that of the labelled reports alone.",
    }
    everyone, scores = len(scores), scores.dropna(subset="prevalence")
    parts = []
    for basis, note in notes.items():
        if labels := _labels_with(names, scores, basis):
            which = "" if len(labels) == everyone else f" of {listing(labels)}"
            parts.append(f"The prevalence{which} {note}")
    return " ".join(parts)


def marked(scores: pd.DataFrame) -> tuple[pd.Series, str]:
    """Return each row's `name` with its marks, and their notes for the caption."""
    notes = {
        "too_few_labels": ("*", "Too few labels to be sure that it is the best choice."),
        "pooled": (
            "§",
            "Some folds chose another model, so this row scores the way of choosing and not this "
            "one model. Its own scores are in the conclusions.",
        ),
    }
    shown = {column: note for column, note in notes.items() if scores[column].any()}
    name = scores["name"]
    for column, (mark, _) in shown.items():
        name = name.where(~scores[column].astype(bool), name + f" {mark}")
    return name, "".join(f" {mark} {note}" for mark, note in shown.values())


def _target_step(names: Names, choice: Choice, row: pd.Series) -> str:
    label, result = row["label"], choice.result
    wish = names.params.thresholds(result.task)[result.labels.index(label)]
    if not isinstance(wish, Target):
        return ""
    (score, goal), needed = target_of(wish), reports_needed(wish)
    falls_short = label in result.missed or row[score] < goal
    if not falls_short and label not in result.unsecured:
        return ""
    held_out = (
        "" if pd.isna(row[f"{score}_low"]) else f": held-out reports gave {estimate(row, score)}"
    )
    text = f"For {names.label(label)}, {wish} "
    text += f"was not met{held_out}." if falls_short else f"is not secure{held_out}."
    if label not in result.unsecured:
        return f"{text} Its threshold should meet it, so check that on further labelled reports."
    text += " These labels cannot secure the target on new reports."
    if needed and not result.missed:
        return (
            f"{text} That takes at least {needed} positives with no error among them, and more "
            f"with errors or weights; there are {row['positives']:,}. Label more reports at "
            "random, or lower the target."
        )
    return f"{text} Lower the target, or add keywords for what the model gets wrong."


def next_steps(
    names: Names,
    choices: Sequence[Choice],
    scores: pd.DataFrame,
    wanted: pd.DataFrame,
    folder: str | None,
) -> Iterator[str]:
    """Take the frames of `label_scores` and `to_label`. `folder` holds the combined export."""
    fewest = names.params.statistics.min_positives
    for choice in choices:
        own = scores[scores["label"].isin(choice.labels)]
        if scarce := choice.comparison.recommendation.scarce_labels:
            counts = listing(f"{names.label(label)} has {n}" for label, n in scarce.items())
            more = "Add" if own["basis"].eq(clinical.COUNTED).all() else "Label"
            yield (
                f"{more} more reports for {subject_of(names, choice)}. A verdict needs {fewest} "
                f"positives, and {counts}."
            )
        if own["basis"].eq(clinical.NOT_RANDOM).any():
            yield f"Label a random sample for {subject_of(names, choice)}, and test on that alone."
        yield from filter(None, (_target_step(names, choice, row) for _, row in own.iterrows()))
    yield from strata.labels_wanted(names, wanted)
    if folder:
        yield (
            f"Label every report: `clinembed predict {folder} REPORTS --output labelled.csv "
            "--evidence`. Then read the sentences behind some positives."
        )
        yield (
            "Before using the models at another site or on later reports, label a random sample "
            f"there and run `clinembed validate {folder} SAMPLE`."
        )
