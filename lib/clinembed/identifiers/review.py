"""Counts of what de-identification replaces and what it may miss, for a person to look through."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from clinembed.identifiers.engine import TOKENS, deidentifier, replace
from clinembed.identifiers.lexicon import is_ordinary, words_of
from clinembed.identifiers.places import is_part_of_places
from clinembed.identifiers.readings import plain_reading
from clinembed.identifiers.rules import Span
from clinembed.identifiers.suspects import NAME, UNKNOWN, suspects
from clinembed.text.cleaning import strip_html

ELSEWHERE = "replaced in another place"
_CONTEXT = 40  # characters on each side
_SHAPED = {"EMAIL_ADDRESS", "URL"}  # which are never clinical, and so need not be shown

Entry = tuple[str, str]  # a token or a reason, and a string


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
