"""Cells from the typed values of JSON, Parquet, SQL and data frames."""

import datetime
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from clinembed.errors import InputError
from clinembed.readers.decoding import decode, well_formed
from clinembed.readers.tables import NotText, Row

_LISTS = (list, tuple, set, np.ndarray)
_NESTED = (Mapping, *_LISTS)


def typed_row(where: str, line: int, names: Sequence[str], values: Iterable[Any]) -> Row:
    """A value that has no text is refused only when it is read: other columns may hold any."""
    cells = []
    for name, value in zip(names, values, strict=True):
        cell = well_formed(value) if type(value) is str else _as_text(value)
        if cell is None:
            what = "a list or an object" if isinstance(value, _NESTED) else "binary data"
            cell = NotText(_listing(value))
            cell.problem = (
                f"{where}, line {line}, column '{name}': the cell holds {what}, not text. Export "
                "the part that is meant as a column of its own."
            )
        cells.append(cell)
    return Row(line, tuple(cells))


def _as_text(value: Any) -> str | None:
    """Write a typed value as a spreadsheet would show it."""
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
    """A flat list can be a label's codes."""
    if not isinstance(value, _LISTS) or any(isinstance(item, _NESTED) for item in value):
        return NotText.NOTHING
    return json.dumps([_as_text(item) for item in value], ensure_ascii=False)
