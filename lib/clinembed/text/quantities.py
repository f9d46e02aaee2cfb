"""Numbers as reports write them: in digits or words, with units, dimensions and fractions."""

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from clinembed.text.cleaning import to_ascii

NOT_STATED = "not stated"
# Each unit's kind, its size in that kind's first unit, and its spellings.
_UNITS = [
    ("mm", 1, "mm millimeter millimetre"),
    ("mm", 10, "cm centimeter centimetre"),
    ("mm", 0.001, "um micron micrometer micrometre"),
    ("mm", 1000, "meter metre"),
    ("mm", 25.4, "inch inches"),
    ("ml", 1, "ml cc cm3 milliliter millilitre"),
    ("ml", 0.001, "mm3 ul"),
    ("ml", 1000, "liter litre"),
    ("mm2", 1, "mm2"),
    ("mm2", 100, "cm2"),
    ("g", 1, "g gm gr gram"),
    ("g", 0.001, "mg milligram"),
    ("g", 1000, "kg kilogram"),
    ("%", 1, "% percent"),
    ("day", 1, "day"),
    ("day", 7, "week wk"),
    ("month", 1, "month"),
    ("month", 12, "year yr"),
]
UNITS = {
    name + plural: (kind, size)
    for kind, size, names in _UNITS
    for name in names.split()
    for plural in ("", "s")
}
_SYMBOLS = {"m": "meter", "l": "liter", "in": "inch"}  # in a report these are often no units
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {"single": 1, "solitary": 1}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_IN_WORDS = (
    rf"(?:(?:{'|'.join(_TENS.split())})[ -](?:{'|'.join(_SMALL.split()[1:10])})|{'|'.join(_WORDS)})"
    r"\b(?:\.? ?\(\d+\)|[ -]and[ -]a[ -]half)?|half(?: an?)?\b"  # as in "two (2)"
)
_IN_DIGITS = r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?!\d)|\d+(?:\.\d+|,\d\d?(?![\d,]))?|\.\d+"
_DATE_OR_TIME = r"\d+/\d+/\d+|\d{4}-\d\d-\d\d|\d+\.\d+\.\d+|\d\d?:\d\d\b"
_BETWEEN = re.compile(
    r"(?P<size>(?: ?\(?[a-z]{2}\)?)?\.?\s?(?:x|by|\*)\.?\s?)|(?P<range>\s?(?:-|to)\s?)"
    r"|(?P<part>\s?/\s?|(?:\.?\s\(?[a-z]+\)?){0,3}?\.?\s(?:out )?of\.?\s(?:the |a total of )?)"
)
_NAMED_UNIT = re.compile(r"[(\[](?:in )?([^()\[\]]{1,12})[)\]]\W{0,4}$")


class Quantity(NamedTuple):
    """The number at `text[start:end]`. Its `unit` is as written, or empty.

    `role` is largest or smaller in a size such as 3 x 2 cm, low or high in a range, part or whole
    in a count such as 2/14, and otherwise alone.
    """

    value: float
    unit: str
    start: int
    end: int
    role: str = "alone"
    phrase: tuple[int, int] = (0, 0)  # the span of the whole size, range or count


def unit_name(unit: str) -> str:
    name = to_ascii(unit).strip().lower().replace("^", "")
    return _SYMBOLS.get(name, name)


def written(value: float, unit: str | None) -> str:
    """Return a value with its unit, or "not stated" for NaN."""
    digits = f"{value:.10f}".rstrip("0").rstrip(".")
    return NOT_STATED if math.isnan(value) else f"{digits} {unit_name(unit or '')}".strip()


def converted(value: float, unit: str, wanted: str) -> float | None:
    """Return the value in the wanted unit, or None if that measures something else."""
    (kind, size), (other, per) = (UNITS.get(name, (name, 1)) for name in (unit, wanted))
    return float(f"{value * size / per:.10g}") if kind == other else None


@cache
def _pattern(unit: str) -> re.Pattern[str]:
    symbols = [s for s, name in _SYMBOLS.items() if s != "in" and converted(1, name, unit)]
    units = "|".join(map(re.escape, sorted({*UNITS, *symbols, unit} - {""}, key=len)[::-1]))
    return re.compile(
        rf"(?=[-.\dtfsoenzh])(?<![a-wyz\d])(?<![a-ln-z]x)(?:{_DATE_OR_TIME}|"
        rf"(?P<minus>(?<![^\s(=:])(?<!\d )-)?(?<![\w.](?=\.))(?P<number>{_IN_DIGITS}|{_IN_WORDS})"
        rf"(?:(?:(?: (?P<above>\d))?/(?P<below>[2348]))?"
        rf"(?:\.?\s|-)?(?P<unit>{units})(?![a-wyz\d]))?)"
    )


def _value(found: re.Match[str]) -> float:
    number = found["number"]
    if number[0].isalpha():
        value = float(
            sum(_WORDS.get(word, 0.5 * (word == "half")) for word in re.findall("[a-z]+", number))
        )
    else:
        value = float(re.sub(r",(?=\d{3})", "", number).replace(",", "."))
    if found["below"]:
        below = int(found["below"])
        value = value + int(found["above"]) / below if found["above"] else value / below
    return -value if found["minus"] else value


def quantities(folded: str, unit: str = "") -> Iterator[Quantity]:
    """Yield the numbers of a folded text. `unit` is looked for besides those that are known."""
    run: list[Quantity] = []
    joined_by = None
    for found in _pattern(unit).finditer(folded):
        if not found["number"]:
            continue
        name = _SYMBOLS.get(found["unit"], found["unit"] or "")
        between = _BETWEEN.fullmatch(folded, run[-1].end, found.start()) if run else None
        how = between.lastgroup if between else None
        if how == "part" and (name or run[-1].unit):
            how = None
        if run and (not how or (len(run) > 1 and (how, joined_by) != ("size", "size"))):
            yield from _with_roles(folded, run, joined_by, unit)
            run, how = [], None
        run.append(Quantity(_value(found), name, *found.span()))
        joined_by = how
    yield from _with_roles(folded, run, joined_by, unit)


def _with_roles(folded: str, run: list[Quantity], how: str | None, unit: str) -> list[Quantity]:
    """Joined numbers share the last one's unit, or one named before them, as in "Size (cm): 3"."""
    if not run:
        return run
    named = _NAMED_UNIT.search(folded[max(run[0].start - 24, 0) : run[0].start])
    shared = run[-1].unit or (named[1] if named and named[1] in (*UNITS, unit) else "")
    run = [number._replace(unit=number.unit or shared) for number in run]
    sizes = [number.value * UNITS.get(number.unit, ("", 1))[1] for number in run]
    roles = {
        "size": ["largest" if size == max(sizes) else "smaller" for size in sizes],
        "range": ["low", "high"],
        "part": ["part", "whole"],
        None: ["alone"],
    }[how]
    phrase = run[0].start, run[-1].end
    return [
        number._replace(role=role, phrase=phrase) for number, role in zip(run, roles, strict=True)
    ]
