"""A report as sentences, each in its section."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clinembed.corpus.structure.headings import (
    EXAMINATION,
    HISTORY,
    NO_FINDINGS,
    Heading,
    Headings,
    find_headings,
    heading_table,
)
from clinembed.corpus.structure.lines import FIELD, ITEM, unwrapped_lines
from clinembed.corpus.structure.sentences import sentence_spans

_BRIEF = ("comparison", "technique")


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
    headings = [Heading(0, 0, None), *find_headings(text, table)]
    first_history = next((h.start for h in headings if h.section in HISTORY), len(text))
    first_findings = next((h.start for h in headings if h.section == "findings"), len(text))
    has_body = any(h.section not in NO_FINDINGS | {EXAMINATION} for h in headings[1:])
    parts: list[list[Sentence]] = []
    end, findings_follow = len(text), False
    for heading in reversed(headings):
        if heading.section == EXAMINATION:
            of_patient = not findings_follow and (heading.column or first_history < heading.start)
            heading = heading._replace(section="findings" if of_patient else "technique")
        preamble = heading.section in NO_FINDINGS
        aside = heading.section in _BRIEF and first_findings < heading.start
        may_run_on = preamble and (aside or not findings_follow) and not heading.column
        parts.append(list(_sentences(text, heading, end, may_run_on, has_body)))
        end = heading.start
        if not preamble:
            findings_follow = heading.section == "findings"
    return [sentence for part in reversed(parts) for sentence in part]


def _sentences(
    text: str, heading: Heading, end: int, may_run_on: bool, has_body: bool
) -> Iterator[Sentence]:
    """Findings often have no heading, and must not be lost in the section before them.

    `has_body` says whether some heading of the report opens a section that holds findings.
    """
    section, begun = heading.section, False
    for start, stop, after_blank in unwrapped_lines(text, heading.end, end):
        spans = list(sentence_spans(text, start, stop))
        if may_run_on and begun and spans:
            field = section != "family history" and FIELD.match(text, spans[0][0], stop)
            only_place = (
                not has_body and section in HISTORY and not ITEM.match(text, spans[0][0], stop)
            )
            if after_blank or field or only_place:
                section = None
        for span in spans:
            yield Sentence(*span, section)
            if may_run_on and section in _BRIEF:
                section = None
            begun = True
