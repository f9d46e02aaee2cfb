"""A report as a reader sees it: with plain spaces and hyphens, and its wrapped lines joined.

The rules search such a reading, and what they find is replaced in the report as it was written.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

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

_SPECIAL = re.compile(r"&(?:amp;){0,3}#?\w{1,30};|\r{1,2}\n|[^ -~\n\t]")
_LOOKALIKES = {
    **dict.fromkeys("\u2010\u2011\u2012\u2043\u2212\ufe63\x1e", "-"),  # Word saves one as \x1e
    **dict.fromkeys("\u2044\u2215", "/"),
    **dict.fromkeys("\u2018\u02bc", "'"),
    **dict.fromkeys("\r\v\f\x85\u2028\u2029", "\n"),
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width forms
}
_SOFT_HYPHEN = "\xad"
_STARTS_SMALL = re.compile(r"\n[ \t]*+[a-z]")
_SURE_WRAP = re.compile(r"(?<=[A-Za-z,])[ \t]{0,80}\n[ \t]{0,80}(?=[a-z])")
_SINGLE_SPACED = re.compile(r"\S[ \t]*+\n[ \t]*+\S")
_DOUBLE_SPACED = re.compile(r"\n\n")
_LINE_END = r"[ \t]*+\n[ \t]*+(?!\n)"  # a blank line is no wrap
_DASH = "[\u2013\u2014\u2015]"
# A full stop ends a sentence, unless it follows a word as short as "Sept.".
_MID_SENTENCE = r"(?:(?<=[^\s.])|(?<=[^\W\d]\.)(?<!\w{5}\.)(?<![a-z]{4}\.))"
_WRAP = re.compile(
    rf"(?=[\t\n]| \s|{_DASH})(?:(?P<hyphen>{_DASH}(?:(?<=\w.){_LINE_END})?)"
    rf"|(?P<nothing>(?<=\w[-/@]){_LINE_END}|(?<=\d)\n(?=[-/]\d)|(?<=\w)\n(?=@\w))"
    rf"|{_MID_SENTENCE}{_LINE_END})"
)
_JOINTS = {"hyphen": "-", "nothing": "", None: " "}
# The rules for names allow any gap after a colon.
_WIDE_GAP = re.compile(
    rf"(?=\t| [ \t]){_MID_SENTENCE}(?:(?<!:)|(?=[ \t]++\S{{0,8}}\d))[ \t]++(?=\S)"
)
_APART = re.compile(r"\s{2,}|[\t\n]")
_CLOSES = re.compile(r" ?[:\n]|\Z")
_BEFORE_LINE = re.compile(r"(?:(\w+|\S)\s*\n|\A)[ \t]*\Z")
_REACH = 120  # characters


class Reading(NamedTuple):
    text: str
    origins: Sequence[int]  # where each character, and the end, lies in its source
    changes: Sequence[int] = ()  # where it differs from the reading that it was made from

    def in_source(self, span: Span) -> Span:
        return Span(self.origins[span.start], self.origins[span.end], span.kind)

    def rewritten(self, pattern: re.Pattern[str], new: Callable[[re.Match[str]], str]) -> "Reading":
        parts: list[str] = []
        origins: list[int] = []
        changes, end = [], 0
        for match in pattern.finditer(self.text):
            if (written := new(match)) != match[0]:
                parts += [self.text[end : match.start()], written]
                origins += self.origins[end : match.start()]
                changes.append(len(origins))
                origins += [self.origins[match.start()]] * len(written)
                end = match.end()
        if not changes:
            return Reading(self.text, self.origins)
        return Reading("".join([*parts, self.text[end:]]), [*origins, *self.origins[end:]], changes)


def unchanged(text: str) -> Reading:
    return Reading(text, range(len(text) + 1))


def plain_reading(report: str) -> Reading:
    plain = unchanged(report).rewritten(_SPECIAL, _plain)
    # Without capitals, any line starts small.
    if _STARTS_SMALL.search(plain.text) and not report.islower():
        return plain.rewritten(_SURE_WRAP, lambda _: " ")
    return plain


def joined_readings(plain: str) -> list[Reading]:
    """Return the readings of a plain text, if any, that join more of it.

    A line end, a dash or a wide gap can lie inside an identifier, and can also part two fields.
    Nothing tells which, so the report is searched both ways.
    """
    spaced = unchanged(plain)
    if "\n\n" in plain and not _SINGLE_SPACED.search(plain):  # as "<br>" and a line end leave it
        spaced = spaced.rewritten(_DOUBLE_SPACED, lambda _: "\n")
    unwrapped = spaced.rewritten(_WRAP, lambda match: _JOINTS[match.lastgroup])
    readings = [unwrapped]
    if "  " in unwrapped.text or "\t" in unwrapped.text:
        readings.append(unwrapped.rewritten(_WIDE_GAP, lambda _: " "))
    return [reading for reading in readings if reading.changes]


def _plain(match: re.Match[str]) -> str:
    if match[0].endswith("\n"):
        return "\n"
    beside = match.string[max(match.start() - 1, 0) : match.start()]
    beside += match.string[match.end() : match.end() + 1]
    characters = html.unescape(re.sub("^&(?:amp;)+(?=.)", "&", match[0]))
    if characters == _SOFT_HYPHEN and any(map(str.isdigit, beside)):
        return "-"
    return "".join(map(_plain_character, characters))


def _plain_character(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Cf", "Mn"):  # invisible, or an accent that is stored after its letter
        return ""
    return " " if category == "Zs" else _LOOKALIKES.get(character, character)


def without_headings(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    """Trim the headings and opening words that passed for part of a name once lines were joined.

    `text` has its line ends, and the spans were found without them.
    """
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
    """Whether a line is a heading. One word is more often part of a name: "Yellow Springs"."""
    with using_lists(None):  # what is an identifier does not depend on a model
        known = line.lower() in heading_table()
    like_one = " " in line or (line.isupper() and line.isalpha()) or known
    return like_one and _has_no_name(line)
