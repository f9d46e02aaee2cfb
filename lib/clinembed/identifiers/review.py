"""Counts of what de-identification replaces and what it may miss, for a person to look through."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from clinembed.identifiers.engine import TOKENS, deidentifier, replace
from clinembed.identifiers.lexicon import (
    FUNCTION_WORDS,
    TITLES,
    Word,
    is_clinical_acronym,
    is_eponym,
    is_medical,
    is_name,
    is_ordinary,
    is_word,
    names_a_thing,
    words_of,
)
from clinembed.identifiers.places import is_part_of_places
from clinembed.identifiers.readings import plain_reading
from clinembed.identifiers.rules import IMAGE, UNIT, Rule, RuleSet, Span
from clinembed.text.cleaning import strip_html

ELSEWHERE = "replaced in another place"
_CONTEXT = 40  # characters on each side
_SHAPED = {"EMAIL_ADDRESS", "URL"}  # which are never clinical, and so need not be shown

Entry = tuple[str, str]  # a token or a reason, and a string
NAME, UNKNOWN, NUMBER, ADDRESS = "known name", "unknown word", "number", "address"
_RULES = RuleSet(
    [
        Rule(
            NUMBER,
            r"(?<![\w/.-])[a-z]{0,6}-?\d{1,20}(?:[/.-]?[a-z]{0,3}\d{1,20}){0,5}+",
            not_after=IMAGE,
            not_before=UNIT,
            only_if=lambda match: _is_long(match[0]),
        ),
        Rule(ADDRESS, r"[\w.-]{0,64}@[a-z][\w.-]{1,64}\b"),
    ]
)


@dataclass
class Tally:
    times: Counter[Entry] = field(default_factory=Counter)
    reports: Counter[Entry] = field(default_factory=Counter)
    examples: dict[Entry, str] = field(default_factory=dict)

    def add_report(self, found: Iterable[tuple[str, str, str, str]]) -> None:
        """Take each string with its kind, and the text before and after it."""
        entries = []
        for kind, before, string, after in found:
            entries.append(entry := (kind, _shape(string)))
            self.examples.setdefault(entry, " ".join(f"{before}[{string}]{after}".split()))
        self.times.update(entries)
        self.reports.update(set(entries))

    def add(self, later: "Tally") -> None:
        self.times.update(later.times)
        self.reports.update(later.reports)
        for entry, example in later.examples.items():
            self.examples.setdefault(entry, example)

    def rows(self) -> list[tuple[str, str, int, int, str]]:
        """The most frequent come first."""
        entries = sorted(self.times, key=lambda entry: (-self.times[entry], entry))
        return [(*e, self.times[e], self.reports[e], self.examples[e]) for e in entries]


def _shape(text: str) -> str:
    """With every digit written 9, numbers of one form add up."""
    return re.sub(r"\d", "9", " ".join(text.split()))


def review_block(texts: list[str], deidentification: Mapping[str, Any]) -> tuple[Tally, Tally]:
    """Count what is replaced, and the suspects among what is left."""
    finder, replaced, left = deidentifier(**deidentification), Tally(), Tally()
    tokens = {*TOKENS, *(deidentification.get("patterns") or ())}
    for text in map(strip_html, texts):
        spans = finder.spans(text)
        replaced.add_report(_replaced(text, spans))
        apart = (span._replace(kind=f" {span.kind} ") for span in spans)  # unlike "AGE-year-old"
        rest = plain_reading(replace(text, apart)).text
        kept = finder.kept(rest)
        left.add_report(
            _in_context(rest, span, rest[span.start : span.end])
            for span in suspects(rest)
            if rest[span.start : span.end] not in tokens and not all(kept[span.start : span.end])
        )
    return replaced, left


def _replaced(text: str, spans: list[Span]) -> Iterator[tuple[str, str, str, str]]:
    """The context is that of the de-identified text, and no number or address is given away."""
    rest, shift = replace(text, spans), 0
    for start, end, kind in spans:
        string = plain_reading(text[start:end]).text
        shown = re.sub(r"\w+", "x", string) if kind in _SHAPED else _shape(string)
        yield _in_context(rest, Span(start + shift, start + shift + len(kind), kind), shown)
        shift += len(kind) - (end - start)


def _in_context(text: str, span: Span, string: str) -> tuple[str, str, str, str]:
    start, end, kind = span
    return kind, text[max(start - _CONTEXT, 0) : start], string, text[end : end + _CONTEXT]


def likely_misses(replaced: Tally, left: Tally) -> list[tuple[str, str, int, int, str]]:
    """The likeliest of all is a word that was a name or a place where it had a cue."""
    names = {
        word.key
        for kind, string in replaced.times
        if kind in ("PERSON", "LOCATION")
        for word in words_of(string)
        if not (is_ordinary(word.key) or is_part_of_places(word))
    }
    rows = []
    for why, string, times, reports, example in left.rows():
        again = why in (NAME, UNKNOWN) and words_of(string)[0].key in names
        rows.append((ELSEWHERE if again else why, string, times, reports, example))
    return rows


def _is_long(number: str) -> bool:
    """Years, decimals and pressures are not."""
    if re.fullmatch(r"(?:19|20)\d\d|\d+\.\d+(?:-[\d.]+)?|\d{2,3}/\d{2,3}", number):
        return False
    return sum(map(str.isdigit, number)) >= 4


def suspects(text: str) -> Iterator[Span]:
    """A span's kind is the reason to suspect it."""
    yield from _RULES(text)
    words, cased = words_of(text), not text.islower()
    for at, word in enumerate(words):
        reason = None if cased and word.text.islower() else _reason(word)
        if reason and not names_a_thing(words, at):
            yield Span(word.start, word.end, reason)


def _reason(word: Word) -> str | None:
    key = word.key
    if len(key) < 3 or key in FUNCTION_WORDS or key in TITLES or is_clinical_acronym(key):
        return None
    if len(key) == 3 and word.text.isupper():  # LAD and ICA are names somewhere
        return None
    stands_out = word.titled and not word.opens
    if is_name(key):
        return NAME if stands_out or not (is_ordinary(key) or is_medical(key)) else None
    abbreviation = len(key) <= 4 and not word.titled
    known = is_word(key) or is_ordinary(key) or word.clinical or is_eponym(key)
    return None if known or abbreviation else UNKNOWN
