"""The rows of a table of reports, checked for damage, and without those that are no report."""

import itertools
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from clinembed.errors import InputError
from clinembed.readers import column_names
from clinembed.readers.column_names import USUAL_NAMES
from clinembed.readers.rows import NotText, Row, first_rows, name_key, place_of
from clinembed.readers.table_columns import NULLS, SAMPLE, TableColumns, has_digit, named_texts

QUERY = "the query"
_HEAD = 1000  # rows by which the columns are judged
# As spreadsheets, psql, sqlcmd and pg_dump end a table.
_BARE_FOOTER = re.compile(
    r"(?i)(?:grand |sub)?totals?[\d :=,.]*|\(?\d+ rows?(?: affected| selected)?[).]?|\\\."
    r"|(?:completion time|elapsed|time): ?[\d:.+T -]+(?:ms)?|\d+ rows? in set \([\d.]+ sec\)"
)
_FOOTER = re.compile(rf"{_BARE_FOOTER.pattern}|.* total|total .*|sum|count|average")
_LONGEST_FOOTER = 60
TOTALS, HEADERS = "totals", "headers"
_ROUNDED = (
    "a spreadsheet has rounded these numbers, as to 4.1E+15, so different ones have become equal. "
    "Export the table again, and open it in no spreadsheet, or import this column there as text."
)

# The widths at which databases, spreadsheets and statistics packages cut a text.
_WIDTHS = frozenset(
    {2**power - less for power in range(7, 17) for less in (0, 1)}
    | {200, 244, 250, 254, 500, 1000, 1500, 2000, 2045, 2500, 3000, 4000, 5000, 8000, 10_000}
    | {32_000, 32_759, 32_760, 43_679}
)
_NEAR = 10  # lengths below a width, which show how many texts would end there by chance
_SCIENTIFIC = re.compile(r"\d(?:[.,](\d+))?([Ee])(?:\+|(?<=[.,\d]\dE))(\d{1,2})")
_SENTENCE_END = re.compile(r"(?<!\.)[.!?]$")  # some programs mark a cut with three dots
_EXCEL_DIGITS = 15


class ReportTable(TableColumns):
    """A table's rows of reports, which can be read more than once. No message quotes a cell.

    `rows` starts the source anew, given names that its header may hold. The other arguments are
    those of `TableColumns`.
    """

    def __init__(
        self,
        where: str,
        rows: Callable[[Collection[str]], Iterator[Row]],
        columns: Mapping[str, Any],
        setting: Callable[[str], str],
        further: Collection[str] = (),
        more_text: bool | None = None,
    ) -> None:
        self._rows = rows
        self.not_reports = Counter[str]()  # rows of totals, and further headers
        self.cut_remedy: str | None = None  # how to go on with cut texts; None lets them pass
        given = [name for name in columns.values() if isinstance(name, str)]
        self._expect = [
            *named_texts(columns),
            *given,
            *further,
            *itertools.chain(*USUAL_NAMES.values()),
        ]
        started = rows(self._expect)
        if (header := next(started, None)) is None:
            raise InputError(f"{where}: the file is empty")
        source = getattr(header, "source", ())
        self._header, self.is_feed = header, "feed" in source
        self.has_unique_ids = "files" in source and not self.is_feed
        self.has_footers = "files" not in source and not self.is_feed
        # Rows that are slow to come by are kept for a second reading, unless they are too many.
        is_slow = self.is_feed or where == QUERY
        first = first_rows(started, sys.maxsize if is_slow else _HEAD)
        more = list(itertools.islice(started, 1))
        self._whole = None if more else first
        self._unread: Iterator[Row] | None = itertools.chain(first, more, started)
        super().__init__(where, header, first[:_HEAD], columns, setting, further, more_text)
        self._described = self._describing_row()
        for at in (self.at["id"], self.at.get("patient")):
            if at is not None and end_in_zeros(self._values(at)):
                raise self.error(first[0], _ROUNDED, at)

    def _describing_row(self) -> Row | None:
        """Return the first row if it describes the columns, with words where ids have digits."""
        if len(self._head) < 3 or not self.has_footers:
            return None
        first, *others = self._head[:SAMPLE]
        cells = [
            first.cells[at]
            for at in range(min(len(row.cells) for row in (first, *others)))
            if at not in self.text_at and all(has_digit(row.cells[at]) for row in others)
        ]
        worded = [
            cell for cell in cells if not has_digit(cell) and not column_names.is_nobody(cell)
        ]
        is_sure = len(worded) > 1 or any(" " in cell.strip() for cell in worded)
        return first if is_sure and len(worded) == len(cells) else None

    def __iter__(self) -> Iterator[Row]:
        rows, self._unread = self._unread, None
        lengths = {at: TextLengths() for at in self.text_at if rows and self.cut_remedy}
        if rows is None and self._whole is not None:
            rows = iter(self._whole)
        not_reports = Counter[str]()
        for row in rows or itertools.islice(self._rows(self._expect), 1, None):
            if not NULLS.isdisjoint(row.cells):
                row = Row(row.line, tuple("" if cell in NULLS else cell for cell in row.cells))
            if (is_header := self._is_header(row)) or self._is_footer(row):
                not_reports[HEADERS if is_header else TOTALS] += 1
                continue
            if len(row.cells) > len(self.names) and row.width > len(self.names):
                raise self.error(
                    row,
                    f"{row.width} cells, but the header has {len(self.names)}. Put quotes around "
                    "a cell that holds the separator.",
                )
            if len(row.cells) <= self._last_needed:
                raise self.error(
                    row,
                    "the row ends before its text. Put quotes around a report that has several "
                    "lines, or remove the line.",
                )
            if len(row.cells) < len(self.names):
                row = Row(row.line, row.cells + ("",) * (len(self.names) - len(row.cells)))
            for at in (*self.text_at, self.at.get("id"), self.at.get("patient")):
                if at is not None and isinstance(row.cells[at], NotText):
                    raise InputError(row.cells[at].problem)  # type: ignore[attr-defined]
            for at in (self.at["id"], self.at.get("patient")):
                if is_rounded(row.cell(at)):
                    raise self.error(row, _ROUNDED, at)
            for at, watched in lengths.items():
                watched.add(row.cells[at])
            yield row
        self.not_reports = not_reports
        for at, watched in lengths.items():
            if cut := watched.cut():
                raise InputError(
                    f"{self.where}, column '{self.names[at]}': the export has cut the texts short "
                    f"at {cut[0]:,} characters: {cut[1]:,} end there in mid-sentence, and none is "
                    f"longer. Export them whole. To go on without their ends, {self.cut_remedy}."
                )

    def _is_header(self, row: Row) -> bool:
        """Whether a row repeats the header, as in files put end to end, or describes it."""
        at = self.text_at[0]
        if not self.has_footers or len(row.cells) <= at:
            return False
        if len(row.cells[at]) > len(self.names[at]) + 3:
            return row == self._described
        keys = zip(map(name_key, row.cells), self._keys, strict=False)
        return row == self._described or all(key == name for key, name in keys)

    def _is_footer(self, row: Row) -> bool:
        """Whether a row's id or first cell calls it a total, and its text has no other words."""
        texts = [row.cells[at] for at in self.text_at if at < len(row.cells)]
        if not self.has_footers or sum(map(len, texts)) > _LONGEST_FOOTER:
            return False
        first = next(filter(None, map(str.strip, row.cells)), "")
        if any(text.strip() == first for text in texts):
            return bool(_BARE_FOOTER.fullmatch(first))
        said = _FOOTER.fullmatch(first) or _BARE_FOOTER.fullmatch(row.cell(self.at.get("id")))
        return bool(said) and not any(map(str.isalpha, "".join(texts)))

    def text(self, row: Row) -> str:
        """Return the text with its outer spaces, without which a tagger's offsets would shift."""
        parts: Sequence[str] = [row.cells[at] for at in self.text_at]
        return parts[0] if len(parts) == 1 else "\n\n".join(filter(str.strip, parts))

    def text_columns(self, row: Row) -> tuple[tuple[str, str], ...]:
        """If the text has several columns, return the name and the text of each that is filled."""
        several = self.text_at if len(self.text_at) > 1 else []
        return tuple((self.names[at], row.cells[at]) for at in several if row.cells[at].strip())

    def place(self, row: Row) -> str:
        return place_of(self._header, row)

    def error(self, row: Row, message: str, column: int | None = None) -> InputError:
        field = "" if column is None else f", column '{self.names[column]}'"
        return InputError(f"{self.where}, {self.place(row)}{field}: {message}")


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
            self._near_longest[hash(text)] = (
                len(text),
                bool(_SENTENCE_END.search(text.rstrip()[-2:])),
            )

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
    if not (found := _SCIENTIFIC.fullmatch(cell.strip())):
        return False
    decimals, exponent = len(found[1] or ""), int(found[3])
    return decimals < exponent and (exponent >= 11 or (found[2] == "E" and decimals > 0))


def end_in_zeros(cells: Iterable[str]) -> bool:
    """Whether long identifiers all have zeros past the 15 digits that a spreadsheet keeps."""
    ends = [cell[_EXCEL_DIGITS:] for cell in set(cells) if cell.isdigit()]
    return set("".join(ends)) == {"0"} and len("".join(ends)) >= 3 and sum(map(bool, ends)) > 1
