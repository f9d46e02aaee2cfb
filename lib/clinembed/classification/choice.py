"""What a clinical paper reports of each label: the chosen model's accuracy, and the prevalence."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clinembed.classification.comparison import Comparison
from clinembed.classification.results import Result
from clinembed.corpus.strata import is_uneven
from clinembed.stats.diagnostics import SCORES, SMALLEST, share_of, suppressed_rows
from clinembed.stats.intervals import Interval
from clinembed.stats.prevalence import stratified_prevalence
from clinembed.stats.sampling import sample_scores, untested
from clinembed.stats.scores import weights_of

ESTIMATES = " ".join(f"{score} {score}_low {score}_high" for score in SCORES)
PREVALENCE = "prevalence prevalence_low prevalence_high"
COUNTED, CORRECTED, NOT_RANDOM = "counted", "corrected", "corrected, no random sample"
SAMPLE_ALONE = "labelled reports alone"  # for a model that was given in Python
NEARLY_ALL = 0.95  # with this share of the reports labelled, the labels are simply counted
FLAGGED, UNFLAGGED = "flagged", "unflagged"  # strata by the prediction
_UNLIKE = 0.001  # p below which the labelled reports are shown to differ from the others


@dataclass(frozen=True, eq=False)
class Choice:
    """The one verdict on a label, or on all the classes of one."""

    name: str
    comparison: Comparison  # of every model, on these labels alone
    result: Result  # the recommended model, on its whole task

    @property
    def labels(self) -> list[str]:
        return self.comparison.labels

    def is_pooled(self, label: str) -> bool:
        """Whether some fold chose a model that answers otherwise than the recommended one."""
        own = self.result.predicted[0, :, self.result.labels.index(label)]
        return bool((self.comparison.after_choosing[:, self.labels.index(label)] != own).any())


def prevalence(reports: pd.DataFrame, alpha: float, whole: pd.DataFrame | None = None) -> Interval:
    """Take a frame as `sampling` describes it. Without every prediction, the labels are counted.

    If `reports` are a subgroup, `whole` has all the reports.
    """
    labelled = reports.dropna(subset="truth")
    is_predicted = "predicted" in reports and reports["predicted"].notna().all()
    if len(untested(whole if is_predicted and whole is not None else reports)):
        return Interval(np.nan, np.nan, np.nan)
    if is_predicted:
        return stratified_prevalence(reports, alpha, whole)
    if labelled.empty:
        return Interval(np.nan, np.nan, np.nan)
    return share_of(labelled["truth"].astype(bool), labelled["group"], alpha, weights_of(labelled))


def differs_from_the_rest(reports: pd.DataFrame) -> bool:
    """Whether the model flags the `labelled` reports and the others at clearly different rates.

    Cells differ by design, so each is tested by itself.
    """
    cells = [cell for _, cell in reports.groupby("cell")] if "cell" in reports else [reports]
    return any(is_uneven(c["labelled"], c["predicted"], _UNLIKE / len(cells)) for c in cells)


def with_predictions_as_strata(reports: pd.DataFrame) -> pd.DataFrame:
    """Divide the strata again by the prediction, and weight each part by its labelled share."""
    said = reports["predicted"].map({True: FLAGGED, False: UNFLAGGED})
    stratum = reports["stratum"] + " " + said if "stratum" in reports else said
    own = (reports["truth"].notna() * reports.get("weight", 1.0)).where(reports["truth"].notna())
    parts = own.groupby(stratum)
    return reports.assign(
        stratum=stratum, weight=own * parts.transform("size") / parts.transform("sum")
    )


def scores_by(reports: pd.DataFrame, by: pd.Series, alpha: float) -> Iterator[dict]:
    """Each subgroup's scores, where it has a tested report."""
    parts = {name: part for name, part in reports.groupby(by) if part["truth"].count()}
    counts = np.array(
        [(p["truth"].eq(True).sum(), p["truth"].eq(False).sum()) for p in parts.values()]
    )
    for (name, part), (yes, no), hide in zip(
        parts.items(), counts, suppressed_rows(counts), strict=True
    ):
        row = {"subgroup": name, "suppressed": bool(hide)}
        yield (
            row
            if hide
            else row | {"reports": yes + no, "positives": yes} | sample_scores(part, alpha)
        )


def prevalence_by(reports: pd.DataFrame, by: pd.Series, alpha: float) -> Iterator[dict]:
    """Each subgroup is corrected by its own labels, since a model can err more in one."""
    parts = dict(list(reports.groupby(by)))
    estimates = [prevalence(part, alpha, reports) for part in parts.values()]
    counted = [
        part if "predicted" in part else part.dropna(subset="truth") for part in parts.values()
    ]
    sizes = np.array([len(part) for part in counted])
    positives = np.nan_to_num([estimate.value for estimate in estimates] * sizes).round()
    hidden = suppressed_rows(np.column_stack([positives, sizes - positives]), SMALLEST)
    for (name, part), estimate, hide in zip(parts.items(), estimates, hidden, strict=True):
        shown = {"reports": len(part), **estimate.columns("prevalence")}
        yield {"subgroup": name, "suppressed": bool(hide)} | ({} if hide else shown)
