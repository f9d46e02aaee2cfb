"""Sentences on the reports, their labels and their folds."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from clinembed.page.names import Names
from clinembed.readers.screening import STUB, UNREAD
from clinembed.words import capital, counted, listing

Summary = Mapping[str, Any]
_UNUSED = {
    "filtered": "on rows that were set aside",
    "unknown": "on ids that no report has",
    "gone": "on texts that are no longer in the corpus",
    "ignore": "that annotators ignored",
    "conflict": "in conflict",
    "unusable": "that are not among its classes, or not of its kind or unit",
    "overruled": "overruled by a given label",
}


def no_patient(summary: Summary) -> str:
    """For the user's own reports, whose summary lists the columns."""
    if "columns" not in summary or summary["columns"]["patient"]:
        return ""
    text = (
        "No column is read as the patient, so a patient's reports may cross folds: they may both "
        "train and test a model, which flatters it."
    )
    if likely := [f"“{name}”" for name in summary.get("likely_patients", ())]:
        which = likely[0] if len(likely) == 1 else f"one of {listing(likely)}"
        return f"{text} If {which} names the patient, give it as corpus.columns.patient."
    return f"{text} If the export has such a column, give it as corpus.columns.patient."


def inferred_patient(summary: Summary) -> str:
    """Say which column was taken for the patient, if neither the params nor a usual name did."""
    if not summary.get("patient_inferred"):
        return ""
    return (
        f"The column “{summary['columns']['patient']}” was taken for the patient, by its name and "
        "its values, so reports that share a value stay in one fold. If it names no patient, set "
        "corpus.columns.patient to another column, or to false."
    )


def warnings_of(summary: Summary) -> str:
    """What the first page must say of the import."""
    unread = sum(summary.get("set_aside", {}).get(step, 0) for step in (STUB, UNREAD))
    stubs = f"Reports that are only a stub, a scan or an attachment get no label: {unread:,}."
    parts = [no_patient(summary), inferred_patient(summary), summary.get("languages")]
    parts += [stubs] if unread else []
    return " ".join(filter(None, parts))


def import_notes(summary: Summary) -> str:
    return " ".join(filter(None, (*summary.get("notes", ()), warnings_of(summary))))


def enrichment(names: Names, summary: Summary) -> str:
    """Say how `corpus.sample` was drawn, given the summary of the labelled reports."""
    if not (others := summary["set_aside"].get("unsampled")):
        return ""
    size, rare = summary["labelled"], summary["kept_every_positive"]
    text = f"a random sample of {size:,} of the {size + others:,} labelled reports was classified"
    if rare:
        text += (
            f", enriched with every positive for {listing(map(names.label, rare))}. Scores and "
            "thresholds were weighted by the inverse of each report's chance of being sampled"
        )
    return f"{capital(text)}."


def unused_labels(names: Names, label: str, summary: Summary) -> str:
    unused = [f"{n:,} {_UNUSED[why]}" for why, n in summary.items() if why in _UNUSED]
    parts = [f"Not used for {names.label(label)}: {listing(unused)}."] if unused else []
    if n := summary.get("partly_read"):
        parts.append(
            f"Answers for {names.label(label)} that were given before the report's addendum, "
            f"comments or other columns were read, and are used: {n:,}. They may need a review."
        )
    return " ".join(parts)


def left_out_of_folds(summary: Summary) -> str:
    parts = []
    if summary["by_patient"]:
        removed = listing(f"{n:,}" for n in summary["repeats_removed"])
        parts.append(
            "Each patient's reports lie in one fold. Reports that repeat a test text were "
            f"taken out of training and validation: {removed}, round by round."
        )
    if n := summary["partly_labelled"]:
        parts.append(
            f"Left out of this task, for lacking one of its labels: {counted(n, 'report')}."
        )
    if n := summary["training_only"]:
        parts.append(
            f"Not drawn at random, and so used for training alone: {counted(n, 'report')}."
        )
    if "strata" in summary:
        parts.append(
            "Tested reports are weighted by stratum, so these shares are not the corpus's."
        )
    return " ".join(parts)


def no_random_sample(names: Names, task: str, summary: Summary) -> str:
    if not (n := summary["chosen_but_tested"]):
        return ""
    return (
        f"The test folds for {names.task(task)} hold {counted(n, 'report')} not known to be drawn "
        "at random, so their scores may not hold for the corpus."
    )


def passed_over_matches(names: Names, frame: pd.DataFrame) -> str:
    """Sum up the frame of `passed_over`. A study without keywords has nothing to say."""
    read, total = frame.attrs["read"], frame.attrs["of"]
    if not read:
        return ""
    where = f"In {counted(read, 'report')}"
    where += f" drawn at random from the {total:,}" if read < total else ""
    if frame.empty:
        return f"{where}, no keyword stands in a section that does not count."
    matches = frame.groupby("label", sort=False)["matches"].sum()
    each = listing(f"{n:,} for {names.label(str(label))}" for label, n in matches.items())
    return (
        f"{where}, the keyword rule passes over matches because of their section: {each}. "
        "That is right for a question that was asked or a past illness. If such a section holds "
        "findings in your reports, name it in the label's sections, or move its heading with "
        "corpus.headings."
    )
