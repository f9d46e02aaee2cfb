"""Delimited text split into cells. `tables` is the way in."""

import csv
import io
import math
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from clinembed.errors import InputError
from clinembed.readers.limits import LONGEST, MOST_COLUMNS, too_long, too_wide

Record = tuple[int, list[str]]  # the line on which a row starts, and its cells

# The comma is last, so that it loses a tie: it also occurs in prose and in decimal numbers.
SEPARATORS = ("\t", ";", "|", ",")
ONE_COLUMN = "\0"  # separates nothing, since no text file holds it
_SAMPLE = 200
_HEAD = 2**18  # characters
_BACKSLASHED = re.compile(r'\\(["\\])')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


def delimited_records(
    path: str,
    lines: Iterator[str],
    count_names: Callable[[Sequence[str]], int],
    separator: str | None = None,
) -> Iterator[Record]:
    """Split a file of any size. Its start settles the separator and the kind of quoting.

    `count_names` says how many expected column names a row holds.
    """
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
        separator = separator or (hint[1] if hint else _find_separator(sample, count_names))
        # Databases write tabs and pipes with no quoting, so a quotation mark is then just text.
        plain = separator in "\t|" and not (
            _first_bad_line(head, separator) == math.inf
            if is_whole
            else _quotes_are_sound(sample, separator)
        )
        if _has_backslashed_quotes(sample, separator):
            lines, plain = map(_with_doubled_quotes, lines), False
        plain = plain and bool(_unquoted(head, separator))
        padded = _is_padded(sample, separator)
        for record in _records(lines, separator, strict=True, padded=padded, quoted=not plain):
            if len(record[1]) > MOST_COLUMNS:
                raise too_wide(f"{path}, line {record[0]}")
            yield record
    except _BadQuote as error:
        raise error.explained(path) from error


def _has_backslashed_quotes(text: str, separator: str) -> bool:
    """Spark and MySQL write a quotation mark in a cell so. Believe it if it mends the file."""
    if '\\"' not in text:
        return False
    return _first_bad_line(text, separator) < _first_bad_line(_with_doubled_quotes(text), separator)


def _with_doubled_quotes(text: str) -> str:
    """The csv module's own escape would also drop the backslash of any other pair, such as \\n."""
    return _BACKSLASHED.sub(lambda found: '""' if found[1] == '"' else "\\", text)


def _first_bad_line(text: str, separator: str) -> float:
    try:
        deque(_records(text, separator, strict=True), maxlen=0)
    except _BadQuote as error:
        return int(error.args[0])
    return math.inf


class _BadQuote(Exception):
    """Holds the line on which the broken row starts."""

    def explained(self, path: str) -> InputError:
        place = f"{path}, line {self.args[0]}"
        if "field limit" in str(self.__cause__):
            return too_long(place, "a quoted cell, which may lack its closing quote,")
        return InputError(
            f"{place}: a quoted cell is not closed, or text follows its closing quote. Close it, "
            'and write a quotation mark inside it doubled (""), not after a backslash.'
        )


def _records(
    text: str | Iterable[str],
    separator: str,
    strict: bool = False,
    padded: bool = False,
    quoted: bool = True,
) -> Iterator[Record]:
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


def _unquoted(text: str, separator: str) -> list[Record]:
    """Split with quotation marks as plain text; give nothing unless that makes an even table."""
    lines = enumerate(io.StringIO(text, newline=""), start=1)
    records = [(n, line.rstrip("\r\n").split(separator)) for n, line in lines if line.strip()]
    return records if len({len(cells) for _, cells in records}) == 1 else []


def _sample(text: str, separator: str, strict: bool = False) -> list[list[str]]:
    records = _records(text, separator, strict, padded=separator != ONE_COLUMN)
    return [cells for _, cells in islice(records, _SAMPLE)]


def _is_padded(text: str, separator: str) -> bool:
    """Whether a space follows the separators, as people type it, and so belongs to no cell."""
    rows = [cells for _, cells in islice(_records(text, separator), _SAMPLE) if len(cells) > 1]
    # Not all: until the padding is skipped, a newline inside quotes starts a false row.
    return separator == " " or 2 * sum(cells[1].startswith(" ") for cells in rows) > len(rows)


def _find_separator(text: str, count_names: Callable[[Sequence[str]], int]) -> str:
    samples = {separator: _sample(text, separator) for separator in (*SEPARATORS, ONE_COLUMN)}
    named = {key: max(map(count_names, rows), default=0) for key, rows in samples.items()}
    most = max(named.values())
    candidates = [separator for separator in SEPARATORS if named[separator] == most]
    if most and named[ONE_COLUMN] == most and _has_lone_header(samples[ONE_COLUMN], count_names):
        return ONE_COLUMN
    if not candidates:
        return ONE_COLUMN

    def fit(separator: str) -> tuple[float, bool, int]:
        share, width = _evenness(samples[separator])
        return share, _quotes_are_sound(text, separator), width

    best = max(candidates, key=fit)
    splits_most = 2 * sum(len(cells) > 1 for cells in samples[best]) >= len(samples[best])
    return best if most or splits_most else ONE_COLUMN


def _has_lone_header(rows: list[list[str]], count_names: Callable[[Sequence[str]], int]) -> bool:
    header = next(cells for cells in rows if count_names(cells))
    return not any(separator in header[0] for separator in SEPARATORS)


def _evenness(rows: list[list[str]]) -> tuple[float, int]:
    """Return the share of rows that have the usual number of cells, and that number."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0.0, 1
    width, count = widths.most_common(1)[0]
    return count / len(rows), width


def _quotes_are_sound(text: str, separator: str) -> bool:
    try:
        _sample(text, separator, strict=True)
    except _BadQuote:
        return False
    return True
