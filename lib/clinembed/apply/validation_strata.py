"""How the labelled reports of a partly labelled file were chosen, and what that leaves unknown."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.apply.validation_tables import UNLABELLED, Judged
from clinembed.classification.choice import differs_from_the_rest
from clinembed.corpus.strata import DESCRIPTIONS, STRATA, is_uneven
from clinembed.stats.sampling import to_label, untested
from clinembed.words import counted, listing

_CALLS = ("that the model does not flag", "that the model flags")


def strata_of(
    labelled: NDArray[np.bool_],
    by_keyword: pd.Series | None,
    predicted: NDArray[np.int64],
    classes: Sequence[Any],
) -> NDArray[Any] | None:
    """Describe each report's stratum, or return None if the labels pass for a random sample.

    As in a study, reports are divided by keyword, and by the prediction, where the labelled share
    differs by it.
    """
    reports, parts = pd.DataFrame({"labelled": labelled, "predicted": predicted}), []
    if by_keyword is not None and is_uneven(labelled, by_keyword):
        parts.append(np.array([DESCRIPTIONS[name] for name in STRATA])[by_keyword])
        reports["cell"] = parts[0]
    if differs_from_the_rest(reports):
        calls = [f"that the model calls {value}" for value in classes] or _CALLS
        parts.append(np.array(calls)[predicted])
    return np.array([" and ".join(own) for own in zip(*parts, strict=True)]) if parts else None


def about_strata(judged: Judged) -> Iterator[str]:
    """Say how the scores are weighted, which are missing, and what to label for them."""
    if judged.strata is None:
        return
    counts = pd.Series(judged.truth != UNLABELLED).groupby(judged.strata).agg(["sum", "size"])
    shares = (f"{n:,} of the {size:,} {stratum}" for stratum, n, size in counts.itertuples())
    yield (
        f"{judged.name}: the labelled reports are no random sample. They are {listing(shares)}. "
        "Each is weighted by the reports that it stands for, in all but the counts."
    )
    for label, reports in judged.yes_or_no():
        wanted = [
            f"{row['more']:,} more of the {counted(row['reports'], 'report')} {row['stratum']}"
            for row in to_label(reports)
        ]
        if len(untested(reports)):
            effect = "nothing stands for some reports, so the scores that they bear on are blank"
        else:
            effect = "some reports have so few labels that sensitivity and F1 have only a range"
        if wanted:
            yield f"{label}: {effect}. Label about {listing(wanted)}, chosen at random."
