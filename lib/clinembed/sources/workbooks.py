"""Excel workbooks, read and written. `tables` is the way in."""

import datetime
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from clinembed.errors import InputError
from clinembed.sources.decoding import read_bytes
from clinembed.sources.delimited import Record
from clinembed.sources.limits import LONGEST

_CELL_LIMIT = 32_767
_EXPANSION = 200  # a table of reports unpacks to 5 to 20 times its size
_DAMAGE = (zipfile.BadZipFile, zlib.error, LookupError, ValueError, OSError, EOFError, SyntaxError)
# XML cannot hold these characters, so the format spells them _xHHHH_, and escapes that spelling.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def read_workbook(path: str | Path, sheet: str | None) -> list[Record]:
    """Return the filled rows of the named sheet, or of the only sheet that holds a table."""
    content = read_bytes(path)
    try:
        _check_size(content, path)
        book = _open(content, data_only=False)
        if sheet is not None and sheet not in book.sheetnames:
            names = ", ".join(book.sheetnames)
            raise InputError(f"{path}: no sheet is named '{sheet}'. It has: {names}.")
        shown = [page.title for page in book.worksheets if page.sheet_state == "visible"]
        sheets = {name: _cells(book[name]) for name in ([sheet] if sheet else shown)}
        sheet = sheet or _only_table(sheets, path)
        cells = sheets[sheet]
        if any(cell.data_type == "f" for cell in cells):
            cells = _calculated(cells, _open(content, data_only=True)[sheet], path)
        return _records(cells)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path}: not a readable Excel workbook. Save it again as .xlsx or .csv."
        ) from error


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
                raise InputError(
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


def _check_size(content: bytes, path: str | Path) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > max(LONGEST, _EXPANSION * len(content)):
        raise InputError(
            f"{path}: the workbook unpacks to {unpacked:,} bytes, past the limit of {_EXPANSION} "
            "times its size. Save it as .csv."
        )


def _open(content: bytes, data_only: bool) -> Any:
    """Unless it is read-only, openpyxl makes every cell up to the last that has a format."""
    return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)


def _cells(page: Any) -> list[Any]:
    """Return the cells that hold something. The size that a sheet claims is often wrong."""
    page.reset_dimensions()
    cells = (cell for row in page.iter_rows() for cell in row)
    return [cell for cell in cells if cell.value is not None and cell.value != ""]


def _calculated(cells: list[Any], page: Any, path: str | Path) -> list[Any]:
    """A formula written by a script has no stored result, and would pass for a blank."""
    formulas = {(cell.row, cell.column) for cell in cells if cell.data_type == "f"}
    page.reset_dimensions()
    results = [cell for row in page.iter_rows() for cell in row if cell is not EMPTY_CELL]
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
    if isinstance(value, int | float) and float(value).is_integer():
        zeros = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return f"{int(value):0{zeros}d}"
    return unescape(str(value))


def _only_table(sheets: dict[str, list[Any]], path: str | Path) -> str:
    filled = [name for name in sheets if any(str(cell.value).strip() for cell in sheets[name])]
    # A sheet of notes beside the table has one column.
    tables = [name for name in filled if any(cell.column > 1 for cell in sheets[name])]
    candidates = tables or filled
    if not candidates:
        raise InputError(f"{path}: the file is empty. Check that it was saved.")
    if len(candidates) > 1:
        raise InputError(
            f"{path}: several sheets hold a table ({', '.join(candidates)}). "
            "Save the one to read as a file of its own; for reports and labels, 'sheet' can name "
            "it."
        )
    return candidates[0]
