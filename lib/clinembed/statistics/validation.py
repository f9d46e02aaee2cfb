"""The tables of a validation, as numeric frames."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.statistics.diagnostics import (
    SMALLEST,
    confusion,
    diagnostic_scores,
    score_columns,
    scores_by,
    share_of,
    suppressed_rows,
)

BLANK, RARE = "(blank)", "(rare values)"
_BINS = 5


class Judged(NamedTuple):
    """One label's scored reports. `truth` and `predicted` are 0 or 1, or places among `classes`."""

    name: str
    classes: list[str]
    truth: NDArray[np.int64]
    predicted: NDArray[np.int64]
    probabilities: NDArray[np.float64]  # a column for each class, or one
    groups: NDArray[np.intp]
    subgroups: pd.DataFrame
    unlabelled: int
    without_text: int

    def yes_or_no(self) -> Iterator[tuple[str, NDArray[Any], NDArray[Any], NDArray[Any]]]:
        """Yield a name, truth, decisions and probabilities: for each class against the rest."""
        names = {n: f"{self.name} = {value}" for n, value in enumerate(self.classes)}
        positives = (names or {1: self.name}).items()
        for (positive, name), scores in zip(positives, self.probabilities.T, strict=True):
            yield name, self.truth == positive, self.predicted == positive, scores


def scores(judged: Judged) -> pd.DataFrame:
    """With classes, `accuracy` is the share of reports that got the right one, in every row."""
    accuracy, rows = share_of(judged.truth == judged.predicted, judged.groups), []
    for label, truth, predicted, probability in judged.yes_or_no():
        (tn, fp), (fn, tp) = confusion(truth, predicted, [False, True]).to_numpy()
        rows.append(
            {"label": label, "reports": len(truth), "positives": tp + fn}
            | score_columns(diagnostic_scores(truth, predicted, judged.groups))
            | share_of(truth, judged.groups).columns("prevalence")
            | accuracy.columns("accuracy")
            | {"brier": np.mean((probability - truth) ** 2)}
            | {"true_positives": tp, "false_negatives": fn}
            | {"false_positives": fp, "true_negatives": tn}
            | {"unlabelled": judged.unlabelled, "without_text": judged.without_text}
        )
    return pd.DataFrame(rows)


def confusion_matrix(judged: Judged) -> pd.DataFrame:
    names = np.array(judged.classes or ["negative", "positive"], dtype=object)
    return confusion(names[judged.truth], names[judged.predicted], list(names))


def calibration(judged: Judged) -> pd.DataFrame:
    """The mean probability and the observed share, in each equal bin that holds a report."""
    rows = []
    for label, truth, _, probability in judged.yes_or_no():
        bins = np.minimum(probability * _BINS, _BINS - 1).astype(int)
        for place in np.unique(bins):
            inside = bins == place
            rows.append(
                {"label": label, "bin_start": place / _BINS, "bin_end": (place + 1) / _BINS}
                | {"reports": inside.sum(), "probability": probability[inside].mean()}
                | share_of(truth[inside], judged.groups[inside]).columns("observed")
            )
    return pd.DataFrame(rows)


def _pooled(cells: pd.Series) -> NDArray[Any]:
    """A value that few reports have may itself name a patient."""
    values = cells.replace("", BLANK)
    return values.where(values.map(values.value_counts()) >= SMALLEST, RARE).to_numpy()


def subgroup_scores(labels: Sequence[Judged], column: str) -> pd.DataFrame:
    """Every label's scores by one column, in which no table gives away what another hides."""
    pooled = [_pooled(judged.subgroups[column]) for judged in labels]
    counts = [pd.crosstab(v, judged.truth) for v, judged in zip(pooled, labels, strict=True)]
    # Labels share their reports, so whatever covers a small number of reports is hidden in all.
    everywhere = {v for c in counts for v in c.index[suppressed_rows(c.sum(axis=1).to_frame())]}
    frames = []
    for judged, values, own in zip(labels, pooled, counts, strict=True):
        # Classes are hidden together: one's count is the reports less those of the others.
        hidden = own.index[suppressed_rows(own, already=own.index.isin(everywhere))]
        for label, truth, predicted, _ in judged.yes_or_no():
            frame = scores_by(truth, predicted, values, judged.groups, smallest=0)
            frame["suppressed"] = frame["subgroup"].isin(hidden)
            frame.loc[frame["suppressed"], frame.columns.drop(["subgroup", "suppressed"])] = np.nan
            frame.insert(0, "by", column)
            frame.insert(0, "label", label)
            frames.append(frame.astype({"reports": "Int64", "positives": "Int64"}))
    return pd.concat(frames, ignore_index=True)
