"""The rows that every source of tables gives: cells of text, with a line number for messages."""

import datetime
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, Self

import numpy as np

from clinembed.errors import InputError
from clinembed.readers.decoding import LONGEST, decode, well_formed

MOST_COLUMNS = 20_000  # Excel has 16,384
HEADER_WITHIN = 20  # rows among which the header is sought
_LISTS = (list, tuple, set, np.ndarray)
_NESTED = (Mapping, *_LISTS)


class NotText(str):
    """Stands in a row for a nested or binary value, which is refused only if it is read.

    A flat list keeps its items, for a label's codes. Anything else is `NOTHING`.
    """

    NOTHING = "\0"
    problem: str


class Row(NamedTuple):
    """A row's cells, and the line of the file (or row of the workbook) on which it starts."""

    line: int
    cells: tuple[str, ...]

    @property
    def width(self) -> int:
        """The number of cells up to the last that is filled."""
        return max((n for n, cell in enumerate(self.cells, start=1) if cell.strip()), default=0)

    def cell(self, column: int | None) -> str:
        """Return a cell without its outer spaces; a blank where there is no such column."""
        if column is None or column >= len(self.cells):
            return ""
        if isinstance(cell := self.cells[column], NotText) and cell == NotText.NOTHING:
            raise InputError(cell.problem)
        return cell.strip()


class Header(Row):
    """The header of rows that come from numbered `files`, from an HL7 or FHIR `feed`, or `sheets`.

    A feed's rows are versions of reports. The last cell of a sheet's row is the sheet's name.
    """

    source: Collection[str]

    @classmethod
    def of(cls, names: Iterable[str], *source: str) -> Self:
        header = cls(0, tuple(names))
        header.source = source
        return header


def place_of(header: Row, row: Row) -> str:
    """Say where a row is. A file's name may be a patient's, so its number stands for it."""
    source = getattr(header, "source", ())
    if "sheets" in source and len(row.cells) == len(header.cells):
        return f"sheet '{row.cells[-1]}', line {row.line}"
    return f"file {row.line} in the order of names" if "files" in source else f"line {row.line}"


def too_wide(place: str) -> InputError:
    return InputError(
        f"{place}: there are more than {MOST_COLUMNS:,} columns, which is the limit. Export only "
        "those that the study needs, with a row for each report."
    )


def first_rows(rows: Iterator[Row], most: int) -> list[Row]:
    """Take a sample from a stream: fewer rows if they are very long."""
    head, size = list[Row](), 0
    while len(head) < most and size < LONGEST and (row := next(rows, None)):
        head.append(row)
        size += sum(map(len, row.cells))
    return head


def find_header(rows: Sequence[Row], expect: Collection[str] = ()) -> int:
    """Return the position of the header: by its names, else as the first row below any title."""
    keys = {name_key(name) for name in expect}
    counts = [count_names(row.cells, keys) for row in rows[:HEADER_WITHIN]]
    if max(counts) > 1:
        return counts.index(max(counts))
    by_shape = _first_below_title(rows)
    # One name alone could be a word in the data, so it cannot move the header down.
    return counts.index(1) if 1 in counts[:by_shape] else by_shape


def _first_below_title(rows: Sequence[Row]) -> int:
    """Find the end of a title: rows of one cell, or narrow rows that an empty line sets off."""
    width = usual_width(rows)
    full = next(n for n, row in enumerate(rows) if row.width >= width)
    if full and rows[full].line > rows[full - 1].line + 1:
        return full
    return next(n for n, row in enumerate(rows) if row.width >= min(width, 2))


def count_names(cells: Sequence[str], keys: set[str]) -> int:
    """Count the cells whose `name_key` is among the keys."""
    return len(keys.intersection(map(name_key, cells))) if keys else 0


def usual_width(rows: Sequence[Row]) -> int:
    """Return the most common width, leaving aside rows of one cell, such as titles."""
    widths = Counter(row.width for row in rows if row.width > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def name_key(name: str) -> str:
    """Return what is left of a column's name when case, spaces and punctuation are set aside."""
    return re.sub(r"[\W_]+", "", name.casefold())


def typed_row(where: str, line: int, names: Sequence[str], values: Iterable[Any]) -> Row:
    """Return typed values as a row. One that has no text is refused only when it is read."""
    cells = []
    for name, value in zip(names, values, strict=True):
        cell = well_formed(value) if type(value) is str else cell_text(value)
        if cell is None:
            what = "a list or an object" if isinstance(value, _NESTED) else "binary data"
            cell = NotText(_listing(value))
            cell.problem = (
                f"{where}, line {line}, column '{name}': the cell holds {what}, not text. Export "
                "the part that is meant as a column of its own."
            )
        cells.append(cell)
    return Row(line, tuple(cells))


def cell_text(value: Any) -> str | None:
    """Return a value as a spreadsheet would show it, or None if it is nested or binary."""
    if value is None or isinstance(value, int | str):
        return "" if value is None else str(value)
    if isinstance(value, float) and abs(value) > 2**53:  # its last digits are lost
        return f"{value:.15G}"
    if isinstance(value, float | Decimal):
        whole = math.isfinite(value) and value == int(value)
        return "" if math.isnan(value) else str(int(value) if whole else value)
    if isinstance(value, bytes | bytearray | memoryview):
        try:
            return decode(bytes(value), "a cell")
        except InputError:
            return None
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    return None if isinstance(value, _NESTED) else str(value)


def _listing(value: Any) -> str:
    """Return a flat list as JSON, since it can be a label's codes."""
    if not isinstance(value, _LISTS) or any(isinstance(item, _NESTED) for item in value):
        return NotText.NOTHING
    return json.dumps([cell_text(item) for item in value], ensure_ascii=False)
