"""With the lines joined, a heading or a sentence's first word can pass for part of a name."""

import re
from collections.abc import Iterable, Iterator

from clinembed.identifiers.lexicon import (
    FUNCTION_WORDS,
    is_medical,
    is_name,
    is_plain,
    words_of,
)
from clinembed.identifiers.places import is_part_of_places
from clinembed.identifiers.rules import Span
from clinembed.text.lists import using_lists
from clinembed.text.structure.headings import heading_table

_APART = re.compile(r"\s{2,}|[\t\n]")
_CLOSES = re.compile(r" ?[:\n]|\Z")
_BEFORE_LINE = re.compile(r"(?:(\w+|\S)\s*\n|\A)[ \t]*\Z")
_REACH = 120  # characters


def without_headings(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    """`text` has its line ends, and the spans were found without them."""
    for start, end, kind in spans:
        if kind in ("PERSON", "LOCATION"):
            gaps, opens = list(_APART.finditer(text, start, end)), _opens_statement(text, start)
            if opens and not gaps and all(map(is_medical, text[start:end].lower().split())):
                continue  # "Bones are intact": the plain reading has judged it already
            if gaps and (closed := _CLOSES.match(text, end)):
                is_apart = _has_no_name if ":" in closed[0] else _is_heading
                end = gaps.pop().start() if is_apart(text[gaps[-1].end() : end]) else end
            if gaps and opens and not text[gaps[0].end() : end].isdigit():  # "Locked Bag 7"
                start = gaps[0].end() if _is_heading(text[start : gaps[0].start()]) else start
        yield Span(start, end, kind)


def _opens_statement(text: str, start: int) -> bool:
    """Whether a line starts here, after one that needs nothing more."""
    before = _BEFORE_LINE.search(text, max(start - _REACH, 0), start)
    last = (before[1] or "").lower() if before else ","
    return last not in (",", ":") and last not in FUNCTION_WORDS


def _has_no_name(text: str) -> bool:
    return not any(map(str.isdigit, text)) and all(
        (is_plain(word.key) or word.clinical) and not (is_name(word.key) or is_part_of_places(word))
        for word in words_of(text)
    )


def _is_heading(line: str) -> bool:
    """One word is more often part of the name, as in "Yellow Springs" and "Ann Whitlow"."""
    with using_lists(None):  # what is an identifier does not depend on a model
        known = line.lower() in heading_table()
    like_one = " " in line or (line.isupper() and line.isalpha()) or known
    return like_one and _has_no_name(line)
