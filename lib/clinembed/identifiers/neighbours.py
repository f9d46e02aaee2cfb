"""Identifiers that are known only by standing next to another, as a town does in an address."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from clinembed.identifiers.lexicon import (
    FUNCTION_WORDS,
    TITLES,
    Word,
    is_eponym,
    is_label,
    is_medical,
    is_name,
    is_ordinary,
    is_plain,
    is_word,
    names_a_thing,
    words_of,
)
from clinembed.identifiers.places import STATE, is_distinctive
from clinembed.identifiers.rules import Span

_AGE = re.compile(r"(?: \(\w{1,5}\.?\))?(?:, (?:who is |now )?| \()(\d{1,3})(?=[,)])")
_IN_ADDRESS = re.compile(r"\.?(?:, ?\n?| ?\n| [|*~/•·-] |\^{1,2}| \(| )")
_CODE = re.compile(
    rf"[ ,^]{{1,3}}(?:(?:{STATE})\b|[A-Z]\.[A-Z]\.)(?:[ ,^]{{1,3}}\d{{4,5}}\b)?"
    rf"|[ ,^]{{1,3}}\d{{5}}\b"
)
_BETWEEN_PEOPLE = re.compile(r" and | & |/|,? (?:MD|DO|RN), ")
_SITE = re.compile(
    r"(?: downtown| main| outpatient)? (?:clinic|office|branch|campus|facility|hospital)\b"
)
_ONE_PLACE = re.compile(r"(?: in | and (?=\w+['’]s ))")  # "Brigham and Women's Hospital in Boston"
_TOWN_BETWEEN = re.compile(
    r",\s{1,2}[A-Z][A-Za-z-]{2,20}(?: [A-Z][A-Za-z-]{1,20})?,?\s{1,2}(?=[A-Z]{1,2}\d)"
)
_LONGEST = 3


def find_neighbours(text: str, found: Iterable[Span]) -> Iterator[Span]:
    """Yield the identifiers beside those found, and a found name wherever it occurs again."""
    waiting = [span for span in found if span.kind in ("PERSON", "LOCATION")]
    if not waiting:
        return
    words, seen, names = words_of(text), set(waiting), set()
    starts, uncased = [word.start for word in words], False
    place_ends = {span.start: span.end for span in sorted(waiting) if span.kind == "LOCATION"}
    while waiting:
        span = waiting.pop()
        first, after = bisect_left(starts, span.start), bisect_left(starts, span.end)
        if span.kind == "PERSON":
            names |= {
                w.key for w in words[first:after] if len(w.key) > 2 and not is_ordinary(w.key)
            }
            uncased = uncased or text[span.start : span.end].islower()
            beside = _beside_person(text, words, span, first, after)
        else:
            beside = _beside_place(text, words, span, first, after)
            joint = _ONE_PLACE.match(text, span.end) or _TOWN_BETWEEN.match(text, span.end)
            if joint and joint.end() in place_ends:
                yield Span(span.start, place_ends[joint.end()], "LOCATION")
        for new in set(beside) - seen:
            seen.add(new)
            waiting += [new] * (new.kind != "AGE")
            yield new
    for at, word in enumerate(words if names else ()):
        if (
            word.key in names
            and not names_a_thing(words, at)
            and not (is_label(words, at) and word.opens and is_medical(word.key))
            and (not word.text.islower() or _is_name_in_lower_case(word.key, uncased, text))
        ):
            yield Span(word.start, word.end, "PERSON")


def _is_name_in_lower_case(key: str, found_so: bool, text: str) -> bool:
    """Whether a found name is one in lower case too, unlike Dr. Foster's in "foster care"."""
    if is_name(key) and not is_medical(key):
        return True
    return found_so and (not is_word(key) or text.islower())


def _run(words: list[Word], at: int, step: int) -> list[Word]:
    """Return the capitalised words from one on, forward or back, if they can be a proper name."""
    places: list[int] = []
    while 0 <= at < len(words) and len(places) < _LONGEST:
        word = words[at]
        if word.text.islower() or word.key in FUNCTION_WORDS or word.key in TITLES:
            break
        places.append(at)
        at += step
        if not (0 <= at < len(words) and words[max(at, at - step)].follows):
            break
        if words[at].titled != word.titled:
            break
    if not places or names_a_thing(words, last := max(places)):
        return []
    is_field = last + 1 < len(words) and words[last + 1].gap.startswith((":", " #"))
    return [] if is_field else [words[place] for place in sorted(places)]


def _beside_person(
    text: str, words: list[Word], span: Span, first: int, after: int
) -> Iterator[Span]:
    if age := _AGE.match(text, span.end):
        yield Span(*age.span(1), "AGE")
    runs = []
    if joint := _BETWEEN_PEOPLE.match(text, span.end):
        runs += [
            _run(words, at, 1)
            for at in (after, after + 1)
            if words[at : at + 1] and words[at].start == joint.end()
        ]
    if first > 1 and words[first - 1].key == "and" and words[first - 1].follows:
        runs.append(_run(words, first - 2, -1))
    for run in filter(None, runs):
        if all(w.titled and not (is_plain(w.key) or is_eponym(w.key) or w.clinical) for w in run):
            yield Span(run[0].start, run[-1].end, "PERSON")
    run = _run(words, after + 1, 1) if text[span.end : span.end + 4] == " of " else []
    if run and run[0].titled and any(is_distinctive(w) and not w.clinical for w in run):
        yield Span(run[0].start, run[-1].end, "LOCATION")


def _beside_place(
    text: str, words: list[Word], span: Span, first: int, after: int
) -> Iterator[Span]:
    if (code := _CODE.match(text, span.end)) and not code[0].endswith((" IN", " ON", " OR", " CT")):
        yield Span(span.start, code.end(), "LOCATION")
    if site := _SITE.match(text, span.end):
        yield Span(span.start, site.end(), "LOCATION")
    sides = []
    if after < len(words):
        sides.append((text[span.end : words[after].start], _run(words, after, 1)))
    if first:
        sides.append((text[words[first - 1].end : span.start], _run(words, first - 1, -1)))
    for gap, run in sides:
        if not run or not _IN_ADDRESS.fullmatch(gap) or is_eponym(run[0].key):
            continue
        if (
            not run[0].titled
            and gap.startswith(",")
            and run[0].start > span.start
            and text[span.end - 3] == " "
        ):
            continue  # after a state's code, the address is over
        listed = gap[0] == "^" or (
            gap.startswith(",") and run[0].titled and run[0].start > span.start
        )
        loose = gap == " " or "\n" in gap
        if (loose or gap == ". ") and all(w.clinical for w in run):
            continue
        if gap == ". " and is_word(run[0].key) and run[0].start > span.start:
            continue  # the next sentence
        if all(map(is_distinctive, run)) or (
            not loose and (listed or any(map(is_distinctive, run)))
        ):
            yield Span(run[0].start, run[-1].end, "LOCATION")
