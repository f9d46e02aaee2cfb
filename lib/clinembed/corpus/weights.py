"""The weights of a task's tested reports, where they are no simple random sample."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.corpus.labels import CHOSEN
from clinembed.corpus.strata import STRATA, cell_weights

Sizes = Mapping[str, Mapping[str, int]]  # for each stratified label, the reports in each cell
SAMPLED = "sampled_weight"  # how many labelled reports each one of an enriched sample stands for
_RAKINGS = 20


def weights_of_tested(
    labelled: pd.DataFrame, tested: pd.Index, names: Sequence[str], sizes: Sizes, chosen_too: bool
) -> NDArray[np.float64]:
    """How many of the corpus's reports each tested one stands for.

    Every label's draws follow the one order of the pool, so a report's chance of being drawn for
    all of them is the smallest of its chances. Labels from a file follow no such order, so the
    weights are then raked until each label's cells have their true sizes.
    """
    base = labelled.get(SAMPLED, pd.Series(1.0, labelled.index))
    if not sizes:
        return base[tested].to_numpy()
    reports = sum(next(iter(sizes.values())).values())
    weights = np.zeros(len(tested))
    for name in names:
        fair = chosen_too | (labelled[f"origin:{name}"] != CHOSEN)
        sample = labelled[labelled[f"value:{name}"].notna() & fair]
        own = base[sample.index] * reports / base[sample.index].sum()
        if name in sizes:
            own[:] = cell_weights(sample[f"cell:{name}"].to_numpy(), sizes[name], own)
        weights = np.maximum(weights, own[tested].to_numpy())
    for name in list(sizes) * _RAKINGS:
        weights = cell_weights(
            labelled.loc[tested, f"cell:{name}"].to_numpy(), sizes[name], weights
        )
    return weights


def weights_by_finding(
    labelled: pd.DataFrame, tested: pd.Index, finding: str, sizes: Sizes, chosen_too: bool
) -> NDArray[np.float64]:
    """Weight a label with `only_if` as its finding is weighted.

    The finding's positives that have the label stand also for those that lack it.
    """
    fair = chosen_too | (labelled[f"origin:{finding}"] != CHOSEN)
    present = labelled.loc[fair, f"value:{finding}"].dropna().astype(bool)
    weights = pd.Series(
        weights_of_tested(labelled, present.index, [finding], sizes, chosen_too), present.index
    )
    scale = weights[present].sum() / weights[tested][present[tested]].sum()
    return np.asarray(weights[tested] * np.where(present[tested], scale, 1))


def strata_counts(tested: pd.DataFrame, sizes: Sizes) -> list[dict[str, Any]]:
    """Count each label's `reports`, those `tested` and their `positives`, by the latest strata."""
    rows = []
    for name, cells in sizes.items():
        for code, stratum in enumerate(STRATA):
            reports = sum(size for cell, size in cells.items() if cell[0] == str(code))
            values = tested.loc[tested[f"cell:{name}"].str[0] == str(code), f"value:{name}"]
            counts = {"reports": reports, "tested": len(values), "positives": int(values.sum())}
            rows.append({"label": name, "stratum": stratum} | counts)
    return rows
