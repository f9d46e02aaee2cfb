"""A report as sentences, each in its section."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clinembed.corpus.structure.headings import (
    NO_FINDINGS,
    Heading,
    Headings,
    find_headings,
    heading_table,
)
from clinembed.corpus.structure.lines import FIELD, unwrapped_lines
from clinembed.corpus.structure.sentences import sentence_spans

_ONE_LINE = ("comparison", "technique")
_NOTHING = re.compile(r"(?:none|nil|n/a)(?: \w+)?\.", re.IGNORECASE)


class Sentence(NamedTuple):
    """The sentence is `text[start:end]`. Under no known heading, `section` is None."""

    start: int
    end: int
    section: str | None


def split_report(text: str, headings: Headings | None = None) -> list[Sentence]:
    """Return the sentences in order. A section's heading belongs to none of them.

    `headings` adds to the built-in ones, as in `{"impression": ["BOTTOM LINE"]}`.
    """
    return split_under(text, heading_table(headings))


def split_under(text: str, table: Mapping[str, str]) -> list[Sentence]:
    parts: list[list[Sentence]] = []
    end, findings_follow = len(text), False
    for heading in reversed([Heading(0, 0, None), *find_headings(text, table)]):
        preamble = heading.section in NO_FINDINGS
        may_run_on = preamble and not findings_follow and not heading.column
        parts.append(list(_sentences(text, heading, end, may_run_on)))
        end = heading.start
        if not preamble:
            findings_follow = heading.section == "findings"
    return [sentence for part in reversed(parts) for sentence in part]


def _sentences(text: str, heading: Heading, end: int, may_run_on: bool) -> Iterator[Sentence]:
    """Findings often have no heading, and must not be lost in the section before them."""
    section, begun = heading.section, False
    for start, stop, after_blank in unwrapped_lines(text, heading.end, end):
        spans = list(sentence_spans(text, start, stop))
        if may_run_on and begun and spans:
            field = section != "family history" and FIELD.match(text, spans[0][0], stop)
            if after_blank or field or section in _ONE_LINE:
                section = None
        for span in spans:
            yield Sentence(*span, section)
            if may_run_on and not begun and _NOTHING.fullmatch(text, *span):
                section = None
            begun = True
