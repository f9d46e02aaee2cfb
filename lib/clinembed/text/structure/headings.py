"""The headings that open a section, and which sections hold findings."""

import itertools
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from clinembed.errors import InputError
from clinembed.text.lists import lists_in_force
from clinembed.text.structure.flattened import with_line_ends
from clinembed.text.structure.lines import is_unfinished
from clinembed.text.tokens import fingerprint

Headings = Mapping[str, Sequence[str]]

NO_FINDINGS = frozenset({"indication", "history", "family history", "comparison", "technique"})
# Hospitals put the same words under either heading, so a label that names one gets both.
HISTORY = frozenset({"indication", "history"})
EXAMINATION = "examination"  # becomes the findings or the technique, by its place in the report

_COLUMN = re.compile(r"^== ([^=\n]*) ==$", re.MULTILINE)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MARK = re.compile(r"[-–—:\r\n](?:(?<=[:\r\n])|(?<=[ \t].)[-–—]*+(?=\s)|(?<=-)-)")
_END = re.compile(r"\Z")
_PUNCTUATION = re.compile(r"[^\w\s()/&*-]")
_WORD = re.compile(r"[^\W_]+")
_JOINED = re.compile(r"/|&|(?<![a-z])and(?![a-z])")
_REASON = re.compile(r"\W*(?:reason|indication)s?[ _]for(?:[ _]+[^\W_]+){1,3}\W*")
_DATED = re.compile(r"\W*(addendum)(?:[\W\d_]|no|date|time|dated|signed|by|on|at|dr|person)++")
# A heading in capitals with no colon: before a full stop, before a sentence, or beyond doubt.
_BARE = re.compile(
    r"\s*+(?:(?P<closed>[A-Z][A-Z ]{2,40}\.)\s"
    r"|(?P<open>[A-Z][A-Z ]{2,40}?)\s++(?=[A-Z][a-z]|A [a-z\d])"
    r"|(?P<sure>IMPRESSION|CONCLUSION)\s++(?!OF\b|ON\b)(?=\w))"
)
# The same inside a line: capitals among other text, or a sentence that is nothing but a heading.
_INSIDE = re.compile(
    r" (?=[A-Z])(?<=[a-z.;)] )"
    r"(?:(?P<capitals>[A-Z]{4,20}(?: [A-Z]{2,20}){0,3})(?:;?\.(?=\s)| (?=[A-Z][a-z]))"
    r"|(?<=\. )(?P<sentence>[A-Z][a-z]{3,20}(?: [A-Za-z][a-z]{2,20}){1,3});?\.(?=\s))"
)
_SHORTEST_MISSPELT = 7  # characters in a heading that is known even with one of them wrong
_UNMISTAKABLE = (
    *("finding", "impression", "conclusion", "indication", "history", "clinical", "family"),
    *("comparison", "technique", "past", "admi", "order", "refer"),
)
_LONGEST = 80  # characters in a heading


class Heading(NamedTuple):
    start: int
    end: int
    section: str | None
    column: bool = False  # it names a column of the source, so its section cannot run on


class HeadingTable(dict[str, str]):
    """Each heading's section. A table never changes, so it can be the key of a cache."""

    __hash__ = object.__hash__  # type: ignore[assignment]


def in_scope(section: str | None, sections: Collection[str] | None = None) -> bool:
    """Whether a section counts. Text under no heading is taken for the findings."""
    if not sections:
        return section not in NO_FINDINGS
    named = {fingerprint(name) for name in sections}
    return bool(named & HISTORY) if section in HISTORY else (section or "findings") in named


def under_column_headings(columns: Sequence[tuple[str, str]]) -> str:
    """Join named texts, each under a line that is a heading whatever the name."""
    blocks = []
    for name, group in itertools.groupby(columns, key=lambda column: column[0]):
        text = "\n".join(text for _, text in group).replace("\r\n", "\n").replace("\r", "\n")
        blocks.append(f"== {fingerprint(_CAMEL_CASE.sub(' ', name)) or 'text'} ==\n{text}")
    return "\n\n".join(blocks)


def without_column_headings(text: str) -> str:
    return _COLUMN.sub("", text).strip()


def heading_table(headings: Headings | None = None) -> HeadingTable:
    """Map each heading, built in or given, to its section."""
    if headings is None:
        return _table(lists_in_force(), ())
    if not isinstance(headings, Mapping):
        raise InputError("headings: give a list for each section, as in {'findings': ['READ']}")
    for section, names in headings.items():
        if not isinstance(section, str) or not fingerprint(section):
            raise InputError(f"headings: {section!r} is no name for a section")
        if isinstance(names, str) or not isinstance(names, Sequence):
            raise InputError(f"headings.{section}: give a list of headings, such as [{names!r}]")
        for name in names:
            if not isinstance(name, str) or not fingerprint(name) or len(name) > _LONGEST:
                raise InputError(
                    f"headings.{section}: {name!r} is no heading. "
                    f"Give words, in at most {_LONGEST} characters."
                )
    added = tuple((section, tuple(names)) for section, names in headings.items())
    return _table(lists_in_force(), added)


@lru_cache(64)
def _table(lists: str, added: tuple[tuple[str, tuple[str, ...]], ...]) -> HeadingTable:
    """Build the table. To find misspellings, it lists each heading less a letter after a "~"."""
    table = {
        fingerprint(" ".join(words)): section
        for section, names in json.loads(lists)["headings"].items()
        for name in names
        for words in itertools.product(*(word.split("|") for word in name.split()))
    }
    table |= {fingerprint(name): fingerprint(section) for section, names in added for name in names}
    near = {
        shortened: section
        for name, section in table.items()
        if len(name) >= _SHORTEST_MISSPELT and name.count(" ") < 3
        for shortened in _shortened(name)
    }
    return HeadingTable(near | table)


def _shortened(name: str) -> Iterator[str]:
    return (f"~{name[:at]}{name[at + 1 :]}" for at in range(1, len(name) + 1))


def _misspelt(phrase: str, table: HeadingTable) -> str | None:
    """Return the section of a heading with one letter lost, added, changed or swapped."""
    name = fingerprint(phrase)
    if len(name) < _SHORTEST_MISSPELT - 1 or name.count(" ") > 2:
        return None
    return next(filter(None, map(table.get, _shortened(name))), None)


@lru_cache(4096)  # reports share their headings
def _section(phrase: str, table: HeadingTable) -> str | None:
    phrase = phrase.lower().replace("(s)", "")
    if section := table.get(fingerprint(phrase)):
        return section
    if _REASON.fullmatch(phrase):
        return "indication"
    if dated := _DATED.fullmatch(phrase):
        return table.get(dated[1])
    parts = [table.get(fingerprint(part)) for part in _JOINED.split(phrase)]
    if not all(parts):
        return None
    return next((part for part in parts if part not in NO_FINDINGS), parts[0])


def _before_colon(piece: str, table: HeadingTable, opens_line: bool) -> tuple[int, str] | None:
    """Find the heading that ends `piece`, and return its length and its section."""
    phrase = _PUNCTUATION.split(piece[-_LONGEST:])[-1]
    if section := _section(phrase, table) or _misspelt(phrase, table):
        return len(phrase), section
    # No full stop sets it apart from the words before, so its capitals or its name must.
    for count, word in enumerate(_WORD.finditer(phrase)):
        before, rest = phrase[: word.start()], phrase[word.start() :]
        stands_out = rest.isupper() and not before.isupper()
        if (stands_out or fingerprint(rest).startswith(_UNMISTAKABLE)) and (
            section := _section(rest, table)
        ):
            if section == "history" and opens_line and count <= 2 and not stands_out:
                return len(phrase), section  # as in "Smoking history:"
            if rest[0].isupper() or section not in NO_FINDINGS:
                return len(rest), section
    return None


def _continues(text: str, start: int, line: str) -> bool:
    """Whether the line at `start` is the rest of a wrapped sentence, as "study." may be."""
    lines = text[max(start - _LONGEST, 0) : start].splitlines()
    previous, line = lines[-1].strip() if lines else "", line.strip()
    if not previous[-1:].isalpha():
        return False
    lowered = line.islower() and not previous.islower()
    return lowered or line.endswith(".") or (":" not in line and is_unfinished(previous))


def _opening(piece: str, mark: str, table: HeadingTable) -> Iterator[tuple[int, str, str]]:
    """Yield the ways in which a line may open with a heading: its length, words and section."""
    if len(piece) <= _LONGEST:
        section = _section(piece.lstrip("0123456789"), table)
        if section := section or (_misspelt(piece, table) if piece.isupper() else None):
            yield len(piece) + len(mark.strip()), piece + mark.strip(), section
    if bare := _BARE.match(piece):
        words = bare["closed"] or bare["open"] or bare["sure"]
        if section := _section(words, table):
            yield bare.end(), words, section


def find_headings(text: str, table: HeadingTable) -> Iterator[Heading]:
    """Yield each known heading: before a colon, at the start of a line, or set off by capitals."""
    text, end = with_line_ends(text), 0
    found = [*_marked(text, table), *_inside_lines(text, table)]
    for heading in sorted(found, key=lambda heading: heading.start):
        if heading.start >= end:
            yield heading
            end = heading.end


def _inside_lines(text: str, table: HeadingTable) -> Iterator[Heading]:
    for words in _INSIDE.finditer(text):
        section = _section(words["capitals"] or words["sentence"], table)
        start, name = words.start() + 1, words[0][1:].lower()
        # Without a colon, little shows that text may be passed over: it takes a plain heading.
        plain = section not in NO_FINDINGS | {EXAMINATION} or (
            words["capitals"] and name.startswith(_UNMISTAKABLE) and name[-1] == " "
        )
        if section and plain and not is_unfinished(text[max(start - _LONGEST, 0) : start].strip()):
            yield Heading(start, words.end(), section)


def _marked(text: str, table: HeadingTable) -> Iterator[Heading]:
    start, opens_line = 0, True
    for mark in itertools.chain(_MARK.finditer(text), _END.finditer(text, len(text))):
        piece = text[start : mark.start()]
        if opens_line and (column := _COLUMN.fullmatch(piece)):
            name = column[1].removesuffix(" text").removesuffix(" section")
            yield Heading(start, mark.start(), _section(column[1], table) or table.get(name), True)
        elif opens_line and (found := next(_opening(piece, mark[0], table), None)):
            if not _continues(text, start, found[1]):
                yield Heading(start, start + found[0], found[2])
        elif mark[0] == ":" and (inline := _before_colon(piece, table, opens_line)):
            yield Heading(mark.start() - inline[0], mark.end(), inline[1])
        start, opens_line = mark.end(), mark[0] in "\r\n"
