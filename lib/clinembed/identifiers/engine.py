"""De-identification: finding the identifiers in a report, and replacing them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from clinembed.errors import InputError
from clinembed.identifiers import codes, dates, places, signatures
from clinembed.identifiers.lexicon import words_of
from clinembed.identifiers.name_models import load_name_model
from clinembed.identifiers.neighbours import find_neighbours
from clinembed.identifiers.people import find_people
from clinembed.identifiers.readings import (
    Reading,
    joined_readings,
    plain_reading,
    unchanged,
    without_headings,
)
from clinembed.identifiers.rules import Finder, RuleSet, Span
from clinembed.params.corpus import MAX_CHARACTERS
from clinembed.patterns import UserPattern

TOKENS = (
    *("EMAIL_ADDRESS", "URL", "US_SSN", "DATE_TIME", "AGE", "ACCESSION", "PHONE_NUMBER", "MRN"),
    *("LOCATION", "PERSON"),
)
# In characters. A window at a time keeps the time in proportion to the length of any text.
_WINDOW, _CONTEXT = 4000, 300
_REACH = 100  # how far from a line end an identifier can start, and yet depend on it
_RULES = RuleSet([*dates.RULES, *codes.RULES, *places.RULES, *signatures.RULES])


def _by_rules(text: str) -> Iterator[Span]:
    yield from _RULES(text)
    words = words_of(text)
    yield from places.find_places(text, words)
    yield from find_people(text, words)
    yield from signatures.find_signatures(text)
    yield from signatures.find_copies(text)


def _in_windows(find: Finder, text: str, stretches: Iterable[range]) -> Iterator[Span]:
    """Yield what starts in the stretches, each of which is searched with its context."""
    for stretch in stretches:
        for start in stretch[::_WINDOW]:
            offset, end = max(start - _CONTEXT, 0), min(start + _WINDOW, stretch.stop)
            for span in find(text[offset : end + _CONTEXT]):
                if start <= offset + span.start < end:
                    yield Span(offset + span.start, offset + span.end, span.kind)


def _around(places: Sequence[int]) -> list[range]:
    stretches: list[range] = []
    for place in places:
        start = max(place - _REACH, 0)
        if stretches and start < stretches[-1].stop + 2 * _CONTEXT:
            start = stretches.pop().start
        stretches.append(range(start, place + _REACH))
    return stretches


class Deidentifier:
    def __init__(
        self,
        patterns: Mapping[str, str] | None = None,
        keep: Iterable[str] = (),
        name_model: str | None = None,
    ) -> None:
        self._kinds = [*(patterns or ()), *TOKENS]
        self._patterns = [UserPattern(pattern, kind) for kind, pattern in (patterns or {}).items()]
        self._model = load_name_model(name_model) if name_model else None
        phrases = (" ".join(plain_reading(phrase).text.split()) for phrase in keep)
        listed = "|".join(map(re.escape, sorted(filter(None, phrases), key=len, reverse=True)))
        self._keep = re.compile(rf"(?<!\w)(?:{listed})(?!\w)", re.IGNORECASE) if listed else None

    def spans(self, text: str) -> list[Span]:
        """Return the identifiers in order. Those that overlap are joined."""
        plain = plain_reading(text)
        joined = joined_readings(plain.text)
        whole = [range(len(plain.text))]
        found = list(_in_windows(_by_rules, plain.text, whole))
        found += _in_windows(self._model, plain.text, whole) if self._model else ()
        kept = self._kept([unchanged(plain.text), *joined])
        spans = self._completed(unchanged(plain.text), found, kept)
        for reading in joined:
            found = list(_in_windows(_by_rules, reading.text, _around(reading.changes)))
            spans += without_headings(plain.text, self._completed(reading, found, kept))
        spans = list(map(plain.in_source, spans))
        if self._patterns and plain.text != text:  # they may be written for the very characters
            spans += self._completed(unchanged(text), [], self.kept(text))
        return [s for s in self._merged(spans) if text[s.start : s.end] not in self._kinds]

    def kept(self, text: str) -> bytearray:
        """Mark each character that is part of a phrase to keep."""
        return self._kept([unchanged(text), *joined_readings(text)])

    def _kept(self, readings: Sequence[Reading]) -> bytearray:
        kept = bytearray(readings[0].origins[-1])
        for reading in readings:
            for match in self._keep.finditer(reading.text) if self._keep else ():
                start, end = (reading.origins[at] for at in match.span())
                kept[start:end] = b"\1" * (end - start)
        return kept

    def _completed(self, reading: Reading, found: list[Span], kept: bytearray) -> list[Span]:
        """Add the user's patterns and the neighbours, and return their places in the source."""

        def is_wanted(span: Span) -> bool:
            start, end, _ = reading.in_source(span)
            return not all(kept[start:end])

        found += [Span(*at, p.name) for p in self._patterns for at in p.spans(reading.text)]
        found = list(filter(is_wanted, found))
        found += list(filter(is_wanted, find_neighbours(reading.text, found)))
        return list(map(reading.in_source, found))

    def _merged(self, spans: Iterable[Span]) -> list[Span]:
        merged: list[Span] = []
        for span in sorted(spans, key=lambda s: (s.start, -s.end, self._kinds.index(s.kind))):
            if merged and span.start < merged[-1].end:
                merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
            else:
                merged.append(span)
        return merged


def replace(text: str, spans: Iterable[Span]) -> str:
    parts, end = [], 0
    for span in spans:
        parts += [text[end : span.start], span.kind]
        end = span.end
    return "".join([*parts, text[end:]])


@cache
def _built(
    patterns: tuple[tuple[str, str], ...], keep: tuple[str, ...], name_model: str | None
) -> Deidentifier:
    return Deidentifier(dict(patterns), keep, name_model)


def deidentifier(
    patterns: Mapping[str, str] | None = None,
    keep: Iterable[str] = (),
    name_model: str | None = None,
) -> Deidentifier:
    return _built(tuple((patterns or {}).items()), tuple(keep), name_model)


def deidentify(
    text: str,
    *,
    patterns: Mapping[str, str] | None = None,
    keep: Iterable[str] = (),
    name_model: str | None = None,
    max_characters: int = MAX_CHARACTERS,
) -> str:
    """Replace identifiers with tokens such as `PERSON`, and change nothing else.

    `patterns` maps further tokens to regular expressions, `keep` lists words and phrases to leave
    alone, and `name_model` is a spaCy model or a transformers token classifier. This lowers risk,
    and certifies nothing.
    """
    if not isinstance(text, str):
        raise InputError(f"give the text as a string, not as a {type(text).__name__}")
    if isinstance(keep, str):
        raise InputError("give `keep` as a list of words, not as one string")
    if len(text) > max_characters:
        raise InputError(
            f"the text has {len(text):,} characters, and the limit is {max_characters:,}. "
            "Split it into its reports, or raise max_characters."
        )
    return replace(text, deidentifier(patterns, keep, name_model).spans(text))
