"""What a clinical paper reports of each label: the chosen model's accuracy, and the prevalence."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from clinembed.results.classification import Result
from clinembed.results.scores import weights_of
from clinembed.statistics.comparison import Comparison
from clinembed.statistics.diagnostics import SCORES, SMALLEST, share_of, suppressed_rows
from clinembed.statistics.intervals import Interval
from clinembed.statistics.prevalence import estimate_prevalence, stratified_prevalence

ESTIMATES = " ".join(f"{score} {score}_low {score}_high" for score in SCORES)
PREVALENCE = "prevalence prevalence_low prevalence_high"
COUNTED, CORRECTED, NOT_RANDOM = "counted", "corrected", "corrected, no random sample"
SAMPLE_ALONE = "labelled reports alone"  # for a model that was given in Python
NEARLY_ALL = 0.95  # with this share of the reports labelled, the labels are simply counted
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

    def held_out(self, label: str) -> pd.DataFrame:
        """Each tested report's `truth`, and what is `predicted` once the choice is allowed for."""
        j, comparison = self.labels.index(label), self.comparison
        answers = {"truth": comparison.truth[:, j], "predicted": comparison.after_choosing[:, j]}
        return self.result.dataset.filter(["id", "group", "weight"]).assign(**answers)


def prevalence(reports: pd.DataFrame, alpha: float) -> Interval:
    """Take a row a report: a `group`, and `truth` and `predicted`, each where it is known.

    If the labelled ones were drawn in strata, they have a `weight`, and all have a `stratum`.
    """
    labelled = reports.dropna(subset="truth")
    if labelled.empty:
        return Interval(np.nan, np.nan, np.nan)
    if "predicted" not in reports:
        return share_of(
            labelled["truth"].astype(bool), labelled["group"], alpha, weights_of(labelled)
        )
    if "weight" in reports:
        return stratified_prevalence(reports, alpha)
    sample = labelled[["predicted", "truth"]].astype(bool)
    return estimate_prevalence(reports["predicted"], sample["predicted"], sample["truth"], alpha)


def differs_from_the_rest(reports: pd.DataFrame) -> bool:
    """Whether the model flags labelled and unlabelled reports at clearly different rates.

    Cells differ by design, so each is tested by itself.
    """
    cells = [cell for _, cell in reports.groupby("cell")] if "cell" in reports else [reports]
    tables = (pd.crosstab(cell["truth"].notna(), cell["predicted"]) for cell in cells)
    p = min((stats.fisher_exact(t).pvalue for t in tables if t.shape == (2, 2)), default=1.0)
    return bool(p < _UNLIKE / len(cells))


def prevalence_by(reports: pd.DataFrame, by: pd.Series, alpha: float) -> Iterator[dict]:
    """Each subgroup is corrected by its own labels, since a model can err more in one."""
    parts = dict(list(reports.groupby(by)))
    estimates = [prevalence(part, alpha) for part in parts.values()]
    counted = [
        part if "predicted" in part else part.dropna(subset="truth") for part in parts.values()
    ]
    sizes = np.array([len(part) for part in counted])
    positives = np.nan_to_num([estimate.value for estimate in estimates] * sizes).round()
    hidden = suppressed_rows(np.column_stack([positives, sizes - positives]), SMALLEST)
    for (name, part), estimate, hide in zip(parts.items(), estimates, hidden, strict=True):
        shown = {"reports": len(part), **estimate.columns("prevalence")}
        yield {"subgroup": name, "suppressed": bool(hide)} | ({} if hide else shown)
