"""What opens the report: the study in brief, what its figures rest on, and what to do next."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from clinembed.classification.choice import (
    CORRECTED,
    COUNTED,
    FLAGGED,
    NOT_RANDOM,
    SAMPLE_ALONE,
    UNFLAGGED,
    Choice,
)
from clinembed.corpus.strata import DESCRIPTIONS
from clinembed.page.names import METRICS, Names
from clinembed.params.corpus import Target
from clinembed.stats.diagnostics import SCORES
from clinembed.stats.operating_point import reports_needed, target_of
from clinembed.words import counted, estimate, level, listing

_REPORTS = DESCRIPTIONS | {FLAGGED: "that the model flags", UNFLAGGED: "that it does not flag"}
_WEAK = 0.8
_ENCODER = "embeddings: {minilm: {method: encoder, hub: sentence-transformers/all-MiniLM-L6-v2}}"


def reports_of(stratum: str, count: int) -> str:
    return f"the {counted(count, 'report')} {' and '.join(_REPORTS[s] for s in stratum.split())}"


def _labels(names: Names, labels: Sequence[str] | pd.Series) -> str:
    """List labels by title. One whose classes are all among them stands for those."""
    parents = {name: label.class_of for name, label in names.params.labels.items()}
    partly = {parent for name, parent in parents.items() if name not in set(labels)} | {None}
    shown = (name if parents[name] in partly else str(parents[name]) for name in labels)
    return listing(map(names.label, dict.fromkeys(shown)))


def limits(names: Names, scores: pd.DataFrame, strata: pd.DataFrame) -> str:
    """Say why scores are weighted or missing. Take the frames of `label_scores` and `strata`."""
    parts = []
    if len(strata):
        parts.append(
            f"For {_labels(names, strata['label'])}, the share of reports that is labelled depends "
            "on whether they name a keyword, so each tested report is weighted by the reports that "
            "it stands for."
        )
    for row in scores.to_dict("records"):
        clauses = [*_unread(names, strata[strata["label"] == row["label"]]), *_withheld(row)]
        if clauses:
            parts.append(f"For {names.label(row['label'])}: {'; '.join(clauses)}.")
    return " ".join(parts)


def _unread(names: Names, strata: pd.DataFrame) -> Iterator[str]:
    for row in strata.to_dict("records"):
        reports = reports_of(row["stratum"], row["reports"])
        if not row["tested"]:
            yield f"none of {reports} was tested"
        elif row["stratum"] == "neither" and row["tested"] < row["reports"]:
            if names.params.labels[row["label"]].class_of:
                continue
            yield (
                f"of {reports}, the {row['tested']:,} that were tested held "
                f"{counted(row['positives'], 'positive')}, and as many as {row['at_most']:,} of "
                f"the {row['reports']:,} may be positive "
                f"({level(names.params.statistics.alpha)} limit)"
            )


def _withheld(row: dict) -> Iterator[str]:
    if pd.isna(row["f1_low"]):
        unknown = (METRICS.get(s, s) for s in (*SCORES, "prevalence") if pd.isna(row[s]))
        yield f"the labels cannot give {listing(unknown)}"
    elif pd.isna(row["f1"]):
        yield "that leaves sensitivity and F1 too open for a single figure, so each has a range"


def labels_wanted(names: Names, wanted: pd.DataFrame) -> Iterator[str]:
    """Say what would give the missing figures. Take the frame of `to_label`."""
    for label, own in wanted.groupby("label", sort=False):
        parts = (
            f"{row.more:,} more of {reports_of(row.stratum, row.reports)}"
            for row in own.itertuples()
        )
        yield (
            f"For a figure for every score of {names.label(str(label))}, label about "
            f"{listing(parts)}, chosen at random. The annotation desk draws them for you."
        )


def weighting_methods(names: Names, scores: pd.DataFrame, strata: pd.DataFrame) -> Iterator[str]:
    if len(strata):
        yield (
            f"For {_labels(names, strata['label'])}, the tested reports were taken for a random "
            "sample within each of three strata: a keyword affirmed, a keyword mentioned, and "
            "neither. Scores, thresholds and prevalence were weighted by the inverse of each "
            "stratum's labelled share."
        )
    if "weighted" in scores:
        yield (
            "The intervals of weighted scores took the counts for gamma variables, and allowed for "
            "one unseen report of the greatest weight (after Fay and Feuer 1997)."
        )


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
    subjects += map(names.label, names.params.numbers)
    return (
        f"The study has {corpus_in_brief(names, counts)}, of which {counts['labelled']:,} are "
        f"labelled. It has {counted(len(subjects), 'label')}: {listing(subjects)}."
    )


def prevalence_notes(names: Names, scores: pd.DataFrame) -> str:
    """Say what each prevalence rests on."""
    notes = {
        COUNTED: "is counted from the labels, which nearly all the reports have.",
        CORRECTED: "is the model's count over all reports, corrected for its errors on "
        "the tested ones.",
        NOT_RANDOM: "is corrected for the model's errors, and the scores are weighted to "
        "the rate at which it flags all reports. The labelled reports are no random sample, so "
        "some bias may remain.",
        SAMPLE_ALONE: "is that of the labelled reports alone.",
    }
    everyone, scores = len(scores), scores.dropna(subset="prevalence")
    parts = []
    for basis, note in notes.items():
        if labels := scores.loc[scores["basis"] == basis, "label"].tolist():
            which = "" if len(labels) == everyone else f" of {_labels(names, labels)}"
            parts.append(f"The prevalence{which} {note}")
    return " ".join(parts)


def _target_step(names: Names, choice: Choice, row: pd.Series) -> str:
    label, result = row["label"], choice.result
    threshold = names.params.thresholds(result.task)[result.labels.index(label)]
    if not isinstance(threshold, Target):
        return ""
    (score, goal), needed = target_of(threshold), reports_needed(threshold)
    falls_short = label in result.missed or row[score] < goal
    if not falls_short and label not in result.unsecured:
        return ""
    held_out = (
        "" if pd.isna(row[f"{score}_low"]) else f": held-out reports gave {estimate(row, score)}"
    )
    text = f"For {names.label(label)}, {threshold} "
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
            titles = (names.label(n).removeprefix(f"{subject_of(names, choice)}: ") for n in scarce)
            counts = listing(map("{} has {}".format, titles, scarce.values()))
            more = "Add" if own["basis"].eq(COUNTED).all() else "Label"
            yield (
                f"{more} more reports for {subject_of(names, choice)}. A verdict needs {fewest} "
                f"positives, and {counts}."
            )
        if own["basis"].eq(NOT_RANDOM).any():
            yield f"Label a random sample for {subject_of(names, choice)}, and test on that alone."
        yield from filter(None, (_target_step(names, choice, row) for _, row in own.iterrows()))
    yield from labels_wanted(names, wanted)
    weak = [
        subject_of(names, choice)
        for choice in choices
        if choice.comparison.best.pooled_f1() < _WEAK
        and scores.loc[scores["label"].isin(choice.labels), "f1"].notna().all()
    ]
    if weak and not names.params.frozen:
        yield (
            f"No model reaches an F1 of {_WEAK:g} for {listing(weak)}. If no keyword names the "
            f"answer, an encoder may help. Add this line to the params, and run again: `{_ENCODER}`"
        )
    if folder:
        yield (
            f"Label every report: `clinembed predict {folder} REPORTS --output labelled.csv "
            "--evidence`. Then read those that it marks for review, and the sentences behind "
            "some others."
        )
        yield (
            "Before using the models at another site or on later reports, label a random sample "
            f"there and run `clinembed validate {folder} SAMPLE`."
        )
