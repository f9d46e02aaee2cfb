"""The sheets of a workbook as one table of reports."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from clinembed.readers.tables import Row, find_header, name_key, read_sheets, several_sheets

_Column = tuple[str, int]  # a name's key, and how many columns to its left have the same


class SheetsHeader(Row):
    """Heads rows whose last cell is the name of their sheet."""


def _columns(header: Row) -> list[_Column]:
    seen, columns = Counter[str](), []
    for key in map(name_key, header.cells[: header.width]):
        columns.append((key, seen[key]))
        seen[key] += 1
    return columns


def workbook_rows(
    path: Path, expect: Collection[str], named: str | Sequence[str] | None
) -> Iterator[Row]:
    """Yield the header, then the rows. Sheets that are not `named` need the same columns."""
    sheets = {
        name: rows[find_header(rows, expect) :] for name, rows in read_sheets(path, named).items()
    }
    if len(sheets) == 1:
        (rows,) = sheets.values()
        padding = ("",) * rows[0].width
        yield from (Row(row.line, row.cells + padding[len(row.cells) :]) for row in rows)
        return
    columns = {name: _columns(rows[0]) for name, rows in sheets.items()}
    if not named and len(set(map(frozenset, columns.values()))) > 1:
        raise several_sheets(path, sheets)
    names: dict[_Column, str] = {}
    for sheet, rows in sheets.items():
        for column, name in zip(columns[sheet], rows[0].cells, strict=False):
            names.setdefault(column, name)
    yield SheetsHeader(0, (*names.values(), "sheet name" if ("sheet", 0) in names else "sheet"))
    for sheet, rows in sheets.items():
        for row in rows[1:]:
            cells = dict(zip(columns[sheet], row.cells, strict=False))
            yield Row(row.line, (*(cells.get(column, "") for column in names), sheet))
