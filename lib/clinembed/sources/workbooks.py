"""Excel workbooks, read and written. `tables` is the way in."""

import datetime
import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from clinembed.errors import InputError
from clinembed.sources.decoding import read_bytes
from clinembed.sources.delimited import Record

_CELL_LIMIT = 32_767
# XML cannot hold these characters, so the format spells them _xHHHH_, and escapes that spelling.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def read_workbook(path: str | Path, sheet: str | None) -> list[Record]:
    """Return the filled rows of the named sheet, or of the only sheet that holds a table."""
    values, formulas = _open(path, data_only=True), _open(path, data_only=False)
    sheets = {page.title: _records(page) for page in values.worksheets}
    if sheet is None:
        shown = [page.title for page in values.worksheets if page.sheet_state == "visible"]
        sheet = _only_table({name: sheets[name] for name in shown}, path)
    if sheet not in sheets:
        raise InputError(f"{path}: no sheet is named '{sheet}'. It has: {', '.join(sheets)}.")
    _check_calculated(values[sheet], formulas[sheet], path)
    return sheets[sheet]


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
                    f"{path}, cell {cell.coordinate}: Excel holds at most {_CELL_LIMIT:,} "
                    "characters in a cell. Write a .csv file instead."
                )
            cell.value = stored
            cell.data_type, cell.number_format = "s", "@"
    for column, cells in enumerate(zip(*rows, strict=True), start=1):
        longest = max(len(str(value)) for value in cells)
        page.column_dimensions[get_column_letter(column)].width = min(max(longest + 2, 10), 60)
    page.freeze_panes = "A2"
    book.save(path)


def _open(path: str | Path, data_only: bool) -> Any:
    content = io.BytesIO(read_bytes(path))
    try:
        return openpyxl.load_workbook(content, data_only=data_only)
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise InputError(
            f"{path}: not a readable Excel workbook. Save it again as .xlsx or .csv."
        ) from error


def _records(page: Any) -> list[Record]:
    rows = ([_shown(cell) for cell in row] for row in page.iter_rows())
    return [(n, cells) for n, cells in enumerate(rows, start=1) if any(map(str.strip, cells))]


def _shown(cell: Any) -> str:
    """Return a cell as text: an identifier with its leading zeros, a number with all its digits."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and float(value).is_integer():
        zeros = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return f"{int(value):0{zeros}d}"
    return unescape(str(value))


def _only_table(sheets: dict[str, list[Record]], path: str | Path) -> str:
    filled = [name for name, records in sheets.items() if records]
    # A sheet of notes beside the table has one column.
    tables = [name for name in filled if any(len(cells) > 1 for _, cells in sheets[name])]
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


def _check_calculated(values: Any, formulas: Any, path: str | Path) -> None:
    """A formula written by a script has no stored result, and would pass for a blank."""
    for row in formulas.iter_rows():
        for cell in row:
            result = values[cell.coordinate]
            if cell.data_type == "f" and result.value is None and result.data_type == "n":
                raise InputError(
                    f"{path}, cell {cell.coordinate}: the formula has no stored result. "
                    "Open the workbook in a spreadsheet program and save it."
                )
