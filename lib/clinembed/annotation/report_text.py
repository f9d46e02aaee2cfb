"""A prepared report as a person reads it: with its own lines, its headings and its hyphens."""

import itertools
import re

from clinembed.text.structure.headings import Headings, find_headings, heading_table

PLAIN, HEADING, MARK = "plain", "heading", "mark"
# Preparation writes a hyphen between letters as an underscore, which placeholders have too.
_JOINED = re.compile(r"(DATE_TIME|EMAIL_ADDRESS|PHONE_NUMBER|US_SSN)|(?<=[A-Za-z])_(?=[A-Za-z])")


def with_hyphens(text: str) -> str:
    return _JOINED.sub(lambda found: found[1] or "-", text)


def pieces(
    text: str, marked: tuple[int, int] | None = None, headings: Headings | None = None
) -> list[tuple[str, str]]:
    """Cut the whole text into pieces, each with its kind. Headings are found as for models."""
    kinds, shown = [PLAIN] * len(text), list(with_hyphens(text))
    for start, end, _, column in find_headings(text, heading_table(headings)):
        start = end - len(text[start:end].lstrip())
        kinds[start:end] = [HEADING] * (end - start)
        if column:
            shown[start:end] = [text[start:end].strip("= ").capitalize(), *[""] * (end - start - 1)]
        elif text[start - 1 : start] == " ":
            shown[start - 1] = "\n"
    if marked:
        kinds[slice(*marked)] = [MARK] * (marked[1] - marked[0])
    runs = itertools.groupby(zip(kinds, shown, strict=True), key=lambda pair: pair[0])
    return [(kind, "".join(character for _, character in run)) for kind, run in runs]
