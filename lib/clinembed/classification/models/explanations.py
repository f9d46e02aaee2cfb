"""The sentences behind a classifier's decisions, placed in the text that the caller gave."""

from collections.abc import Sequence
from numbers import Integral

import pandas as pd

from clinembed.errors import InputError
from clinembed.text.alignment import Alignment


def check_top(top: int) -> None:
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top is {top!r}; give a number of sentences, 1 or more")


def in_raw_text(found: pd.DataFrame, raw: Sequence[str], prepared: Sequence[str]) -> pd.DataFrame:
    """Move each row's `start` and `end` from the prepared text at `text_index` to the raw one."""
    spans = found[["start", "end"]].to_numpy(copy=True)
    for at, rows in found.groupby("text_index").indices.items():
        alignment = Alignment(raw[at], prepared[at])
        spans[rows] = [alignment.raw_span(start, end) for start, end in spans[rows]]
    return found.assign(start=spans[:, 0], end=spans[:, 1])
