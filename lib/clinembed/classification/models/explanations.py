"""The sentences behind a classifier's decisions, placed in the text that the caller gave."""

import html
import re
from collections.abc import Sequence
from numbers import Integral

import pandas as pd

from clinembed.errors import InputError
from clinembed.text.alignment import Alignment
from clinembed.text.structure.headings import without_column_headings

_BARE_TAG = re.compile(r"</?[a-z]{1,6} ?/?>", re.IGNORECASE)
_LONG_NUMBER = re.compile(r"(?<![\d.])\d{7,}")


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


def safe_quote(raw: str, deidentified: str, prepared: str, start: int, end: int) -> str:
    """Return the part of a de-identified report that became `prepared[start:end]`.

    Identifiers are found in the whole report, since what shows one may lie in another sentence.
    `raw` is the sentence as it was written, and is returned if it says no more than that.
    """
    start, end = Alignment(deidentified, prepared).raw_span(start, end)
    quote = _LONG_NUMBER.sub("MRN", without_column_headings(deidentified[start:end]))
    is_same = html.unescape(_BARE_TAG.sub("", raw)).split() == quote.split()
    return raw if is_same else quote
