"""A report as sentences, each in its section."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from clinembed.text.memory import remembered
from clinembed.text.structure.flattened import with_line_ends
from clinembed.text.structure.headings import (
    EXAMINATION,
    HISTORY,
    NO_FINDINGS,
    Heading,
    Headings,
    HeadingTable,
    find_headings,
    heading_table,
)
from clinembed.text.structure.lines import FIELD, ITEM, unwrapped_lines
from clinembed.text.structure.sentences import sentence_spans

_BRIEF = ("comparison", "technique")
# "Other findings" and a "Gross description" may follow findings, so do not show where those begin.
_FURTHER = re.compile(r"\W*(?:other|additional|incidental|gross|m[ai]croscop)", re.IGNORECASE)
_NAMED = re.compile(r"\W*(?:diagnosis|dx|findings)\W*", re.IGNORECASE)
_OF_HISTORY = re.compile(
    r"\?|\b(?:known|history|hx|h/o|s/p|status[ _-]post|prior|previous\w*|patient|pt|he|she|his"
    r"|her|old|ago|since|eval\w*|assess\w*|rule|r/o|exclude|query|question\w*|please|suspected"
    r"|concern\w*|follow[ _-]?up|complain\w*|presents|presented|pain\w*|fever\w*|cough\w*"
    r"|short\w* of|symptom\w*|reason|problems?|dx|diagnosis|order\w*|refer\w*|request\w*"
    r"|clinical\w*)\b",
    re.IGNORECASE,
)
_KNOWN = re.compile(r"\b(?:known|history|concern|suspicion|pain)\b", re.IGNORECASE)
_OBSERVATION = re.compile(
    r"\bthere (?:is|are)\b|\b(?:is|are) (?:not )?(?:seen|noted|identified|demonstrated|clear|intact"
    r"|normal|unremarkable)\b|\b(?:views?|images|radiographs?|films?) (?:\w+ ){0,5}?(?:taken"
    r"|obtained|submitted|shows?|demonstrates?|reveals?)\b",
    re.IGNORECASE,
)
_FEW = 3  # sentences
_HEADER_LINES = 8
_LONGEST_ORDER = 150  # characters
_EXAMINATION = re.compile(
    r"\b(?:cta?|ctpa|mr[ia]?|us|ultrasound|doppler|duplex|xr|x[ _-]?ray|cxr|pet|nm|v/q|radiographs?"
    r"|\w{2,12}(?:gram|graphy)|study|series|scan|survey)\b",
    re.IGNORECASE,
)
_STATEMENT = re.compile(
    r"\b(?:is|are|was|were|show\w*|demonstrat\w+|reveal\w*|confirm\w*|positive|on|seen|stable)\b"
    r"|[:;]|(?<!\w)[a-z]{2,20}ed\b(?<!enhanced)(?<!guided)(?<!limited)",
    re.IGNORECASE,
)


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


def wordings(text: str, sentences: Iterable[Sentence]) -> list[str]:
    """Return the sentences of a prepared text as models read them: each on one line."""
    return [" ".join(text[start:end].split()) for start, end, _ in sentences]


@remembered
def split_under(text: str, table: HeadingTable) -> list[Sentence]:
    text = with_line_ends(text)
    headings = _with_order_diagnosis(text, [Heading(0, 0, None), *find_headings(text, table)])
    first_history = next((h.start for h in headings if h.section in HISTORY), len(text))
    first_findings = next((h.start for h in headings if h.section == "findings"), len(text))
    has_body = any(h.section not in NO_FINDINGS | {EXAMINATION} for h in headings[1:])
    parts: list[list[Sentence]] = []
    end, findings_follow = len(text), False
    for heading in reversed(headings):
        if is_title := heading.section == EXAMINATION:
            of_patient = not findings_follow and (heading.column or first_history < heading.start)
            heading = heading._replace(section="findings" if of_patient else "technique")
        preamble = heading.section in NO_FINDINGS
        aside = heading.section in _BRIEF and first_findings < heading.start
        may_run_on = preamble and (aside or not findings_follow) and not heading.column
        sentences = _sentences(text, heading, end, may_run_on, has_body)
        parts.append(list(_until_field(text, sentences) if is_title and preamble else sentences))
        end = heading.start
        if not preamble:
            further = _FURTHER.match(text, heading.start, heading.end)
            findings_follow = heading.section == "findings" and not further
    return [sentence for part in reversed(parts) for sentence in part]


def _with_order_diagnosis(text: str, headings: list[Heading]) -> list[Heading]:
    """Return the headings, with a short "Diagnosis" above "Findings" made the indication."""
    body = [at for at, h in enumerate(headings) if h.section in ("impression", "findings")][:2]
    if [headings[at].section for at in body] == ["impression", "findings"]:
        first = headings[body[0]]
        named = all(_NAMED.fullmatch(text, *headings[at][:2]) for at in body)
        if named and headings[body[0] + 1].start - first.end <= _LONGEST_ORDER:
            headings[body[0]] = first._replace(section="indication")
    return headings


def _is_own_field(text: str, start: int, end: int) -> bool:
    """Whether a sentence opens with a label that does not go on with the history."""
    label = FIELD.match(text, start, end)
    return bool(label and not _OF_HISTORY.search(label[0]))


def _until_field(text: str, sentences: Iterator[Sentence]) -> Iterator[Sentence]:
    """Yield the sentences, ending "Procedure:" at a form's next field or after a few."""
    ended = False
    for at, sentence in enumerate(sentences):
        ended = ended or at > _FEW or (at > 0 and _is_own_field(text, sentence.start, sentence.end))
        yield sentence._replace(section=None) if ended else sentence


def _ends_history(text: str, start: int, end: int, count: int, has_body: bool) -> bool:
    """Whether a sentence that follows `count` of a history, in the same line, is a finding."""
    if _is_own_field(text, start, end):
        return True
    sentence = text[start:end]
    observes = bool(_OBSERVATION.search(sentence)) and not _KNOWN.search(sentence)
    if has_body:
        return observes and count <= _FEW and not _OF_HISTORY.search(sentence)
    return observes or (len(sentence.split()) > 2 and not _OF_HISTORY.search(sentence))


def _sentences(
    text: str, heading: Heading, end: int, may_run_on: bool, has_body: bool
) -> Iterator[Sentence]:
    """Yield the sentences under a heading, and end its section where unheaded findings begin.

    `has_body` says whether some heading of the report opens a section that holds findings.
    """
    section, count = heading.section, 0
    for start, stop, after_blank in unwrapped_lines(text, heading.end, end):
        spans = list(sentence_spans(text, start, stop))
        listed = spans and ITEM.match(text, spans[0][0], stop)
        if may_run_on and count and spans:
            field = section != "family history" and FIELD.match(text, spans[0][0], stop)
            if after_blank or field or (not has_body and section in HISTORY and not listed):
                section = None
        for span in spans:
            open_history = may_run_on and count and section in HISTORY and not listed
            if open_history and _ends_history(text, *span, count, has_body):
                section = None
            yield Sentence(*span, section)
            if may_run_on and section in _BRIEF:
                section = None
            count += 1


def title_of(text: str, sentences: Sequence[Sentence]) -> Sentence | None:
    """Return the line above the headings that only names the examination, if there is one."""
    opening = list(itertools.takewhile(lambda sentence: not sentence.section, sentences))
    headed = any(sentence.section == "findings" for sentence in sentences)
    for sentence in opening[: _HEADER_LINES if headed else min(1, len(sentences) - 1)]:
        line = text[sentence.start : sentence.end]
        name = len(line) <= _LONGEST_ORDER and _EXAMINATION.search(line)
        if name and not _STATEMENT.search(line):
            set_apart = (
                line.isupper() or line.istitle() or line[3:].istitle()
            ) and " - " not in line
            if headed or (set_apart and line[-1] != "." and not name.start()):
                return sentence
    return None
