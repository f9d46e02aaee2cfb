"""The tables of a validation, as numeric frames."""

from collections.abc import Iterator, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.classification.choice import prevalence
from clinembed.params.schema import Statistics
from clinembed.stats.diagnostics import SCORES, SMALLEST, confusion, share_of, suppressed_rows
from clinembed.stats.intervals import Interval
from clinembed.stats.sampling import sample_scores, untested
from clinembed.stats.scores import weights_of
from clinembed.stats.values import (
    NO_FINDING,
    NUMBER_SCORES,
    UNREAD_SCORES,
    agrees,
    number_scores,
    share,
    unread_scores,
    weighted_kappa,
)

UNLABELLED = -1
BLANK, RARE = "(blank)", "(rare values)"
SUBGROUP_COLUMNS = [
    *("label", "by", "subgroup", "reports", "positives"),
    *(score + limit for score in SCORES for limit in ("", "_low", "_high")),
    "suppressed",
]
AGREEMENT_COLUMNS = (
    f"label reports weighted unit tolerance {NUMBER_SCORES} weighted_kappa weighted_kappa_low "
    f"weighted_kappa_high {UNREAD_SCORES}"
).split()
_BINS, _ALPHA = 5, 0.05


class Judged(NamedTuple):
    """The reports that a model answered for, with one label's truth where there is one.

    `truth` and `predicted` are 0 or 1, or places among `classes`. `truth` may be `UNLABELLED`.
    """

    name: str
    classes: list[str]
    truth: NDArray[np.int64]
    predicted: NDArray[np.int64]
    probabilities: NDArray[np.float64]  # a column for each class, or one
    groups: NDArray[np.intp]
    subgroups: pd.DataFrame
    without_text: int = 0
    skipped: int = 0  # for any other reason
    strata: NDArray[Any] | None = None  # None if the labelled reports are a random sample
    # Whether each report is `asked`, `applies` and is `unread`; a number's `truth` and `predicted`.
    details: Any = MappingProxyType({})
    number: dict[str, Any] | None = None  # if it is one, `truth` says whether it is stated
    ordered: bool = False

    def answers(self) -> pd.DataFrame:
        """Return the labelled reports as `stats.values` takes them, or none if no score is known.

        Under `only_if`, those whose finding was rightly denied are left out.
        """
        reports = next(self.yes_or_no())[1]
        own = reports.filter(["group", "weight", "right"]).assign(
            **{"asked": True, "applies": True, **self.details}
        )
        if self.number:
            own["right"] = agrees(own)
        own = own[reports["truth"].notna() & (own["asked"] | own["applies"])]
        return own.head(0) if len(untested(reports)) else own

    def yes_or_no(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield each class against the rest, as a name and a frame that `sampling` describes."""
        labelled = pd.Series(self.truth != UNLABELLED)
        reports = pd.DataFrame({"group": self.groups, "right": self.truth == self.predicted})
        if self.strata is not None:
            shares = labelled.groupby(self.strata).transform("mean")
            reports = reports.assign(stratum=self.strata, weight=1 / shares[labelled])
        names = {
            n: f"{self.name} = {value}"
            for n, value in enumerate(self.classes)
            if value != NO_FINDING
        }
        positives = (names or {1: self.name}).items()
        for (positive, name), scores in zip(positives, self.probabilities.T, strict=True):
            truth = pd.Series(self.truth == positive, dtype=object).where(labelled)
            called = self.predicted == positive
            yield name, reports.assign(truth=truth, predicted=called, probability=scores)


def _share(reports: pd.DataFrame, column: str, unknown: pd.Index) -> Interval:
    """The share of 1s in a column, unless some of the reports have none to stand for them."""
    tested = reports.dropna(subset="truth")
    if reports.index.isin(unknown).any():
        return Interval(np.nan, np.nan, np.nan)
    return share_of(tested[column].astype(bool), tested["group"], _ALPHA, weights_of(tested))


def scores(judged: Judged) -> pd.DataFrame:
    """With classes, `accuracy` is the share of reports that got the right one, in every row.

    The counts are those of the labelled reports, and are never weighted.
    """
    rows, answers = [], judged.answers()
    for label, reports in judged.yes_or_no():
        tested, unknown = reports.dropna(subset="truth"), untested(reports).index
        truth, is_weighted = tested["truth"].astype(bool), "weight" in reports
        (tn, fp), (fn, tp) = confusion(truth, tested["predicted"], [False, True]).to_numpy()
        common = prevalence(reports, _ALPHA) if is_weighted else _share(reports, "truth", unknown)
        brier = np.average((tested["probability"] - truth) ** 2, weights=weights_of(tested))
        rows.append(
            {"label": label, "reports": len(tested), "positives": tp + fn}
            | sample_scores(reports, _ALPHA)
            | common.columns("prevalence")
            | share(answers, answers["right"], _ALPHA).columns("accuracy")
            | {"brier": np.nan if len(unknown) else brier}
            | {"true_positives": tp, "false_negatives": fn}
            | {"false_positives": fp, "true_negatives": tn}
            | {"unlabelled": len(reports) - len(tested), "without_text": judged.without_text}
            | {"skipped": judged.skipped, "weighted": is_weighted}
        )
    return pd.DataFrame(rows)


def agreement(judged: Judged) -> dict[str, Any]:
    """Return the scores of a label as a whole: a number's, kappa, and what is coded unread."""
    answers, row = judged.answers(), dict[str, Any](label=judged.name)
    row |= {"reports": len(answers), "weighted": judged.strata is not None}
    if judged.number:
        row |= judged.number | number_scores(answers, judged.number["tolerance"], Statistics())
    if judged.ordered:
        places = answers.assign(
            truth=judged.truth[answers.index], predicted=judged.predicted[answers.index]
        )
        row |= weighted_kappa(places.query("asked and applies"), Statistics()).columns(
            "weighted_kappa"
        )
    return row | (unread_scores(answers, _ALPHA) if "unread" in answers else {})


def confusion_matrix(judged: Judged) -> pd.DataFrame:
    names = np.array(judged.classes or ["negative", "positive"], dtype=object)
    known = judged.truth != UNLABELLED
    return confusion(names[judged.truth[known]], names[judged.predicted[known]], list(names))


def calibration(judged: Judged) -> pd.DataFrame:
    """The mean probability and the observed share, in each equal bin that holds a label."""
    rows = []
    for label, reports in judged.yes_or_no():
        bins = np.minimum(reports["probability"] * _BINS, _BINS - 1).astype(int)
        unknown = untested(reports).index
        for place, inside in reports.groupby(bins):
            if len(tested := inside.dropna(subset="truth")):
                mean = np.average(tested["probability"], weights=weights_of(tested))
                rows.append(
                    {"label": label, "bin_start": place / _BINS, "bin_end": (place + 1) / _BINS}
                    | {"reports": len(tested), "probability": mean}
                    | _share(inside, "truth", unknown).columns("observed")
                )
    return pd.DataFrame(rows)


def _pooled(judged: Judged, column: str) -> NDArray[Any]:
    """A value that few labelled reports have may itself name a patient."""
    values = judged.subgroups[column].replace("", BLANK)
    counts = values[judged.truth != UNLABELLED].value_counts()
    return values.where(values.map(counts) >= SMALLEST, RARE).to_numpy()


def subgroup_scores(labels: Sequence[Judged], column: str) -> pd.DataFrame:
    """Every label's scores by one column, in which no table gives away what another hides."""
    pooled, counts = [_pooled(judged, column) for judged in labels], []
    for values, judged in zip(pooled, labels, strict=True):
        known = judged.truth != UNLABELLED
        counts.append(pd.crosstab(values[known], judged.truth[known]))
    # Labels share their reports, so whatever covers a small number of reports is hidden in all.
    everywhere = {v for c in counts for v in c.index[suppressed_rows(c.sum(axis=1).to_frame())]}
    rows = []
    for judged, values, own in zip(labels, pooled, counts, strict=True):
        # Classes are hidden together: one's count is the reports less those of the others.
        hidden = suppressed_rows(own, already=own.index.isin(everywhere))
        for label, reports in judged.yes_or_no():
            for value, hide in zip(own.index, hidden, strict=True):
                row = {"label": label, "by": column, "subgroup": value, "suppressed": hide}
                if not hide:
                    part = reports[values == value]
                    row |= {"reports": part["truth"].count(), "positives": part["truth"].sum()}
                    row |= sample_scores(part, _ALPHA)
                rows.append(row)
    table = pd.DataFrame(rows, columns=SUBGROUP_COLUMNS)
    return table.astype({"reports": "Int64", "positives": "Int64"})
