"""Rows that share an id: the parts of one report, or its versions."""

import itertools
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from clinembed.errors import InputError
from clinembed.sources.limits import LONGEST, MOST_PARTS
from clinembed.sources.report_table import QUERY, ReportTable
from clinembed.sources.tables import Row
from clinembed.sources.values import plain_word

REPEATED, SUPERSEDED, JOINED, REPLACED = "repeated", "superseded", "joined", "replaced"


def joined_rows(table: ReportTable, setting: str, set_aside: Counter[str]) -> Iterator[list[Row]]:
    """Yield each report's rows: in the order of their numbers, or else in that of the file."""
    if table.at["id"] is None:
        raise InputError(
            f"{table.where}: {setting} is 'join', but no column is known to say which rows are one "
            f"report. Name it with {table.setting('id')}."
        )
    numbered = table.at["line"] is not None
    unfinished: OrderedDict[str, _Parts] = OrderedDict()
    for row, is_last in _with_ends(table, anywhere=numbered):
        name = row.cell(table.at["id"])
        parts = unfinished.get(name) or unfinished.setdefault(name, _Parts(table))
        parts.add(row, is_last)
        while unfinished and next(iter(unfinished.values())).is_whole:
            yield unfinished.popitem(last=False)[1].in_order(set_aside)
    # Some are left only if the file changed between the two readings.
    yield from (parts.in_order(set_aside) for parts in unfinished.values())


def last_rows(table: ReportTable, set_aside: Counter[str]) -> Iterator[list[Row]]:
    """Yield the last row of each id."""
    for row, is_last in _with_ends(table, anywhere=True):
        if is_last or not row.cell(table.at["id"]):
            yield [row]
        else:
            set_aside[REPLACED] += 1


def _with_ends(table: ReportTable, anywhere: bool) -> Iterator[tuple[Row, bool]]:
    """Say of each row whether it is its id's last: in its run of rows, or `anywhere` in the file.

    The latter takes a first reading, which keeps a checksum for each row. A query runs only once.
    """
    at = table.at["id"]
    if not anywhere or table.where == QUERY:
        for row, following in itertools.pairwise(itertools.chain(table, [None])):
            assert row
            yield row, following is None or following.cell(at) != row.cell(at)
        return
    ids = np.fromiter((hash(row.cell(at)) for row in table), np.int64)
    is_last = np.zeros(len(ids), bool)
    is_last[len(ids) - 1 - np.unique(ids[::-1], return_index=True)[1]] = True
    yield from zip(table, itertools.chain(is_last, itertools.repeat(True)), strict=False)


class _Parts:
    def __init__(self, table: ReportTable) -> None:
        self._table, self._size, self.is_whole = table, 0, False
        self._rows: list[Row] = []

    def add(self, row: Row, is_last: bool) -> None:
        self._rows.append(row)
        self._size += sum(map(len, row.cells))
        self.is_whole = is_last
        if self._size > LONGEST or len(self._rows) > MOST_PARTS:
            raise self._table.error(
                self._rows[0],
                f"the rows with this id are past the limit of {LONGEST:,} characters and "
                f"{MOST_PARTS:,} rows for one report. Check {self._table.setting('id')}.",
            )

    def in_order(self, set_aside: Counter[str]) -> list[Row]:
        table, rows = self._table, self._rows
        self._check_patient()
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
        set_aside[REPEATED] += len(self._rows) - len(rows)
        set_aside[JOINED] += len(rows) - 1
        return rows

    def _number(self, row: Row) -> int:
        with suppress(ValueError):
            if (number := float(plain_word(row.cell(self._table.at["line"])))).is_integer():
                return int(number)
        problem = "not a whole number, so the row's place in its report is unknown. Fill it in."
        raise self._table.error(row, problem, self._table.at["line"])

    def _check_patient(self) -> None:
        table, at = self._table, self._table.at.get("patient")
        named = [row for row in self._rows if row.cell(at)]
        for row in named:
            if row.cell(at) != named[0].cell(at):
                raise table.error(
                    row,
                    f"{table.place(named[0])} has the same id, and another patient. Name a column "
                    f"that tells the reports apart with {table.setting('id')}.",
                    at,
                )
