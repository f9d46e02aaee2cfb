"""The headings that open a section, and which sections hold findings."""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import yaml

from clinembed.corpus.tokens import fingerprint
from clinembed.errors import InputError

Headings = Mapping[str, Sequence[str]]

NO_FINDINGS = frozenset({"indication", "history", "family history", "comparison", "technique"})
# Hospitals put the same words under either heading, so a label that names one gets both.
HISTORY = frozenset({"indication", "history"})

_COLUMN = re.compile(r"^== ([^=\n]*) ==$", re.MULTILINE)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MARK = re.compile(r":|(?<=[ \t])[-–—]+(?=\s)|--|[\r\n]|\Z")
_LAST_PHRASE = re.compile(r"[\w ()/&\t\xa0-]*")
_WORD = re.compile(r"[^\W_]+")
_JOINED = re.compile(r"/|&|(?<![a-z])and(?![a-z])")
_BARE = re.compile(r"[ \t]*([A-Z][A-Z ]{2,40}?)(?:\.[ \t]| +(?=[A-Z][a-z]|A [a-z\d])|\t| {2})")
_DECORATION = " \t\xa0*#=_-[]\ufeff"
_LONGEST = 80  # characters in a heading


class Heading(NamedTuple):
    start: int
    end: int
    section: str | None
    column: bool = False  # it names a column of the source, so its section cannot run on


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


def heading_table(headings: Headings | None = None) -> Mapping[str, str]:
    """Map each heading, built in or given, to its section."""
    if headings is None:
        return _built_in()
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
    return _extended(tuple((section, tuple(names)) for section, names in headings.items()))


@cache
def _built_in() -> dict[str, str]:
    listed = yaml.safe_load((files(__package__) / "headings.yaml").read_text("utf-8"))
    return {fingerprint(name): section for section, names in listed.items() for name in names}


@lru_cache(64)
def _extended(added: tuple[tuple[str, tuple[str, ...]], ...]) -> dict[str, str]:
    return _built_in() | {
        fingerprint(name): fingerprint(section) for section, names in added for name in names
    }


def _section(phrase: str, table: Mapping[str, str]) -> str | None:
    phrase = phrase.lower().replace("(s)", "")
    if section := table.get(fingerprint(phrase)):
        return section
    parts = [table.get(fingerprint(part)) for part in _JOINED.split(phrase)]
    if not all(parts):
        return None
    return next((part for part in parts if part not in NO_FINDINGS), parts[0])


def _before_mark(line: str, table: Mapping[str, str], colon: bool) -> tuple[int, str] | None:
    """Find a heading that ends `line`, and return its length and its section."""
    line = line[-2 * _LONGEST :]
    if section := _section(line.lstrip("0123456789"), table):
        return len(line), section
    if not colon:
        return None
    phrase = _LAST_PHRASE.match(line.rstrip("*")[::-1])[0][::-1]  # type: ignore[index]
    phrase += line[len(line.rstrip("*")) :]
    if section := _section(phrase, table):
        return len(phrase), section
    # Without a full stop before it, only its capitals set a heading apart from the words before.
    for word in _WORD.finditer(phrase):
        rest, before = phrase[word.start() :], phrase[: word.start()]
        section = _section(rest, table) if rest[0].isupper() else None
        if section and (section not in NO_FINDINGS or (rest.isupper() and not before.isupper())):
            return len(rest), section
        if section in HISTORY and rest.isupper() == before.isupper():
            return len(rest), section
    return None


def find_headings(text: str, table: Mapping[str, str]) -> Iterator[Heading]:
    """Yield each known heading: before a colon, before a dash, or alone on its line."""
    start, opens_line = 0, True
    for mark in _MARK.finditer(text):
        piece, ends_line = text[start : mark.start()], mark[0] in "\r\n"
        if opens_line and ends_line and (column := _COLUMN.fullmatch(piece)):
            name = column[1].removesuffix(" text").removesuffix(" section")
            yield Heading(start, mark.start(), _section(column[1], table) or table.get(name), True)
        elif mark[0] == ":" or opens_line:
            found = _before_mark(piece, table, mark[0] == ":")
            # A wrapped line may hold nothing but the last word of a sentence, such as "study."
            if found and (mark[0] == ":" or _stands_alone(text, start, piece)):
                yield Heading(
                    mark.start() - found[0], mark.end() - len(mark[0]) * ends_line, found[1]
                )
            elif (bare := opens_line and _BARE.match(piece)) and (
                section := _section(bare[1], table)
            ):
                yield Heading(start, start + bare.end(), section)
        start, opens_line = mark.end(), ends_line


def _stands_alone(text: str, start: int, line: str) -> bool:
    line = line.strip(_DECORATION)
    if not line.endswith(".") and not line.islower():
        return True
    before = text[max(start - _LONGEST, 0) : start].replace("\r\n", "\n").rstrip(" \t")
    return not before.strip() or before[:-1].rstrip(" \t")[-1:] in ".\r\n"
