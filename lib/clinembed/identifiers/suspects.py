"""What is left in a de-identified report, and yet looks as an identifier might."""

import re
from collections.abc import Iterator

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
from clinembed.identifiers.rules import IMAGE, UNIT, Rule, RuleSet, Span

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
        Rule(ADDRESS, r"[\w.-]{0,64}@[a-z][\w.-]{1,64}\b", "@"),
    ]
)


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
