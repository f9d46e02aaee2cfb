"""Writing tables that programs and spreadsheets both read rightly. Text is never a formula."""

import csv
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile

import pandas as pd

from clinembed.errors import InputError
from clinembed.files import replacing, writing
from clinembed.readers.tables import as_text, is_workbook, read_rows

Rows = Iterator[Sequence[str]]
_CELL_LIMIT = 32_767
# XML cannot hold these characters, so a workbook spells them _xHHHH_, and escapes that spelling.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def _cell(value: object) -> object:
    return as_text(value) if isinstance(value, str) else "" if pd.isna(value) else value


def _separator(path: Path) -> str:
    return "\t" if path.suffix.lower() == ".tsv" else ","


def dump_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write any number of rows.

    Excel needs a byte-order mark to see UTF-8. Plain ASCII needs none, and so gets none.
    """
    with TemporaryFile(
        "w+", encoding="utf-8", errors="replace", newline="", dir=path.parent
    ) as body:
        csv.writer(body, delimiter=_separator(path)).writerows(map(_cell, row) for row in rows)
        body.seek(0)
        plain = all(line.isascii() for line in body)
        body.seek(0)
        with path.open("w", encoding="utf-8" if plain else "utf-8-sig", newline="") as file:
            shutil.copyfileobj(body, file)


def write_rows(target: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write a private file of any number of rows, whole or not at all."""
    with replacing(target, private=True) as partial:
        dump_rows(partial, rows)


def write_sheet(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a frame for people to fill in, without its index, as .xlsx, .tsv or else CSV."""
    cells = frame.astype(object).where(frame.notna(), "").itertuples(index=False, name=None)
    rows = [
        [
            cell if isinstance(cell, int | float) and type(cell) is not bool else str(cell)
            for cell in row
        ]
        for row in (map(str, frame.columns), *cells)
    ]
    with replacing(Path(path)) as partial:
        if is_workbook(path):
            return _write_workbook(rows, partial, str(path))
        # Quoting all text leaves one possible separator.
        with partial.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter=_separator(partial), quoting=csv.QUOTE_NONNUMERIC)
            writer.writerows(map(_cell, row) for row in rows)


def _write_workbook(rows: Sequence[Sequence[object]], path: Path, where: str) -> None:
    import openpyxl  # slow to import

    page = openpyxl.Workbook().active
    for column, values in enumerate(zip(*rows, strict=True), start=1):
        for line, value in enumerate(values, start=1):
            cell = page.cell(line, column)
            if not isinstance(value, str):
                cell.value = value
                continue
            # The cell is marked as text, so only an apostrophe that the reader takes needs a guard.
            guarded = as_text(value) if value.startswith("'") else value
            stored = _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", guarded)
            if len(stored) > _CELL_LIMIT:
                raise InputError(
                    f"{where}, cell {cell.coordinate}: Excel holds at most {_CELL_LIMIT:,} "
                    "characters in a cell. Write a .csv file instead."
                )
            cell.value, cell.data_type, cell.number_format = stored, "s", "@"
        longest = max(len(str(value)) for value in values)
        page.column_dimensions[cell.column_letter].width = min(max(longest + 2, 10), 60)
    page.freeze_panes = "A2"
    page.parent.save(path)


def _existing_rows(path: Path) -> Rows:
    if is_workbook(path):
        yield from (row.cells for row in read_rows(path))
        return
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.reader(file, delimiter=_separator(path))


def check_replaceable(target: Path, is_own: Callable[[Rows], bool]) -> None:
    """Fail unless the file is absent, empty, or by its rows an earlier output of this command."""
    with writing(target):
        if not target.exists() or (target.is_file() and not target.stat().st_size):
            return
        try:
            if target.is_file() and is_own(_existing_rows(target)):
                return
        except (ValueError, csv.Error):  # not even a table
            pass
    raise not_replaced(target)


def not_replaced(target: Path) -> InputError:
    cause = "is not an output of this command, or has been edited since"
    return InputError(
        f"{target} {'is a folder' if target.is_dir() else cause}, so it is left as it is. "
        "Move it, or give another --output."
    )


def with_columns(columns: Iterable[str], optional: Collection[str] = ()) -> Callable[[Rows], bool]:
    """Return a test for a table with these columns, no others, and no cell beyond them."""
    wanted = [name for name in columns if name not in optional]

    def is_own(rows: Rows) -> bool:
        header = next(rows, ())
        is_same = [name for name in header if name not in optional] == wanted
        return is_same and all(len(row) <= len(header) for row in rows)

    return is_own
