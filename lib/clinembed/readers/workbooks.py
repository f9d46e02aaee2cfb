"""The tables of Excel workbooks."""

import bisect
import io
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser

from clinembed.errors import InputError
from clinembed.readers.archives import EXPANSION, unpacks_too_far
from clinembed.readers.decoding import reading
from clinembed.readers.rows import Header, Row, cell_text, find_header, name_key
from clinembed.readers.tables import is_workbook
from clinembed.readers.versions import Text

Sheets = str | Sequence[str] | None


def workbook_rows(path: Path, expect: Collection[str], named: Sheets) -> Iterator[Row]:
    """Yield the header, then the rows. Sheets that are not `named` need the same columns."""
    sheets = {n: rows[find_header(rows, expect) :] for n, rows in read_sheets(path, named).items()}
    if len(sheets) == 1:
        (rows,) = sheets.values()
        padding = ("",) * rows[0].width
        yield from (Row(row.line, row.cells + padding[len(row.cells) :]) for row in rows)
        return
    columns = {sheet: _columns(rows[0]) for sheet, rows in sheets.items()}
    layouts = {frozenset(key for key in own if key[0]) for own in columns.values()}
    if not named and len(layouts) > 1:
        raise _several_sheets(path, sheets)
    keys = list(dict.fromkeys(itertools.chain(*columns.values())))
    names = {key: name for own in reversed(columns.values()) for key, name in own.items()}
    last = "sheet name" if ("sheet", 1) in names else "sheet"
    yield Header.of([*(names[key] for key in keys), last], "sheets")
    for sheet, rows in sheets.items():
        for row in rows[1:]:
            cells = dict(zip(columns[sheet], row.cells, strict=False))
            yield Row(row.line, (*(cells.get(key, "") for key in keys), sheet))


def _columns(header: Row) -> dict[tuple[str, int], str]:
    """Return each column's name, under its key and its place among those with that key."""
    seen, columns = Counter[str](), {}
    for name in header.cells[: header.width]:
        seen[key := name_key(name)] += 1
        columns[key, seen[key]] = name
    return columns


def _several_sheets(path: Path, names: Iterable[str]) -> InputError:
    return InputError(
        f"{path}: several sheets hold a table ({', '.join(names)}). Save the one to read as a file "
        "of its own; for reports and labels, 'sheet' can name one, a list of them, or 'all'."
    )


def read_sheets(path: Path, sheets: Sheets = None, only_one: bool = False) -> dict[str, list[Row]]:
    """Return the filled rows of the named sheets, or of each visible one that holds a table."""
    if not is_workbook(path):
        raise InputError(f"{path}: {path.suffix} files cannot be read. Save it as .xlsx or .csv.")
    with reading(path):
        content = path.read_bytes()
    try:
        if unpacks_too_far(content):
            raise InputError(
                f"{path}: the workbook unpacks to more than the limit of {EXPANSION} times its "
                "size. Save it as .csv."
            )
        book = _open(content, data_only=False)
        named = [sheets] if isinstance(sheets, str) else list(sheets or ())
        if named and named[0] not in book.sheetnames and named[0].lower() in ("*", "all"):
            named = []
        for name in (name for name in named if name not in book.sheetnames):
            names = ", ".join(book.sheetnames)
            raise InputError(f"{path}: no sheet is named '{name}'. It has: {names}.")
        shown = [page.title for page in book.worksheets if page.sheet_state == "visible"]
        pages = {name: _parsed(book[name]) for name in named or shown}
        named = named or _with_tables({name: cells for name, (cells, _) in pages.items()})
        if only_one and len(named) > 1:
            raise _several_sheets(path, named)
        results, tables = cache(partial(_open, content, data_only=True)), {}
        for name in named:
            cells, merged = pages[name]
            if any(cell.data_type == "f" for cell in cells):
                cells = _calculated(cells, results()[name], path)
            if rows := _rows(cells, merged):
                tables[name] = rows
    except InputError:
        raise
    except Exception as error:  # a damaged file raises all kinds
        raise InputError(
            f"{path}: not a readable Excel workbook. Save it again as .xlsx or .csv."
        ) from error
    if not tables:
        raise InputError(f"{path}: the file is empty. Check that it was saved.")
    return tables


def _open(content: bytes, data_only: bool) -> Any:
    """Open it read-only, or openpyxl would make every cell up to the last that has a format."""
    return openpyxl.load_workbook(
        io.BytesIO(content), read_only=True, data_only=data_only, rich_text=True
    )


def _parsed(page: Any) -> tuple[list[Any], list[Any]]:
    """Return the stored cells and the merged ranges, of which a read-only sheet tells nothing."""
    book = page.parent
    with page._get_source() as source:
        xml = source.read()
    formats = (book.epoch, book._date_formats, book._timedelta_formats)
    parser = WorkSheetParser(
        io.BytesIO(xml), page._shared_strings, book.data_only, *formats, rich_text=b"strike" in xml
    )
    cells = [ReadOnlyCell(page, **cell) for _, row in parser.parse() for cell in row]
    return cells, list(parser.merged_cells.mergeCell) if parser.merged_cells else []


def _calculated(cells: list[Any], page: Any, path: str | Path) -> list[Any]:
    """Return the cells with their results. A script stores none, which would pass for a blank."""
    formulas = {(cell.row, cell.column) for cell in cells if cell.data_type == "f"}
    results = _parsed(page)[0]
    for cell in results:
        if cell.value is None and cell.data_type == "n" and (cell.row, cell.column) in formulas:
            raise InputError(
                f"{path}, cell {cell.coordinate}: the formula has no stored result. "
                "Open the workbook in a spreadsheet program and save it."
            )
    return results


def _rows(cells: list[Any], merged: list[Any]) -> list[Row]:
    """Return the filled rows, with a cell that is merged downwards repeated in each of its own."""
    rows: dict[int, dict[int, str]] = {}
    filled = (cell for cell in cells if cell.value not in (None, ""))
    for line, row in itertools.groupby(filled, key=lambda cell: cell.row):
        if any(map(str.strip, (texts := {cell.column: _shown(cell) for cell in row}).values())):
            rows[line] = texts
    lines, done = sorted(rows), Counter[int]()
    for at, top, bottom in sorted((one.min_col, one.min_row, one.max_row) for one in merged):
        if at in rows.get(top, ()):
            first = max(bisect.bisect(lines, top), done[at])
            done[at] = max(bisect.bisect(lines, bottom), done[at])
            for line in lines[first : done[at]]:
                rows[line].setdefault(at, rows[top][at])
    return [
        Row(line, tuple(texts.get(at, "") for at in range(1, max(texts) + 1)))
        for line, texts in rows.items()
    ]


def _shown(cell: Any) -> str:
    """Return a cell as text: an identifier with its leading zeros, a number with all its digits."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and abs(value) >= 1e15:  # Excel keeps 15 digits
        return f"{value:.15G}"
    if isinstance(value, int | float) and float(value).is_integer():
        zeros = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return f"{int(value):0{zeros}d}"
    if isinstance(value, CellRichText):
        runs = (str(run) for run in value if isinstance(run, str) or not run.font.strike)
        return Text(unescape("".join(runs))).having(earlier=[unescape(str(value))])
    return unescape(str(cell_text(value)))


def _with_tables(sheets: dict[str, list[Any]]) -> list[str]:
    columns = {
        name: {cell.column for cell in cells if cell.value is not None and str(cell.value).strip()}
        for name, cells in sheets.items()
    }
    filled = [name for name in sheets if columns[name]]
    # A sheet of notes beside the table has one column.
    return [name for name in filled if max(columns[name]) > 1] or filled
