"""The one reader for users' small tables, and the writer for sheets that people open.

Every cell is read as a string, and every row keeps its line number for messages.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from clinembed.errors import InputError, nearest
from clinembed.files import replacing
from clinembed.readers.decoding import read_text
from clinembed.readers.delimited import Record, delimited_records
from clinembed.readers.limits import LONGEST
from clinembed.readers.values import Unreadable

_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
# Leading apostrophes count, so that text which already looks protected also comes back unchanged.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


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


@dataclass(frozen=True)
class Table:
    """A header, the rows below it (each as wide as the header), and any title above it."""

    path: Path
    header: Row
    rows: list[Row]
    title: list[Row]

    def find(self, *names: str) -> int | None:
        """Return the position of the first of these names that a column has, however spelled."""
        keys = [name_key(cell) for cell in self.header.cells]
        for name in names:
            if keys.count(name_key(name)) > 1:
                raise self.error(self.header, f"several columns are named '{name}'. Keep one.")
            if name_key(name) in keys:
                return keys.index(name_key(name))
        return None

    def require(self, *names: str) -> int:
        """Like `find`, for a column that must be there."""
        if (column := self.find(*names)) is None:
            hint = nearest(names[0], filter(None, self.header.cells))
            raise self.error(self.header, f"no column is named '{names[0]}'. {hint}")
        return column

    def error(self, row: Row, message: str, column: int | None = None) -> InputError:
        """Return an error that names the file, the line and, if given, the column."""
        name = "" if column is None else self.header.cell(column)
        field = "" if column is None else f", column '{name}'" if name else f", column {column + 1}"
        return InputError(f"{self.path}, line {row.line}{field}: {message}")


def read_table(
    path: str | Path,
    expect: Collection[str] = (),
    *,
    separator: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read delimited text or a workbook that has a header.

    `expect` lists names that the header may hold. Give it where you can: it settles the separator
    and the header's line, which the shape of a file of one column cannot.
    """
    rows = read_rows(path, expect, separator=separator, sheet=sheet)
    return table_from(path, rows, find_header(rows, expect))


def read_rows(
    path: str | Path,
    expect: Collection[str] = (),
    *,
    separator: str | None = None,
    sheet: str | None = None,
) -> list[Row]:
    """Read every row that is not empty, with no assumption that one is a header."""
    if is_spreadsheet(path):
        return next(iter(read_sheets(path, sheet, only_one=True).values()))
    keys, lines = set(map(name_key, expect)), io.StringIO(read_text(path), newline="")
    records = delimited_records(str(path), lines, lambda row: count_names(row, keys), separator)
    if not (rows := _as_rows(records)):
        raise InputError(f"{path}: the file is empty. Check that it was saved.")
    return rows


def read_sheets(
    path: str | Path, sheets: str | Sequence[str] | None, only_one: bool = False
) -> dict[str, list[Row]]:
    """Return the filled rows of the named sheets, or of each that holds a table."""
    if not is_workbook(path):
        suffix = Path(path).suffix.lower()
        raise InputError(f"{path}: {suffix} files cannot be read. Save it as .xlsx or .csv.")
    from clinembed.readers.workbooks import read_workbook  # openpyxl is slow to import

    read = read_workbook(path, sheets, only_one)
    return {name: _as_rows(records) for name, records in read.items()}


def several_sheets(path: str | Path, names: Collection[str]) -> InputError:
    return InputError(
        f"{path}: several sheets hold a table ({', '.join(names)}). Save the one to read as a file "
        "of its own; for reports and labels, 'sheet' can name one, a list of them, or 'all'."
    )


def _as_rows(records: Iterable[Record]) -> list[Row]:
    return [Row(line, tuple(map(_from_text, cells))) for line, cells in records]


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
    counts = [count_names(row.cells, keys) for row in rows[:20]]
    if max(counts) > 1:
        return counts.index(max(counts))
    by_shape = _first_below_title(rows)
    # One name alone could be a word in the data, so it cannot move the header down.
    return counts.index(1) if 1 in counts[:by_shape] else by_shape


def table_from(path: str | Path, rows: Sequence[Row], header_at: int) -> Table:
    """Make a table of rows, given the position of their header."""
    first = rows[header_at]
    width = first.width
    header = Row(first.line, tuple(first.cell(column) for column in range(width)))
    body = rows[header_at + 1 :]
    for row in body:
        if row.width > width:
            raise InputError(
                f"{path}, line {row.line}: {row.width} cells, but the header on line "
                f"{header.line} has {width}. Put quotes around a cell that holds the separator, "
                "or name the extra column."
            )
    even = [Row(row.line, (row.cells + ("",) * width)[:width]) for row in body]
    return Table(Path(path), header, even, list(rows[:header_at]))


def usual_width(rows: Sequence[Row]) -> int:
    """Return the most common width, leaving aside rows of one cell, such as titles."""
    widths = Counter(row.width for row in rows if row.width > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def name_key(name: str) -> str:
    """Return what is left of a column's name when case, spaces and punctuation are set aside."""
    return re.sub(r"[\W_]+", "", name.casefold())


def is_workbook(path: str | Path) -> bool:
    return Path(path).suffix.lower() in _WORKBOOKS


def is_spreadsheet(path: str | Path) -> bool:
    return Path(path).suffix.lower() in _WORKBOOKS + _OTHER_SPREADSHEETS


def write_sheet(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a frame, without its index, as .xlsx, .tsv or else CSV. Text is never a formula."""
    path = Path(path)
    cells = frame.astype(object).where(frame.notna(), "").itertuples(index=False, name=None)
    rows = [[_plain(cell) for cell in row] for row in (map(str, frame.columns), *cells)]
    with replacing(path) as partial:
        try:
            (_write_workbook if is_workbook(path) else _write_delimited)(rows, partial)
        except Unreadable as error:
            raise InputError(f"{path}, {error}") from None


def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. The reader takes it off."""
    runs = _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def _from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def _plain(value: object) -> str | float:
    return value if isinstance(value, int | float) and not isinstance(value, bool) else str(value)


def _write_delimited(rows: Sequence[Sequence[str | float]], path: Path) -> None:
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    # Excel needs the byte-order mark to see UTF-8. Quoting all text leaves one possible separator.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)


def _write_workbook(rows: Sequence[Sequence[str | float]], path: Path) -> None:
    from clinembed.readers.workbooks import write_workbook

    # A workbook marks text as text, so only an apostrophe that the reader would take needs a guard.
    def guard(cell: str | float) -> str | float:
        return as_text(cell) if isinstance(cell, str) and cell.startswith("'") else cell

    write_workbook([[guard(cell) for cell in row] for row in rows], path)


def count_names(cells: Sequence[str], keys: set[str]) -> int:
    return len(keys.intersection(map(name_key, cells))) if keys else 0


def _first_below_title(rows: Sequence[Row]) -> int:
    """A title is rows of one cell, or narrow rows that an empty line sets off from the table."""
    width = usual_width(rows)
    full = next(n for n, row in enumerate(rows) if row.width >= width)
    if full and rows[full].line > rows[full - 1].line + 1:
        return full
    return next(n for n, row in enumerate(rows) if row.width >= min(width, 2))
