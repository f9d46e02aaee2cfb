"""Rows that share an id: the parts of one report, or its versions."""

import itertools
import re
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from clinembed.errors import InputError
from clinembed.readers.encoded import plain_text
from clinembed.readers.limits import LONGEST, MOST_PARTS, MOST_VERSIONS
from clinembed.readers.report_table import QUERY, ReportTable
from clinembed.readers.rich_text import START
from clinembed.readers.tables import Row
from clinembed.readers.values import Unreadable, plain_word
from clinembed.readers.versions import ADDENDUM, LAST, Life, Stage, Text, Version, is_addendum

REPEATED, SUPERSEDED, JOINED, REPLACED = "repeated", "superseded", "joined", "replaced"
OUTDATED, CANCELLED = "outdated", "cancelled"
_ENDS = {Stage.CANCELLED: CANCELLED, Stage.SUPERSEDED: OUTDATED}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d.{0,20}")


class Group(NamedTuple):
    """The rows of one report, or of one that is set aside at the step `skipped`."""

    rows: Sequence[Row]
    skipped: str | None = None
    earlier: Sequence[str] = ()  # parts of its text, which could once be read as the report


def grouped_rows(
    table: ReportTable,
    rule: str | None,
    setting: str,
    set_aside: Counter[str],
    agreeing: Sequence[int] = (),
) -> Iterator[Group]:
    """Yield each report as it finally stood. `rule` is for rows that no status tells apart.

    A report and its addenda must be equal in the `agreeing` columns, where they are filled.
    """
    if rule == "join" and not table.is_feed and (table.at["id"], table.at["line"]) != (None, None):
        for parts in _joined_rows(table, setting):
            yield from _standing(table, parts.by_stage(set_aside), rule, set_aside, ())
        return
    for rows in _versions(table, rule, set_aside):
        yield from _standing(table, [[row] for row in rows], rule, set_aside, agreeing)


def _versions(table: ReportTable, rule: str | None, set_aside: Counter[str]) -> Iterator[list[Row]]:
    """Yield the rows of each id that has versions or addenda, and every other row alone."""
    at = table.at["id"]
    left, living = ({}, set()) if at is None or table.has_unique_ids else _repeats(table, rule)
    unfinished: dict[int, _Parts] = {}
    for row in table:
        if not left or (key := hash(row.cell(at)) >> 1) not in left or not row.cell(at):
            yield [row]
            continue
        left[key] -= 1
        if key in living:
            unfinished.setdefault(key, _Parts(table, MOST_VERSIONS)).add(row)
            if left[key] <= 0:
                yield unfinished.pop(key).rows
        elif left[key] > 0:
            set_aside[REPLACED] += 1
        else:
            yield [row]
    # Some are left only if the source changed between the two readings.
    yield from (parts.rows for parts in unfinished.values())


def _repeats(table: ReportTable, rule: str | None) -> tuple[dict[int, int], set[int]]:
    """Count the rows of ids that repeat, and say which have a life, each by its checksum.

    This takes a first reading, which keeps eight bytes for each row.
    """
    at = table.at["id"]
    marks = np.fromiter((hash(r.cell(at)) & ~1 | _has_life(table, r) for r in table), np.int64)
    keys, counts = np.unique(marks >> 1, return_counts=True)
    lives = np.isin(keys, marks[marks & 1 == 1] >> 1) & (counts > 1)
    held = counts > 1 if rule == "last" else lives
    left = dict(zip(keys[held].tolist(), counts[held].tolist(), strict=True))
    return left, set(keys[lives].tolist())


def _has_life(table: ReportTable, row: Row) -> bool:
    if table.is_feed or table.stage(row) != Stage.FINAL:
        return True
    return bool(ADDENDUM.search(text := table.text(row))) or is_addendum(text)


def _version(table: ReportTable, rows: Sequence[Row]) -> Version:
    text, stage = table.text(rows[0]), table.stage(rows[0])
    if not isinstance(text, Text) or text.stage is None:
        text = "\n".join(map(table.text, rows))
        with suppress(Unreadable):  # which is reported if the row stands
            text = plain_text(text) if START in text else text
        day = _ISO_DATE.fullmatch(rows[0].cell(table.date_at))
        time = tuple(map(float, re.findall(r"\d+", day[0]))) if day else ()
        text = Text(text).having(time=LAST if stage >= Stage.SUPERSEDED else time)
    return Version(rows, text, stage, rows[0].cell(table.at.get("patient")))


def _standing(
    table: ReportTable,
    written: Sequence[Sequence[Row]],
    rule: str | None,
    set_aside: Counter[str],
    agreeing: Sequence[int],
) -> Iterator[Group]:
    """`written` has the rows of each version of one report."""
    if len(written) == 1:
        yield Group(written[0], _ENDS.get(table.stage(written[0][0])))
        return
    versions = [_version(table, rows) for rows in written]
    life = Life(versions)
    rivals, addenda = life.rivals, life.addenda
    if life.ended or rule == "first":
        set_aside[OUTDATED if life.ended else SUPERSEDED] += len(written) - 1
        yield Group(written[0], life.ended and _ENDS[life.ended.stage])
        return
    rivals = rivals[-1:] if rule == "last" else rivals
    parts = [*rivals[-1:], *addenda] or versions[-1:]
    rows = [row for part in parts for row in _rows_of(table, part, versions)]
    for at in (table.at.get("patient"), *agreeing):
        _check_equal(table, rows, at)
    set_aside[JOINED] += len(parts) - 1
    set_aside[OUTDATED] += len(written) - len(parts) - len(rivals[:-1])
    yield from (Group(rival.rows) for rival in rivals[:-1])
    copies = [version for version in versions if version.stage == Stage.COPY]
    yield Group(rows, None, ["\n".join(map(table.text, v.rows)) for v in (*parts, *copies)])


def _rows_of(table: ReportTable, part: Version, versions: Sequence[Version]) -> Sequence[Row]:
    """A feed's later message may have changed a text or its status, and a copy may have a date."""
    if part.text.stage is None:
        return part.rows
    cells = list(part.rows[0].cells)
    cells[table.text_at[0]] = part.text
    sender = next((v for v in versions if v.stage == part.stage), part)
    if (at := table.status_at) is not None:
        cells[at] = sender.rows[0].cells[at]
    for copy in (version.rows[0] for version in versions if version.stage == Stage.COPY):
        cells[:-1] = (own or other for own, other in zip(cells[:-1], copy.cells, strict=False))
    return [Row(part.rows[0].line, tuple(cells))]


def _check_equal(table: ReportTable, rows: Sequence[Row], at: int | None) -> None:
    filled = [row for row in rows if row.cell(at)]
    for row in filled:
        if plain_word(row.cell(at)) != plain_word(filled[0].cell(at)):
            problem = "label. Give all of a report's rows the label of the whole."
            if at == table.at.get("patient"):
                problem = (
                    "patient. Name a column that tells the reports apart with "
                    f"{table.setting('id')}."
                )
            place = table.place(filled[0])
            raise table.error(row, f"{place} has the same id, and another {problem}", at)


def _joined_rows(table: ReportTable, setting: str) -> Iterator["_Parts"]:
    """Yield the rows of each id, in the order in which the ids first appear."""
    if table.at["id"] is None:
        raise InputError(
            f"{table.where}: {setting} is 'join', but no column is known to say which rows are one "
            f"report. Name it with {table.setting('id')}."
        )
    unfinished: OrderedDict[str, _Parts] = OrderedDict()
    for row, is_last in _with_ends(table):
        name = row.cell(table.at["id"])
        parts = unfinished.get(name) or unfinished.setdefault(name, _Parts(table, MOST_PARTS))
        parts.add(row)
        parts.is_whole = is_last
        while unfinished and next(iter(unfinished.values())).is_whole:
            yield unfinished.popitem(last=False)[1]
    # Some are left only if the file changed between the two readings.
    yield from unfinished.values()


def _with_ends(table: ReportTable) -> Iterator[tuple[Row, bool]]:
    """Say of each row whether it is its id's last: in the file, or else in its run of rows.

    The former is for rows with numbers or a status. It takes a first reading, whose order a
    query need not keep.
    """
    at = table.at["id"]
    if (table.at["line"], table.status_at) == (None, None) or table.where == QUERY:
        for row, following in itertools.pairwise(itertools.chain(table, [None])):
            assert row
            yield row, following is None or following.cell(at) != row.cell(at)
        return
    ids = np.fromiter((hash(row.cell(at)) for row in table), np.int64)
    is_last = np.zeros(len(ids), bool)
    is_last[len(ids) - 1 - np.unique(ids[::-1], return_index=True)[1]] = True
    yield from zip(table, itertools.chain(is_last, itertools.repeat(True)), strict=False)


class _Parts:
    def __init__(self, table: ReportTable, most: int) -> None:
        self._table, self._most, self._size, self.is_whole = table, most, 0, False
        self.rows: list[Row] = []

    def add(self, row: Row) -> None:
        self.rows.append(row)
        self._size += sum(map(len, row.cells))
        if self._size > LONGEST or len(self.rows) > self._most:
            raise self._table.error(
                self.rows[0],
                f"the rows with this id are past the limit of {LONGEST:,} characters and "
                f"{self._most:,} rows for one report. Check {self._table.setting('id')}.",
            )

    def by_stage(self, set_aside: Counter[str]) -> list[list[Row]]:
        """Return the rows of each version: in the order of their numbers, or of the file."""
        _check_equal(self._table, self.rows, self._table.at.get("patient"))
        versions: dict[Stage, list[Row]] = {}
        for row in self.rows:
            versions.setdefault(self._table.stage(row), []).append(row)
        return [self._in_order(rows, set_aside) for rows in versions.values()]

    def _in_order(self, written: list[Row], set_aside: Counter[str]) -> list[Row]:
        table, rows = self._table, written
        if table.at["line"] is not None and len(rows) > 1:
            by_number: dict[int, Row] = {}
            for row in rows:
                first = by_number.setdefault(self._number(row), row)
                if table.text(first) != table.text(row):
                    raise table.error(
                        row,
                        f"{table.place(first)} has the same id and number, with different text. "
                        "Export one version of each report, or name the id that tells them apart "
                        f"with {table.setting('id')}.",
                        table.at["line"],
                    )
            rows = [by_number[number] for number in sorted(by_number)]
        set_aside[REPEATED] += len(written) - len(rows)
        set_aside[JOINED] += len(rows) - 1
        return rows

    def _number(self, row: Row) -> int:
        with suppress(ValueError):
            if (number := float(plain_word(row.cell(self._table.at["line"])))).is_integer():
                return int(number)
        problem = "not a whole number, so the row's place in its report is unknown. Fill it in."
        raise self._table.error(row, problem, self._table.at["line"])
