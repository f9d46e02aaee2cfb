"""Which rows become reports of the study (thesis 3.1.1), and why each other one is set aside."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from typing import TypeVar

from clinembed.params.corpus import Filters
from clinembed.patterns import with_wildcards
from clinembed.readers.report_table import ReportTable
from clinembed.readers.rows import Row
from clinembed.readers.values import DateReader, Unreadable, read_age, read_flag, years_between

Value = TypeVar("Value")
ROLES = ("description", "date", "age", "birth_date", "error")
_ERROR_REMEDY = "Correct it, or set corpus.filters.errors to keep."


def _matcher(patterns: Sequence[str]) -> re.Pattern[str]:
    """Match a whole description in any case, with `*` for any characters."""
    escaped = (with_wildcards(" ".join(p.split()), ".") for p in patterns)
    return re.compile("|".join(escaped) or "(?!)", re.IGNORECASE)


def _column(table: ReportTable, at: int | None) -> Iterator[str]:
    return (row.cell(at) for row in table)


class RowFilter:
    """`steps` are the reasons that it can give, in the order in which it looks.

    A filter whose column the table lacks is not applied, and `lacking` has that column's role.
    """

    def __init__(
        self,
        table: ReportTable,
        filters: Filters,
        date_order: str | None,
        usual_order: str | None = None,
    ) -> None:
        self.table, self.filters, self._at = table, filters, dict(table.at)
        self._wanted, self._unwanted = map(_matcher, (filters.description, filters.not_description))
        self._dates = {
            role: DateReader(date_order, partial(_column, table, at), usual_order)
            for role, at in table.at.items()
            if role in ("date", "birth_date")
        }
        self.steps: list[str] = []
        self.roles: list[str] = []
        self.lacking: list[str] = []
        if filters.errors == "drop" and table.at["error"] is not None:
            self._use(["error"], "error")
        if filters.description or filters.not_description:
            self._use(["description"], "description")
        if filters.min_age is not None or filters.max_age is not None:
            by_birth = table.at["age"] is None and table.at["birth_date"] is not None
            self._use(["birth_date", "date"] if by_birth else ["age"], "no_age", "age")
        if filters.first_date or filters.last_date:
            self._use(["date"], "no_date", "date")

    def _use(self, roles: list[str], *steps: str) -> None:
        if lacking := [role for role in roles if self._at[role] is None]:
            self.lacking += lacking
        else:
            self.roles += roles
            self.steps += steps

    @property
    def date_order(self) -> str | None:
        """Whether the day or the month came first, if the dates that were read showed it."""
        return next(filter(None, (reader.order for reader in self._dates.values())), None)

    def _read(self, row: Row, role: str, read: Callable[[str], Value]) -> Value:
        try:
            return read(row.cell(self._at[role]))
        except Unreadable as error:
            raise self.table.error(row, str(error), self._at[role]) from None

    def _date(self, row: Row, role: str = "date") -> date | None:
        return self._read(row, role, self._dates[role].read)

    def _age(self, row: Row) -> float | None:
        if "age" in self.roles:
            return self._read(row, "age", read_age)
        birth, day = self._date(row, "birth_date"), self._date(row)
        return years_between(birth, day) if birth and day else None

    def reason(self, row: Row) -> str | None:
        """Return the step at which a row is set aside, or None to keep it."""
        filters, steps = self.filters, self.steps
        if "error" in steps and self._read(row, "error", lambda c: read_flag(c, {}, _ERROR_REMEDY)):
            return "error"
        if "description" in steps:
            title = " ".join(row.cell(self._at["description"]).split())
            wanted = not filters.description or self._wanted.fullmatch(title)
            if not wanted or self._unwanted.fullmatch(title):
                return "description"
        if "age" in steps:
            if (age := self._age(row)) is None:
                return "no_age"
            too_old = filters.max_age is not None and age >= int(filters.max_age) + 1
            if too_old or age < (filters.min_age or 0):
                return "age"
        if "date" in steps:
            if (day := self._date(row)) is None:
                return "no_date"
            if not (filters.first_date or day) <= day <= (filters.last_date or day):
                return "date"
        return None
