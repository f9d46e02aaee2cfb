"""On how the tested reports were chosen, and what such a sample cannot show."""

from collections.abc import Iterator, Sequence

import pandas as pd

from clinembed.classification.choice import FLAGGED, UNFLAGGED
from clinembed.corpus.strata import DESCRIPTIONS
from clinembed.page.names import METRICS, Names
from clinembed.stats.diagnostics import SCORES
from clinembed.words import capital, counted, level, listing

_REPORTS = DESCRIPTIONS | {FLAGGED: "that the model flags", UNFLAGGED: "that it does not flag"}


def reports_of(stratum: str, count: int) -> str:
    return f"the {counted(count, 'report')} {' and '.join(_REPORTS[s] for s in stratum.split())}"


def _labels(names: Names, labels: Sequence[str] | pd.Series) -> str:
    return listing(map(names.label, dict.fromkeys(labels)))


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


def enrichment(names: Names, summary: dict) -> str:
    """Say how `corpus.sample` was drawn, given the summary of the labelled reports."""
    if not (others := summary["set_aside"].get("unsampled")):
        return ""
    size, rare = summary["labelled"], summary["kept_every_positive"]
    text = f"a random sample of {size:,} of the {size + others:,} labelled reports was classified"
    if rare:
        text += (
            f", enriched with every positive for {_labels(names, rare)}. Scores and thresholds "
            "were weighted by the inverse of each report's chance of being sampled"
        )
    return f"{capital(text)}."


def methods(names: Names, scores: pd.DataFrame, strata: pd.DataFrame) -> Iterator[str]:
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
