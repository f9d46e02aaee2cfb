"""A row for each patient, from the predictions for their reports."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

import pandas as pd

from clinembed.apply.exported import Outcome
from clinembed.apply.reading import Reports
from clinembed.errors import InputError
from clinembed.readers.column_names import is_nobody
from clinembed.readers.rows import Row
from clinembed.readers.values import DateReader, Unreadable, is_blank


class _Answer(NamedTuple):
    """Of a patient's answers, the one that sorts first is theirs."""

    rank: float
    day: date
    place: int
    value: Any
    report: str


class Patients:
    """A patient is positive if any report is, and has the highest number or ordered class.

    Of other classes they have the earliest. The first report that gives this answer is named.
    """

    def __init__(self, table: Reports, outcomes: Sequence[Outcome], date_order: str | None) -> None:
        if table.at["patient"] is None:
            raise InputError(
                f"{table.where}: --by-patient needs the patients. Give --patient-column."
            )
        self._table, self._outcomes, self._date_at = table, outcomes, table.date_at
        self._dates = DateReader(
            None, lambda: (row.cell(self._date_at) for row in table), date_order
        )
        self._counts: dict[str, list[Any]] = {}  # the name as first written, reports, and skipped
        self._answers: dict[tuple[str, str], _Answer] = {}
        self._to_review: set[tuple[str, str]] = set()
        self._undated = self._added = 0

    def add(self, report: str, row: Row, predicted: dict[str, Any]) -> None:
        table, self._added = self._table, self._added + 1
        name = row.cell(table.at["patient"])
        patient = name.lower().lstrip("0").removesuffix(".0")  # as in a study
        if table.patient_is_inferred and is_nobody(name):
            patient = f"the patient of report {self._added}"
        elif is_blank(name):
            raise table.error(row, "the patient is blank. Fill it in.", table.at["patient"])
        counts = self._counts.setdefault(patient, [name, 0, 0])
        counts[1:] = counts[1] + 1, counts[2] + pd.notna(predicted["skipped"])
        try:
            day = self._dates.read(row.cell(self._date_at))
        except Unreadable as error:
            raise table.error(row, str(error), self._date_at) from None
        self._undated += day is None
        for outcome in self._outcomes:
            key, value = (patient, outcome.column), predicted[outcome.column]
            if pd.notna(review := predicted.get(outcome.review_column)) and review:
                self._to_review.add(key)
            if pd.notna(value):
                ordered = outcome.source.get("ordered")
                height = (
                    (outcome.classes.index(value) if ordered else 0) if outcome.classes else value
                )
                answer = _Answer(-height, day or date.max, self._added, value, report)
                self._answers[key] = min(answer, self._answers.get(key, answer))

    def summary(self) -> str:
        text = f"{len(self._counts):,} patients."
        if self._undated:
            text += (
                f" Reports without a date count as last, in the file's order: {self._undated:,}."
                + (" Name the dates with --date-column." if self._date_at is None else "")
            )
        return text

    def header(self) -> list[str]:
        ends = ("", "_first_date", "_first_id", "_review")
        names = (
            f"label_{o.column}" if o.column in ("patient", "reports") else o.column
            for o in self._outcomes
        )
        return ["patient", "reports", *(name + end for name in names for end in ends), "skipped"]

    def rows(self) -> Iterator[list[Any]]:
        yield self.header()
        for patient, (name, reports, skipped) in self._counts.items():
            cells = []
            for outcome in self._outcomes:
                answer = self._answers.get(key := (patient, outcome.column))
                cells += [answer and answer.value, None, None]
                if answer and (answer.value or outcome.classes or outcome.number):
                    cells[-2:] = (
                        None if answer.day == date.max else answer.day.isoformat(),
                        answer.report,
                    )
                cells.append(
                    int(key in self._to_review) if "review_below" in outcome.source else None
                )
            yield [name, reports, *cells, skipped]
