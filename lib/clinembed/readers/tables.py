"""Users' small tables, read whole from delimited text or a workbook."""

import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from clinembed.errors import InputError, nearest
from clinembed.readers.decoding import read_text
from clinembed.readers.delimited import delimited_rows
from clinembed.readers.rows import Row, find_header, name_key

_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
# Leading apostrophes count, so that text which already looks protected also comes back unchanged.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


@dataclass(frozen=True)
class Table:
    """A header, and the rows below it, each as wide as the header."""

    path: Path
    header: Row
    rows: list[Row]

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


def read_table(path: str | Path, expect: Collection[str] = ()) -> Table:
    """Read delimited text or a workbook that has a header.

    `expect` lists names that the header may hold. Give it where you can: it settles the separator
    and the header's line, which the shape of a file of one column cannot.
    """
    rows = read_rows(path, expect)
    return table_from(path, rows, find_header(rows, expect))


def read_rows(
    path: str | Path, expect: Collection[str] = (), separator: str | None = None
) -> list[Row]:
    """Read every row that is not empty, with no assumption that one is a header."""
    if is_spreadsheet(path):
        from clinembed.readers.workbooks import read_sheets  # openpyxl is slow to import

        (rows,) = read_sheets(Path(path), only_one=True).values()
    else:
        lines = io.StringIO(read_text(path), newline="")
        rows = list(delimited_rows(str(path), lines, expect, separator))
    if not rows:
        raise InputError(f"{path}: the file is empty. Check that it was saved.")
    return [Row(row.line, tuple(map(_from_text, row.cells))) for row in rows]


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
    return Table(Path(path), header, even)


def is_workbook(path: str | Path) -> bool:
    return Path(path).suffix.lower() in _WORKBOOKS


def is_spreadsheet(path: str | Path) -> bool:
    return Path(path).suffix.lower() in _WORKBOOKS + _OTHER_SPREADSHEETS


def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. The reader takes it off."""
    runs = _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def _from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell
