"""The sentence behind a decision, as it may be shown: in its own words, without identifiers."""

import html
import re

from clinembed.text.alignment import Alignment
from clinembed.text.structure.headings import without_column_headings

_BARE_TAG = re.compile(r"</?[a-z]{1,6} ?/?>", re.IGNORECASE)
_LONG_NUMBER = re.compile(r"(?<![\d.])\d{7,}")


def safe_quote(raw: str, deidentified: str, prepared: str, start: int, end: int) -> str:
    """Return the part of a de-identified report that became `prepared[start:end]`.

    Identifiers are found in the whole report, since what shows one may lie in another sentence.
    `raw` is the sentence as it was written, and is returned if it says no more than that.
    """
    start, end = Alignment(deidentified, prepared).raw_span(start, end)
    quote = _LONG_NUMBER.sub("MRN", without_column_headings(deidentified[start:end]))
    is_same = html.unescape(_BARE_TAG.sub("", raw)).split() == quote.split()
    return raw if is_same else quote
