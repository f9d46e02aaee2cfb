"""Excel workbooks, read and written. `tables` is the way in."""

import bisect
import datetime
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser

from clinembed.errors import InputError
from clinembed.readers.decoding import read_bytes
from clinembed.readers.delimited import Record
from clinembed.readers.limits import EXPANSION, swells
from clinembed.readers.tables import several_sheets
from clinembed.readers.values import Unreadable
from clinembed.readers.versions import Text

_ALL_SHEETS = ("*", "all")
_CELL_LIMIT = 32_767
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, LookupError, ValueError, OSError, EOFError, SyntaxError),
    *(TypeError, AttributeError, NotImplementedError, RuntimeError),
)
# XML cannot hold these characters, so the format spells them _xHHHH_, and escapes that spelling.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def read_workbook(
    path: str | Path, sheets: str | Sequence[str] | None, only_one: bool
) -> dict[str, list[Record]]:
    """Return the filled rows of the named sheets, or of each visible one that holds a table."""
    content = read_bytes(path)
    try:
        if swells(content):
            raise InputError(
                f"{path}: the workbook unpacks to more than the limit of {EXPANSION} times its "
                "size. Save it as .csv."
            )
        book = _open(content, data_only=False)
        named = [sheets] if isinstance(sheets, str) else list(sheets or ())
        if named and named[0] not in book.sheetnames and named[0].lower() in _ALL_SHEETS:
            named = []
        for name in (name for name in named if name not in book.sheetnames):
            names = ", ".join(book.sheetnames)
            raise InputError(f"{path}: no sheet is named '{name}'. It has: {names}.")
        shown = [page.title for page in book.worksheets if page.sheet_state == "visible"]
        pages, tables = {name: _parsed(book[name]) for name in named or shown}, {}
        values = cache(partial(_open, content, data_only=True))
        if (
            len(named := named or _tables({name: pages[name].filled for name in pages})) > 1
            and only_one
        ):
            raise several_sheets(path, named)
        for name in named:
            cells = pages[name].filled
            if any(cell.data_type == "f" for cell in cells):
                cells = _calculated(cells, values()[name], path)
            if records := _records(cells):
                tables[name] = _unmerged(records, pages[name].merged)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path}: not a readable Excel workbook. Save it again as .xlsx or .csv."
        ) from error
    if not tables:
        raise InputError(f"{path}: the file is empty. Check that it was saved.")
    return tables


def write_workbook(rows: Sequence[Sequence[str | float]], path: Path) -> None:
    """Write one sheet, whose strings are stored as text and can never be formulas."""
    book = openpyxl.Workbook()
    page = book.active
    for line, row in enumerate(rows, start=1):
        for column, value in enumerate(row, start=1):
            cell = page.cell(line, column)
            if not isinstance(value, str):
                cell.value = value
                continue
            stored = _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
            if len(stored) > _CELL_LIMIT:
                raise Unreadable(
                    f"cell {cell.coordinate}: Excel holds at most {_CELL_LIMIT:,} "
                    "characters in a cell. Write a .csv file instead."
                )
            cell.value = stored
            cell.data_type, cell.number_format = "s", "@"
    for column, cells in enumerate(zip(*rows, strict=True), start=1):
        longest = max(len(str(value)) for value in cells)
        page.column_dimensions[get_column_letter(column)].width = min(max(longest + 2, 10), 60)
    page.freeze_panes = "A2"
    book.save(path)


def _open(content: bytes, data_only: bool) -> Any:
    """Unless it is read-only, openpyxl makes every cell up to the last that has a format."""
    return openpyxl.load_workbook(
        io.BytesIO(content), read_only=True, data_only=data_only, rich_text=True
    )


class _Sheet(NamedTuple):
    cells: list[Any]  # those that are stored, filled or not
    merged: list[Any]

    @property
    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if cell.value is not None and cell.value != ""]


def _parsed(page: Any) -> _Sheet:
    """A sheet that is opened read-only tells of no merged cells, and of no struck words in some."""
    book = page.parent
    with page._get_source() as source:
        xml = source.read()
    formats = (book.epoch, book._date_formats, book._timedelta_formats)
    parser = WorkSheetParser(
        io.BytesIO(xml), page._shared_strings, book.data_only, *formats, rich_text=b"strike" in xml
    )
    cells = [ReadOnlyCell(page, **cell) for _, row in parser.parse() for cell in row]
    return _Sheet(cells, list(parser.merged_cells.mergeCell) if parser.merged_cells else [])


def _calculated(cells: list[Any], page: Any, path: str | Path) -> list[Any]:
    """A formula written by a script has no stored result, and would pass for a blank."""
    formulas = {(cell.row, cell.column) for cell in cells if cell.data_type == "f"}
    results = _parsed(page).cells
    for cell in results:
        if cell.value is None and cell.data_type == "n" and (cell.row, cell.column) in formulas:
            raise InputError(
                f"{path}, cell {cell.coordinate}: the formula has no stored result. "
                "Open the workbook in a spreadsheet program and save it."
            )
    return [cell for cell in results if cell.value is not None]


def _records(cells: list[Any]) -> list[Record]:
    records = []
    for line, row in itertools.groupby(cells, key=lambda cell: cell.row):
        texts = {cell.column: _shown(cell) for cell in row}
        if any(map(str.strip, texts.values())):
            records.append((line, [texts.get(at, "") for at in range(1, max(texts) + 1)]))
    return records


def _shown(cell: Any) -> str:
    """Return a cell as text: an identifier with its leading zeros, a number with all its digits."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(value, float) and abs(value) >= 1e15:  # Excel keeps 15 digits
        return f"{value:.15G}"
    if isinstance(value, int | float) and float(value).is_integer():
        zeros = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return f"{int(value):0{zeros}d}"
    if isinstance(value, CellRichText):
        runs = (str(run) for run in value if isinstance(run, str) or not run.font.strike)
        return Text(unescape("".join(runs))).having(earlier=[unescape(str(value))])
    return unescape(str(value))


def _unmerged(records: list[Record], merged: list[Any]) -> list[Record]:
    """Repeat a cell that is merged downwards in each of its rows. Only its first holds it."""
    lines, done = [line for line, _ in records], dict[int, int]()
    for at, top, bottom in sorted((one.min_col - 1, one.min_row, one.max_row) for one in merged):
        first, last = bisect.bisect_left(lines, top), bisect.bisect_right(lines, bottom)
        if lines[first : first + 1] == [top] and at < len(records[first][1]):
            for _, cells in records[max(first + 1, done.get(at, 0)) : last]:
                cells += [""] * (at + 1 - len(cells))
                cells[at] = cells[at] or records[first][1][at]
            done[at] = max(last, done.get(at, 0))
    return records


def _tables(sheets: dict[str, list[Any]]) -> list[str]:
    filled = [name for name in sheets if any(str(cell.value).strip() for cell in sheets[name])]
    # A sheet of notes beside the table has one column.
    return [name for name in filled if any(cell.column > 1 for cell in sheets[name])] or filled
