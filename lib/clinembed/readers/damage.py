"""What an export or a spreadsheet did to a table, and no reader can undo."""

import re
from collections import Counter
from collections.abc import Iterable

# The widths at which databases, spreadsheets and statistics packages cut a text.
_WIDTHS = frozenset(
    {2**power - less for power in range(7, 17) for less in (0, 1)}
    | {200, 244, 250, 254, 500, 1000, 1500, 2000, 2045, 2500, 3000, 4000, 5000, 8000, 10_000}
    | {32_000, 32_759, 32_760, 43_679}
)
_NEAR = 10  # lengths below a width, which show how many texts would end there by chance
_SCIENTIFIC = re.compile(r"\d(?:[.,](\d+))?([Ee])\+(\d{1,2})")
_EXCEL_DIGITS = 15


class TextLengths:
    """Watches a column for texts that pile up at a usual width, with none beyond it."""

    def __init__(self) -> None:
        self._longest = 0
        self._near_longest: dict[int, tuple[int, bool]] = {}  # by checksum, so copies count once

    def add(self, text: str) -> None:
        if len(text) <= self._longest - 2 * _NEAR:
            return
        self._longest = max(self._longest, len(text))
        if any(len(text) + short in _WIDTHS for short in range(_NEAR + 2)):
            self._near_longest[hash(text)] = len(text), text.rstrip().endswith((".", "!", "?"))

    def cut(self) -> tuple[int, int] | None:
        """Return the width, and how many texts end at it, most of them in mid-sentence."""
        if (width := self._longest) not in _WIDTHS:
            return None
        lengths = Counter(length for length, _ in self._near_longest.values())
        # A space at the cut may have been trimmed.
        ended = [ends for length, ends in self._near_longest.values() if length >= width - 1]
        by_chance = sum(lengths[width - 2 - short] for short in range(_NEAR))
        fewest = 1 if width > 30_000 else 2 if width > 250 else 3
        is_cut = len(ended) >= max(fewest, by_chance + 1) and 2 * sum(ended) < len(ended)
        return (width, len(ended)) if is_cut else None


def is_rounded(cell: str) -> bool:
    """Whether an identifier reads like 4.10023E+15. R writes 100000 as 1e+05, and loses nothing."""
    if "+" not in cell or not (found := _SCIENTIFIC.fullmatch(cell.strip())):
        return False
    decimals, exponent = len(found[1] or ""), int(found[3])
    return decimals < exponent and (exponent >= 11 or (found[2] == "E" and decimals > 0))


def end_in_zeros(cells: Iterable[str]) -> bool:
    """Whether long identifiers all have zeros past the 15 digits that a spreadsheet keeps."""
    ends = [cell[_EXCEL_DIGITS:] for cell in set(cells) if cell.isdigit()]
    return set("".join(ends)) == {"0"} and len("".join(ends)) >= 3 and sum(map(bool, ends)) > 1
