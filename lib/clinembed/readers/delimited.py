"""Delimited text split into rows, whatever its separator and its kind of quoting."""

import csv
import io
import math
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

from clinembed.errors import InputError
from clinembed.readers.decoding import LONGEST, too_long
from clinembed.readers.rows import MOST_COLUMNS, Row, count_names, name_key, too_wide

# The comma is last, so that it loses a tie: it also occurs in prose and in decimal numbers.
SEPARATORS = ("\t", ";", "|", ",")
ONE_COLUMN = "\0"  # separates nothing, since no text file holds it
_SAMPLE = 200
_HEAD = 2**18  # characters
_BACKSLASHED = re.compile(r'\\(["\\])')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


def delimited_rows(
    path: str, lines: Iterator[str], expect: Collection[str], separator: str | None = None
) -> Iterator[Row]:
    """Yield the filled rows of a file of any size. `expect` has names that its header may hold."""
    # Without a limit, one stray quote would pull the whole file into memory.
    csv.field_size_limit(LONGEST)
    start = io.StringIO(newline="")
    while start.tell() < _HEAD and (line := next(lines, "")):
        start.write(line)
    head, is_whole = start.getvalue().lstrip("\ufeff"), start.tell() < _HEAD
    hint = _EXCEL_HINT.match(head)
    head = head[hint.end() :] if hint else head
    lines, sample = chain(io.StringIO(head, newline=""), lines), head[: 2 * _HEAD]
    try:
        separator = separator or (hint[1] if hint else _find_separator(sample, expect))
        # Databases write tabs and pipes with no quoting, so a quotation mark is then just text.
        plain = separator in "\t|" and math.inf > (
            _first_bad_line(head, separator)
            if is_whole
            else _first_bad_line(sample, separator, _SAMPLE, padded=True)
        )
        if _has_backslashed_quotes(sample, separator):
            lines, plain = map(_with_doubled_quotes, lines), False
        plain = plain and _is_even_without_quotes(head, separator)
        padded = _is_padded(sample, separator)
        for line_number, cells in _records(lines, separator, True, padded, quoted=not plain):
            if len(cells) > MOST_COLUMNS:
                raise too_wide(f"{path}, line {line_number}")
            yield Row(line_number, tuple(cells))
    except _BadQuote as error:
        place = f"{path}, line {error.args[0]}"
        if "field limit" in str(error.__cause__):
            raise too_long(place, "a quoted cell, which may lack its closing quote,") from None
        raise InputError(
            f"{place}: a quoted cell is not closed, or text follows its closing quote. Close it, "
            'and write a quotation mark inside it doubled (""), not after a backslash.'
        ) from None


def _has_backslashed_quotes(text: str, separator: str) -> bool:
    """Whether the file reads further if a backslash escapes a quote, as in Spark and MySQL."""
    if '\\"' not in text:
        return False
    return _first_bad_line(text, separator) < _first_bad_line(_with_doubled_quotes(text), separator)


def _with_doubled_quotes(text: str) -> str:
    """Double the escaped quotes. The csv module's own escape would also change pairs like \\n."""
    return _BACKSLASHED.sub(lambda found: '""' if found[1] == '"' else "\\", text)


def _first_bad_line(
    text: str, separator: str, rows: int | None = None, padded: bool = False
) -> float:
    try:
        deque(islice(_records(text, separator, True, padded), rows), maxlen=0)
    except _BadQuote as error:
        return int(error.args[0])
    return math.inf


class _BadQuote(Exception):
    """Holds the line on which the broken row starts."""


def _records(
    text: str | Iterable[str],
    separator: str,
    strict: bool = False,
    padded: bool = False,
    quoted: bool = True,
) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="") if isinstance(text, str) else text
    reader = csv.reader(
        lines,
        delimiter=separator,
        strict=strict,
        skipinitialspace=padded,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise _BadQuote(line) from error


def _is_even_without_quotes(text: str, separator: str) -> bool:
    lines = io.StringIO(text, newline="")
    return len({line.count(separator) for line in lines if line.strip()}) == 1


def _sample(text: str, separator: str, padded: bool) -> list[list[str]]:
    return [cells for _, cells in islice(_records(text, separator, padded=padded), _SAMPLE)]


def _is_padded(text: str, separator: str) -> bool:
    """Whether a space follows the separators, as people type it, and so belongs to no cell."""
    rows = [cells for cells in _sample(text, separator, padded=False) if len(cells) > 1]
    # Not all: until the padding is skipped, a newline inside quotes starts a false row.
    return separator == " " or 2 * sum(cells[1].startswith(" ") for cells in rows) > len(rows)


def _find_separator(text: str, expect: Collection[str]) -> str:
    """Return the separator that shows the most expected names, then the most even rows."""
    keys = set(map(name_key, expect))
    samples = {mark: _sample(text, mark, mark != ONE_COLUMN) for mark in (*SEPARATORS, ONE_COLUMN)}
    named = {
        mark: max((count_names(cells, keys) for cells in rows), default=0)
        for mark, rows in samples.items()
    }
    most = max(named.values())
    candidates = [mark for mark in SEPARATORS if named[mark] == most]
    lone_name = next((cells[0] for cells in samples[ONE_COLUMN] if count_names(cells, keys)), ",")
    if not candidates or (named[ONE_COLUMN] == most and set(lone_name).isdisjoint(SEPARATORS)):
        return ONE_COLUMN

    def fit(mark: str) -> tuple[float, bool, int]:
        widths = Counter(len(cells) for cells in samples[mark] if len(cells) > 1)
        width, count = widths.most_common(1)[0] if widths else (1, 0)
        is_sound = _first_bad_line(text, mark, _SAMPLE, padded=True) == math.inf
        return count / max(len(samples[mark]), 1), is_sound, width

    best = max(candidates, key=fit)
    splits_most = 2 * sum(len(cells) > 1 for cells in samples[best]) >= len(samples[best])
    return best if most or splits_most else ONE_COLUMN
