"""On test reports that were drawn in strata, and what such a sample cannot show."""

from collections.abc import Iterator

import pandas as pd

from clinembed.presentation.names import Names
from clinembed.presentation.words import counted, level, listing

_REPORTS = {
    "affirmed": "that affirm a keyword",
    "mentioned": "that mention a keyword without affirming it",
    "neither": "that mention no keyword",
}
LARGER_POOL = (
    " Once the pool's reports that affirm a keyword are all answered, more positives take a larger "
    "annotation.sample, or more reports."
)
COMPARISON = (
    " These scores are weighted, since test reports were drawn in strata. The models may differ "
    "more on the positives that the keywords miss, which are seldom drawn. The intervals allow "
    "for that, and are wide."
)


def _weighted_labels(names: Names, scores: pd.DataFrame) -> str:
    weighted = scores.loc[scores["weighted"], "label"] if "weighted" in scores else []
    return listing(map(names.label, weighted)) if len(weighted) else ""


def limits(names: Names, scores: pd.DataFrame, strata: pd.DataFrame) -> str:
    """Take the frames of `label_scores` and `strata`."""
    if not (labels := _weighted_labels(names, scores)):
        return ""
    parts = [
        f"For {labels}, test reports were drawn in strata by keyword, and the scores and "
        "prevalence are weighted by each report's chance of being drawn. Such a sample says "
        "little of the positives that the keywords miss: until some are drawn, sensitivity and F1 "
        "read too high, so quote their intervals."
    ]
    for label, own in strata.groupby("label", sort=False):
        if clauses := list(_unread(names, own)):
            parts.append(f"For {names.label(str(label))}: {'; '.join(clauses)}.")
    return " ".join(parts)


def _unread(names: Names, strata: pd.DataFrame) -> Iterator[str]:
    for row in strata.to_dict("records"):
        reports = f"{row['reports']:,} reports {_REPORTS[row['stratum']]}"
        if not row["tested"]:
            yield f"no score covers the {reports}, of which none was tested"
        elif row["stratum"] == "neither" and row["tested"] < row["reports"]:
            yield (
                f"of the {reports}, the {row['tested']:,} that were tested held "
                f"{counted(row['positives'], 'positive')}, and as many as {row['at_most']:,} of "
                f"the {row['reports']:,} may be positive "
                f"({level(names.params.statistics.alpha)} limit)"
            )


def methods(names: Names, scores: pd.DataFrame) -> str:
    if not (labels := _weighted_labels(names, scores)):
        return ""
    return (
        f"For {labels}, the test reports were drawn at random within three strata: a keyword "
        "affirmed, a keyword mentioned, and neither. Scores, thresholds and prevalence were "
        "weighted by the inverse of each stratum's sampling fraction. The intervals of those "
        "scores took the weighted counts for gamma variables, and allowed for one unseen report "
        "of the greatest weight (after Fay and Feuer 1997), as did the bootstrap's."
    )
