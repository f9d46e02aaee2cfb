"""Dates, ages, numbers and labels as people and programs spell them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any

from dateutil import parser

_YES = {"1", "yes", "y", "true", "t", "present", "positive", "pos", "+", "accept"}
_NO = {"0", "no", "n", "false", "f", "absent", "negative", "neg", "reject"}
_BLANK = {"", "na", "n/a", "#n/a", "nan", "null", "\\n"}
_SAFE_TO_QUOTE = re.compile(r"-?\d\d?(\.\d\d?)?|[?x-]|un\w+|maybe|none|equivocal|p\w+ble|indet\w+")
_NUMERIC_DATE = re.compile(r"(\d\d?)[/. -]+(\d\d?)[/. -]+(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[/.-](\d\d?)[/.-](\d\d?)(?!\d)|(\d\d)(\d\d))")
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?")
_AGE = re.compile(r"[>=≥ ]*(\d{1,3}(?:[.,]\d+)?(?:e[+-]?0?\d)?)\+? ?(?:([ymwd])[a-z/. ]*)?")
_IN_A_YEAR = {"y": 1, "m": 12, "w": 52.18, "d": 365.25}

_BETWEEN_CODES = re.compile(r"""[\s;,|\[\]{}()"']+""")
# ICD-9 has both 486 and 250.0. Only a cell that is one number can have been changed by a
# spreadsheet, or by pandas, which write 486 as 486.0.
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")

_PLAIN = re.compile(r"[+-]?(\d++[.,]?\d*+|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_SPACE_IN_THOUSANDS = re.compile(r"(?<=\d)[ \u00a0\u202f'\u2019](?=\d{3}(?!\d))")


class Unreadable(ValueError):
    """A cell cannot be read. The message gives the remedy, and never quotes an identifier."""


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in _BLANK


def plain_word(cell: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell.strip().lower().replace("−", "-"))


def is_flag(cell: str) -> bool:
    """Whether a cell is a yes, a no, a number or a date, and so no report's words."""
    return plain_word(cell[:40]) in _YES | _NO | _BLANK or not any(map(str.isalpha, cell))


def read_flag(cell: str, values: Mapping[str, bool | None], setting: str) -> bool | None:
    """Read yes or no. A blank is None, never no."""
    word = plain_word(cell)
    given = {plain_word(key): meaning for key, meaning in values.items()}
    if word in given:
        return given[word]
    if word in _YES | _NO | _BLANK:
        return None if word in _BLANK else word in _YES
    raise Unreadable(refusal(cell, "is neither yes nor no", setting))


def refusal(cell: str, problem: str, remedy: str) -> str:
    """Return a message on a label, which quotes it only if it cannot be a patient's data."""
    word = plain_word(cell)
    shown = word if _SAFE_TO_QUOTE.fullmatch(word) else "VALUE"
    subject = "the value" if shown == "VALUE" else f"the value {shown}"
    return f"{subject} {problem}. {remedy.replace('VALUE', shown)}"


def read_age(cell: str) -> float | None:
    """Read years, also as DICOM's `045Y` and `006M`, or as `90+`."""
    if is_blank(cell):
        return None
    if not (found := _AGE.fullmatch(cell.strip().lower())):
        raise Unreadable("not an age. Give a number of years, or leave it blank.")
    return float(found[1].replace(",", ".")) / _IN_A_YEAR[found[2] or "y"]


def years_between(birth: date, day: date) -> int:
    return day.year - birth.year - ((day.month, day.day) < (birth.month, birth.day))


class DateReader:
    """Reads one column. Whether the day or the month is first is settled by all of its cells.

    Where none shows it, the `usual` order holds: that of an earlier export from the same source.
    """

    def __init__(
        self, order: str | None, column: Callable[[], Iterable[str]], usual: str | None = None
    ) -> None:
        self.order, self._column, self._usual = order, column, usual
        self.read = lru_cache(4096)(self._read)

    def _read(self, cell: str) -> date | None:
        if is_blank(cell):
            return None
        try:
            if found := _YEAR_FIRST.match(cell):
                return date(*(int(part) for part in found.groups() if part))
            if _SERIAL.fullmatch(cell):  # a spreadsheet's count of days
                return date(1899, 12, 30) + timedelta(int(cell[:5]))
            if found := _NUMERIC_DATE.match(cell):
                first, second, year = map(int, found.groups())
                month, day = (second, first) if self._day_first() else (first, second)
                return _past(date(year + 2000 * (year < 100), month, day), year < 100)
            return _in_words(cell)
        except Unreadable:
            raise
        except (ValueError, OverflowError):
            order = f" under corpus.date_order: {self.order}" if self.order else ""
            raise Unreadable(f"not a date{order}. Write it as YYYY-MM-DD.") from None

    def _day_first(self) -> bool:
        if not self.order:
            orders = set()
            for found in filter(None, map(_NUMERIC_DATE.match, self._column())):
                orders |= {"day_first"} if int(found[1]) > 12 else set()
                orders |= {"month_first"} if int(found[2]) > 12 else set()
            if len(orders) > 1:
                raise Unreadable("some dates have the day first, and some the month. Mend them.")
            if not orders and not self._usual:
                raise Unreadable(
                    "no date shows whether the day or the month comes first. Set "
                    "corpus.date_order to day_first or month_first."
                )
            self.order = orders.pop() if orders else self._usual
        return self.order == "day_first"


_EITHER_ORDER = [DateReader(order, list) for order in ("month_first", "day_first")]


def year_of(cell: str) -> str | None:
    """Return a date's year, whether its day or its month comes first; None if it is no date."""
    for reader in _EITHER_ORDER:
        with suppress(Unreadable):
            return str(day.year) if (day := reader.read(cell)) else None
    return None


def _past(day: date, short_year: bool) -> date:
    """Return the day a century earlier if its year has two digits and it lies in the future."""
    return day.replace(day.year - 100) if short_year and day > date.today() else day


def _in_words(cell: str) -> date:
    """Read a whole date in words. dateutil fills in gaps, so two defaults must give one day."""
    cell = cell[:80]  # dateutil's time grows as the square
    cell = re.sub(r"(?i)^(\d\d?)([a-z]{3})(\d+):?", r"\1 \2 \3 ", cell)  # SAS writes 03MAR2020:…
    defaults = (datetime(2000, 1, 1), datetime(2004, 3, 2))
    days = {parser.parse(cell, default=day, ignoretz=True).date() for day in defaults}
    if len(days) > 1 or not re.search("[A-Za-z]{3}", cell):
        raise ValueError
    return _past(days.pop(), not re.search(r"\d{4}", cell))


def read_label(cell: str, source: Mapping[str, Any], remedy: str) -> bool | None:
    """Return whether the cell is positive, or None if it is unlabelled.

    `source` may hold `values`, `codes` and `classes`. A cell that cannot be read raises
    `Unreadable` with the `remedy`, in which VALUE stands for the cell.
    """
    values = source.get("values") or {}
    if not source.get("codes") and not source.get("classes"):
        return read_flag(cell, values, remedy)
    given = {plain_word(str(key)): meaning for key, meaning in values.items()}
    if plain_word(cell) in given:
        return given[plain_word(cell)]
    if is_blank(cell):
        return None
    if source.get("classes"):
        raise Unreadable(refusal(cell, f"is none of the classes ({', '.join(values)})", remedy))
    return _has_code(cell.strip(), [str(code).strip() for code in source["codes"]])


def _has_code(cell: str, codes: Sequence[str]) -> bool:
    listed = [code for code in _BETWEEN_CODES.split(cell) if code]
    if any(_BETWEEN_CODES.search(code) for code in codes):  # a code of several words
        listed += [part.strip(" \t\r\n[]{}\"'") for part in re.split("[;,|\n]", cell)]
    # If the codes have subdivisions of the same number, 250.0 is one of those, and not 250.
    whole = _WHOLE_NUMBER.fullmatch(cell)
    if whole and not any(code.startswith(f"{whole[1]}.") for code in codes):
        listed.append(whole[1])
    pattern = "|".join(re.escape(code).replace(r"\*", ".*") for code in codes)
    return any(re.fullmatch(pattern, code, re.IGNORECASE) for code in listed)


def readings(cell: str) -> dict[str, float]:
    """Return a cell's value under each decimal mark that can read it; nothing if it is no number.

    `3,5` has one reading, and `1,067` has two that differ.
    """
    text = _SPACE_IN_THOUSANDS.sub("", cell.strip()).replace("\u2212", "-")
    values = {}
    for mark, other in (".,", ",."):
        if _GROUPED[mark].fullmatch(text) or (_PLAIN.fullmatch(text) and other not in text):
            values[mark] = float(text.replace(other, "").replace(mark, "."))
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that a column shows, or None if it shows both or leaves it open."""
    cells = list(cells)
    shown = {next(iter(values)) for values in map(readings, cells) if len(values) == 1}
    if len(shown) == 1:
        return shown.pop()
    return None if any("," in cell for cell in cells) else "."
