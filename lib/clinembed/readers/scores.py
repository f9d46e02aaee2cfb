"""Numbers as people write them: with a decimal point or comma, and perhaps grouped in thousands."""

import math
import re
from collections.abc import Iterable

_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_SPACE_IN_THOUSANDS = re.compile(r"(?<=\d)[ \u00a0\u202f'\u2019](?=\d{3}(?!\d))")


def readings(cell: str) -> dict[str, float]:
    """Return a cell's value under each decimal mark that can read it; nothing if it is no number.

    `3,5` has one reading, and `1,067` has two that differ.
    """
    text = _SPACE_IN_THOUSANDS.sub("", cell.strip()).replace("\u2212", "-")
    values = {}
    for mark, other in (".,", ",."):
        if _GROUPED[mark].fullmatch(text) or (_PLAIN.fullmatch(text) and other not in text):
            values[mark] = float(text.replace(other, "").replace(mark, "."))
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that a column shows, or None if it shows both or leaves it open."""
    cells = list(cells)
    shown = {next(iter(values)) for values in map(readings, cells) if len(values) == 1}
    if len(shown) == 1:
        return shown.pop()
    return None if any("," in cell for cell in cells) else "."
